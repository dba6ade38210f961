using System;
using System.Linq;

namespace Framewire.Layouts
{
    /// <summary>How a frame's end is found.</summary>
    public abstract class Framing
    {
        private protected Framing()
        {
        }

        /// <summary>The framing of one format under one limit, with whatever a connection must remember.</summary>
        internal abstract Framer For(FrameFormat format, int maxPayload);
    }

    /// <summary>Where the parts of a whole frame lie in the input's array.</summary>
    internal struct Extent
    {
        public int Payload;
        public int PayloadEnd;
        public int Trailer;
        public int End;
    }

    internal abstract class Framer
    {
        protected readonly FrameFormat Format;

        protected Framer(FrameFormat format) => Format = format;

        /// <summary>Finds the end of the first frame and reads its header, refusing as early as the bytes allow.</summary>
        public abstract bool Measure(ByteBuffer input, FieldValues values, out Extent extent);

        /// <summary>Appends the header, the payload and any padding.</summary>
        public virtual void Begin(ByteBuffer payload, FieldValues values, ByteBuffer output)
        {
            Field.WriteAll(Format.Header, values, output);
            output.Append(payload.Bytes);
        }

        /// <summary>Appends what follows the trailer of the frame that began at <paramref name="start"/>.</summary>
        public virtual void Finish(ByteBuffer output, int start)
        {
        }

        /// <summary>Divides a frame whose end is already known.</summary>
        protected Extent Divide(ByteBuffer input, int contentEnd, int end, FieldValues values)
        {
            int payload = Field.ReadAll(Format.Header, input.Data, input.Start, contentEnd, values);
            int trailer = contentEnd - Format.TrailerSize;
            return trailer >= payload
                ? new Extent { Payload = payload, PayloadEnd = trailer, Trailer = trailer, End = end }
                : throw Violation.FrameTooShort(Format.Trailer[0].Name);
        }

        protected static SendException TooShort(int length, long min) =>
            new SendException($"the message has {length} bytes, but this wire needs at least {min}");

        protected static SendException EndsInPadding() =>
            new SendException("the message ends in bytes that the receiver would drop as padding");
    }

    /// <summary>What a length field counts.</summary>
    public enum Counts
    {
        /// <summary>What lies between header and trailer.</summary>
        Body,
        /// <summary>Everything after the length field.</summary>
        Rest,
        /// <summary>The whole frame.</summary>
        Frame,
    }

    /// <summary>Frames with a length field in the header.</summary>
    public sealed class LengthFraming : Framing
    {
        private readonly Counts _counts;
        private readonly int _adjust;
        private readonly uint _min;

        /// <summary>The field holds what it counts plus <paramref name="adjust"/>, and at least <paramref name="min"/>.</summary>
        public LengthFraming(Counts counts, int adjust, uint min) => (_counts, _adjust, _min) = (counts, adjust, min);

        internal override Framer For(FrameFormat format, int maxPayload) => new LengthFramer(this, format, maxPayload);

        private sealed class LengthFramer : Framer
        {
            private readonly Field[] _countedHeader;
            private readonly int _firstCounted;

            /// <summary>What the field holds on top of the payload and the counted header.</summary>
            private readonly long _bias;
            private readonly long _min;
            private readonly long _max;

            public LengthFramer(LengthFraming length, FrameFormat format, int maxPayload) : base(format)
            {
                Field[] header = format.Header;
                int index = Array.FindIndex(header, field => field.Role == Role.Length);
                _firstCounted = length._counts switch { Counts.Body => header.Length, Counts.Rest => index + 1, _ => 0 };
                _countedHeader = header.Skip(_firstCounted).ToArray();
                _bias = (long)length._adjust + (length._counts == Counts.Body ? 0 : format.TrailerSize);

                long empty = _bias + LeastSize(_countedHeader);
                _min = Math.Max(length._min, empty + (format.Steps.Length == 0 ? LeastSize(format.Inner) : 0));
                long byFrame = empty + format.MaxFrame - LeastSize(header) - format.TrailerSize;
                long byMessage = _bias + _countedHeader.Sum(field => field.MaxWidth) + maxPayload;
                long byField = (long)Math.Min(header[index].Max, uint.MaxValue);
                _max = Math.Clamp(Math.Min(byFrame, byMessage), 0, byField);
            }

            public override bool Measure(ByteBuffer input, FieldValues values, out Extent extent)
            {
                extent = default;
                int at = input.Start, counted = 0;
                for (int i = 0; i < Format.Header.Length; i++)
                {
                    Field field = Format.Header[i];
                    int size = field.Read(input.Data, at, input.End, values);
                    if (size == 0)
                    {
                        return false;
                    }
                    if (field.Role == Role.Length && (values[Role.Length] < (ulong)_min || values[Role.Length] > (ulong)_max))
                    {
                        throw Refusal(values[Role.Length], field.Signed, _min);
                    }
                    at += size;
                    counted += i >= _firstCounted ? size : 0;
                }
                long payload = (long)values[Role.Length] - _bias - counted;
                if (payload < 0)
                {
                    throw Refusal(values[Role.Length], false, _bias + counted);
                }
                extent.Payload = at;
                extent.PayloadEnd = extent.Trailer = at + (int)payload;
                extent.End = extent.Trailer + Format.TrailerSize;
                return extent.End <= input.End;
            }

            public override void Begin(ByteBuffer payload, FieldValues values, ByteBuffer output)
            {
                long empty = _bias;
                foreach (Field field in _countedHeader)
                {
                    empty += field.WidthIn(values);
                }
                long length = empty + payload.Length;
                values[Role.Length] = length > _max ? throw SendException.TooLong(payload.Length, Math.Max(0, _max - empty))
                    : length < _min ? throw TooShort(payload.Length, _min - empty)
                    : (ulong)length;
                base.Begin(payload, values, output);
            }

            private static int LeastSize(Field[] fields) => fields.Sum(field => Math.Max(1, field.Width));

            private Violation Refusal(ulong length, bool signed, long min) =>
                signed && (long)length < 0 ? new Violation($"the length field is {(long)length}, but must not be negative")
                : length < (ulong)min ? new Violation($"the length field is {length}, but must be at least {min}")
                : Violation.LengthTooLong(length, _max);
        }
    }

    /// <summary>Frames of one size.</summary>
    public sealed class FixedFraming : Framing
    {
        private readonly int _size;
        private readonly byte? _pad;

        /// <summary>Without a <paramref name="pad"/>, a shorter payload cannot be sent.</summary>
        public FixedFraming(int size, byte? pad) => (_size, _pad) = (size, pad);

        internal override Framer For(FrameFormat format, int maxPayload) => new FixedFramer(_size, _pad, format);

        private sealed class FixedFramer : Framer
        {
            private readonly int _size;
            private readonly byte? _pad;

            public FixedFramer(int size, byte? pad, FrameFormat format) : base(format) => (_size, _pad) = (size, pad);

            public override bool Measure(ByteBuffer input, FieldValues values, out Extent extent)
            {
                extent = default;
                if (input.Length < _size)
                {
                    return false;
                }
                extent = Divide(input, input.Start + _size, input.Start + _size, values);
                while (extent.PayloadEnd > extent.Payload && input.Data[extent.PayloadEnd - 1] == _pad)
                {
                    extent.PayloadEnd--;
                }
                return true;
            }

            public override void Begin(ByteBuffer payload, FieldValues values, ByteBuffer output)
            {
                int end = output.Length + _size - Format.TrailerSize;
                base.Begin(payload, values, output);
                int room = Math.Max(0, payload.Length + end - output.Length);
                if (output.Length > end)
                {
                    throw SendException.TooLong(payload.Length, room);
                }
                if (payload.Length > 0 && payload.Data[payload.End - 1] == _pad)
                {
                    throw EndsInPadding();
                }
                while (output.Length < end)
                {
                    output.Append(_pad ?? throw TooShort(payload.Length, room));
                }
            }
        }
    }

    /// <summary>Frames that end in a delimiter.</summary>
    public sealed class DelimitedFraming : Framing
    {
        private readonly byte[] _delimiter;
        private readonly byte[] _dropBefore;

        /// <summary><paramref name="dropBefore"/> is dropped if it comes just before the delimiter.</summary>
        public DelimitedFraming(byte[] delimiter, byte[] dropBefore) => (_delimiter, _dropBefore) = (delimiter, dropBefore);

        internal override Framer For(FrameFormat format, int maxPayload) => new DelimitedFramer(this, format, maxPayload);

        private sealed class DelimitedFramer : Framer
        {
            private readonly byte[] _delimiter;
            private readonly byte[] _dropBefore;
            private readonly int _max;
            private int _searched;

            public DelimitedFramer(DelimitedFraming framing, FrameFormat format, int maxPayload) : base(format)
            {
                (_delimiter, _dropBefore) = (framing._delimiter, framing._dropBefore);
                int fields = format.Header.Sum(field => field.MaxWidth) + format.TrailerSize;
                _max = Math.Min(format.MaxFrame, maxPayload + fields + _dropBefore.Length + _delimiter.Length);
            }

            public override bool Measure(ByteBuffer input, FieldValues values, out Extent extent)
            {
                extent = default;
                var window = new ReadOnlySpan<byte>(input.Data, input.Start, Math.Min(input.Length, _max));
                int found = window.Slice(_searched).IndexOf(_delimiter);
                if (found < 0)
                {
                    _searched = Math.Max(0, window.Length - _delimiter.Length + 1);
                    return window.Length < _max ? false : throw new Violation($"no delimiter within the limit of {_max} bytes");
                }
                int content = _searched + found;
                int kept = content - (window.Slice(0, content).EndsWith(_dropBefore) ? _dropBefore.Length : 0);
                _searched = 0;
                extent = Divide(input, input.Start + kept, input.Start + content + _delimiter.Length, values);
                return true;
            }

            public override void Finish(ByteBuffer output, int start)
            {
                int content = output.Length - start;
                if (_dropBefore.Length > 0 && output.Bytes.AsSpan(start).EndsWith(_dropBefore))
                {
                    throw EndsInPadding();
                }
                // Searching with the delimiter in place also catches one that straddles the end.
                output.Append(_delimiter, 0, _delimiter.Length);
                if (output.Bytes.AsSpan(start).IndexOf(_delimiter) != content)
                {
                    throw new SendException("the message contains the delimiter");
                }
            }
        }
    }
}
