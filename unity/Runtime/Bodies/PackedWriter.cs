using System;

namespace Framewire.Bodies
{
    /// <summary>Writes a packed body. A value that does not fit its width is an error, never cut short.</summary>
    public struct PackedWriter
    {
        private readonly ByteBuffer _output;
        private readonly Packing _packing;
        private int _depth;
        private int _emptyItems;

        /// <summary>Appends <paramref name="source"/> as a whole body.</summary>
        public static void Encode(IPacked source, ByteBuffer output, Packing packing) =>
            new PackedWriter(output, packing).Struct(source);

        private PackedWriter(ByteBuffer output, Packing packing) : this()
        {
            _output = output;
            _packing = packing;
        }

        /// <summary>How far it has written, for <see cref="EndItem"/>.</summary>
        public int Position => _output.Length;

        /// <summary>Writes a signed integer of 1 to 8 bytes.</summary>
        public void Int(long value, int size)
        {
            if ((long)Integers.Narrow((ulong)value, size, signed: true) != value)
            {
                throw new BodyException($"{value} does not fit a signed {size}-byte integer");
            }
            _output.AppendInteger((ulong)value, size, _packing.BigEndian);
        }

        /// <summary>Writes an unsigned integer of 1 to 8 bytes.</summary>
        public void UInt(ulong value, int size)
        {
            if (Integers.Narrow(value, size, signed: false) != value)
            {
                throw new BodyException($"{value} does not fit an unsigned {size}-byte integer");
            }
            _output.AppendInteger(value, size, _packing.BigEndian);
        }

        /// <summary>Writes the number of an enum that has no negative values.</summary>
        public void UnsignedEnum(int value, int size) =>
            UInt(value >= 0 ? (ulong)value : throw new BodyException($"{value} does not fit an unsigned integer"), size);

        /// <summary>Writes a float of 4 bytes.</summary>
        public void Float(float value) => Int(BitConverter.SingleToInt32Bits(value), 4);

        /// <summary>Writes a float of 8 bytes.</summary>
        public void Double(double value) => Int(BitConverter.DoubleToInt64Bits(value), 8);

        /// <summary>Writes a byte length and the bytes.</summary>
        public void Bytes(byte[] value, int prefix = Packing.Usual)
        {
            Length(value?.Length ?? 0, prefix, _packing.StringPrefix);
            _output.Append(new ReadOnlySpan<byte>(value));
        }

        /// <summary>Writes a byte length and text in the packing's encoding.</summary>
        public void String(string value, int prefix = Packing.Usual)
        {
            Length(Text.Size(value, _packing.Text), prefix, _packing.StringPrefix);
            Text.Write(value, _output, _packing.Text);
        }

        /// <summary>Writes the count before a list.</summary>
        public void Count(int count, int width = Packing.Usual) => Length(count, width, _packing.ListCount);

        /// <summary>Ends a list's item that began at <paramref name="position"/>.</summary>
        public void EndItem(int position) => Packing.CheckEmptyItems(position == Position ? ++_emptyItems : 0);

        /// <summary>Writes a struct's tag.</summary>
        public void Tag(uint tag) => UInt(tag, _packing.TagSize);

        /// <summary>Writes a struct one level deeper.</summary>
        public void Struct(IPacked source)
        {
            _packing.CheckDepth(++_depth);
            (source ?? throw new BodyException("a packed struct cannot be null")).Pack(ref this);
            _depth--;
        }

        private void Length(int length, int width, int usual)
        {
            width = width == Packing.Usual ? usual : width;
            if (width == 0)
            {
                _output.AppendVarint((ulong)length);
            }
            else if (width < 4 && length >> (8 * width) != 0)
            {
                throw new BodyException($"a length of {length} does not fit its {width}-byte prefix");
            }
            else
            {
                UInt((ulong)length, width);
            }
        }
    }
}
