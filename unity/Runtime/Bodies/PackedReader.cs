using System;

namespace Framewire.Bodies
{
    /// <summary>A struct that can be a packed body, or a part of one.</summary>
    public interface IPacked
    {
        /// <summary>Writes its tag, if it has one, and its fields.</summary>
        void Pack(ref PackedWriter writer);

        /// <summary>Reads what <see cref="Pack"/> wrote, in place of every field.</summary>
        void Unpack(ref PackedReader reader);
    }

    /// <summary>Reads a packed body. Bytes after the last field are left, so that a newer sender may append fields.</summary>
    public struct PackedReader
    {
        private readonly Packing _packing;
        private Cursor _cursor;
        private int _depth;
        private int _emptyItems;

        /// <summary>Reads a whole body into <paramref name="target"/>.</summary>
        public static void Decode(IPacked target, ArraySegment<byte> body, Packing packing) =>
            new PackedReader(body, packing).Struct(target);

        private PackedReader(ArraySegment<byte> body, Packing packing) : this()
        {
            _cursor = new Cursor(body);
            _packing = packing;
        }

        /// <summary>How far it has read, for <see cref="EndItem"/>.</summary>
        public int Position => _cursor.At;

        /// <summary>Reads a signed integer of 1 to 8 bytes.</summary>
        public long Int(int size, long min = long.MinValue, long max = long.MaxValue)
        {
            long value = (long)Integers.Narrow(UInt(size), size, signed: true);
            return value >= min && value <= max ? value : throw new BodyException($"{value} is outside {min} to {max}");
        }

        /// <summary>Reads an unsigned integer of 1 to 8 bytes.</summary>
        public ulong UInt(int size, ulong max = ulong.MaxValue)
        {
            ulong value = _cursor.Integer(size, _packing.BigEndian);
            return value <= max ? value : throw new BodyException($"{value} is outside 0 to {max}");
        }

        /// <summary>Reads a float of 4 bytes.</summary>
        public float Float() => BitConverter.Int32BitsToSingle((int)UInt(4));

        /// <summary>Reads a float of 8 bytes.</summary>
        public double Double() => BitConverter.Int64BitsToDouble((long)UInt(8));

        /// <summary>Reads a byte length and that many bytes.</summary>
        public byte[] Bytes(int prefix = Packing.Usual) => _cursor.Take(Length(prefix, _packing.StringPrefix)).ToArray();

        /// <summary>Reads a byte length and text in the packing's encoding.</summary>
        public string String(int prefix = Packing.Usual) =>
            Text.Read(_cursor.Take(Length(prefix, _packing.StringPrefix)), _packing.Text);

        /// <summary>Reads the count before a list.</summary>
        public int Count(int width = Packing.Usual)
        {
            ulong count = Length(width, _packing.ListCount);
            int left = _cursor.End - _cursor.At;
            return count <= (ulong)(left + Packing.MaxEmptyItems - _emptyItems)
                ? (int)count
                : throw new BodyException($"the count is {count}, but {left} bytes remain");
        }

        /// <summary>Ends a list's item that began at <paramref name="position"/>.</summary>
        public void EndItem(int position) => Packing.CheckEmptyItems(position == Position ? ++_emptyItems : 0);

        /// <summary>Checks a struct's tag.</summary>
        public void Tag(uint tag)
        {
            ulong found = UInt(_packing.TagSize);
            if (found != tag)
            {
                throw new BodyException($"expected tag {tag}, found {found}");
            }
        }

        /// <summary>Reads a struct one level deeper, and returns it.</summary>
        public T Struct<T>(T target) where T : class, IPacked
        {
            _packing.CheckDepth(++_depth);
            target.Unpack(ref this);
            _depth--;
            return target;
        }

        private ulong Length(int width, int usual)
        {
            width = width == Packing.Usual ? usual : width;
            return width == 0 ? _cursor.Varint() : UInt(width);
        }
    }
}
