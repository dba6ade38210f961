using System;
using System.Text;

namespace Framewire.Native
{
    /// <summary>The types of the frames that run a connection.</summary>
    internal enum Control : byte
    {
        Ack = 0x10,
        Ping = 0x11,
        Pong = 0x12,
        Close = 0x13,
        Bye = 0x14,
        Hello = 0x20,
        Welcome = 0x21,
        Resume = 0x22,
        Resumed = 0x23,
        Retry = 0x24,
    }

    /// <summary>One frame of the native wire where it lies in a buffer, read field by field.</summary>
    internal struct NativeFrame
    {
        public const byte Deflated = 0x80;
        private const int MaxControl = 16 * 1024;

        public byte Type;

        /// <summary>The bytes of the whole frame, which may not all have arrived.</summary>
        public int Size;

        private byte[] _data;
        private int _at;
        private int _end;

        public Kind Kind => (Kind)(Type & ~Deflated);

        public bool CarriesMessage => Kind >= Kind.Message && Kind <= Kind.Latest;

        /// <summary>The rest of the payload.</summary>
        public ArraySegment<byte> Rest => new ArraySegment<byte>(_data, _at, _end - _at);

        /// <summary>Reads the type and length at <paramref name="offset"/>, if they have arrived.</summary>
        public static bool TryRead(ByteBuffer buffer, int offset, int maxMessage, out NativeFrame frame)
        {
            frame = default;
            int start = buffer.Start + offset;
            int size = Integers.ReadVarint(buffer.Data, start + 1, buffer.End, Integers.ShortVarint, out ulong length);
            if (size <= 0)
            {
                return size == 0 ? false : throw Violation.EndlessVarint("length", Integers.ShortVarint);
            }
            frame.Type = buffer.Data[start];
            long max = frame.CarriesMessage ? (long)maxMessage + Integers.ShortVarint + Integers.LongVarint : MaxControl;
            if (length > (ulong)max)
            {
                throw Violation.LengthTooLong(length, max);
            }
            frame.Size = 1 + size + (int)length;
            frame._data = buffer.Data;
            frame._at = start + 1 + size;
            frame._end = start + frame.Size;
            return true;
        }

        /// <summary>A frame that is known to be whole.</summary>
        public static NativeFrame At(ByteBuffer buffer, int offset)
        {
            TryRead(buffer, offset, int.MaxValue, out NativeFrame frame);
            return frame;
        }

        public static void WriteMessage(in Frame frame, ArraySegment<byte> body, bool isDeflated, ByteBuffer output)
        {
            bool hasNumber = frame.Kind != Kind.Message;
            int fields = Integers.VarintSize((ulong)frame.Id.Main) + (hasNumber ? Integers.VarintSize(frame.Number) : 0);
            output.Append((byte)((byte)frame.Kind | (isDeflated ? Deflated : 0)));
            output.AppendVarint((ulong)(fields + body.Count));
            output.AppendVarint((ulong)frame.Id.Main);
            if (hasNumber)
            {
                output.AppendVarint(frame.Number);
            }
            output.Append(body);
        }

        public static void WriteControl(Control type, ulong number, ByteBuffer output)
        {
            output.Append((byte)type);
            output.Append((byte)Integers.VarintSize(number));
            output.AppendVarint(number);
        }

        public static void WriteControl(Control type, ByteBuffer payload, ByteBuffer output)
        {
            output.Append((byte)type);
            WriteBytes(payload.Bytes, output);
        }

        public static void WriteBytes(ReadOnlySpan<byte> bytes, ByteBuffer output)
        {
            output.AppendVarint((ulong)bytes.Length);
            output.Append(bytes);
        }

        public ulong Number(string field, ulong min = 0, ulong max = ulong.MaxValue)
        {
            int size = Integers.ReadVarint(_data, _at, _end, Integers.LongVarint, out ulong value);
            if (size <= 0)
            {
                throw size == 0 ? Violation.FrameTooShort(field) : Violation.EndlessVarint(field, Integers.LongVarint);
            }
            _at += size;
            return value >= min && value <= max ? value : throw Violation.Impossible(field, value, min, max);
        }

        public ArraySegment<byte> Take(string field, ulong length)
        {
            ArraySegment<byte> taken = length <= (ulong)(_end - _at) ? Rest.Slice(0, (int)length) : throw Violation.FrameTooShort(field);
            _at += taken.Count;
            return taken;
        }

        public string Text(string field) => Encoding.UTF8.GetString(Take(field, Number(field)));

        public Violation Unexpected() => new Violation($"a frame of type 0x{Type:x2} is not allowed here");
    }
}
