using System;
using System.Runtime.CompilerServices;

namespace Framewire.Bodies
{
    /// <summary>A place in a body. Every length is checked against the bytes that remain.</summary>
    internal struct Cursor
    {
        public int At;
        public int End;
        private readonly byte[] _data;

        public Cursor(ArraySegment<byte> body)
        {
            _data = body.Array ?? Array.Empty<byte>();
            At = body.Offset;
            End = At + body.Count;
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public ulong Varint() => At < End && _data[At] < 0x80 ? _data[At++] : LongVarint();

        private ulong LongVarint()
        {
            int size = Integers.ReadVarint(_data, At, End, Integers.LongVarint, out ulong value);
            if (size <= 0 || (size == Integers.LongVarint && _data[At + size - 1] > 1))
            {
                throw new BodyException("a varint is cut short or too long");
            }
            At += size;
            return value;
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public ulong Integer(int width, bool bigEndian)
        {
            At += Require((ulong)width);
            return Integers.Read(_data, At - width, width, bigEndian);
        }

        public ArraySegment<byte> Take(ulong length)
        {
            var taken = new ArraySegment<byte>(_data, At, Require(length));
            At += taken.Count;
            return taken;
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public int Require(ulong length) => length <= (ulong)(End - At) ? (int)length : throw TooShort(length);

        private BodyException TooShort(ulong length) => new BodyException($"needs {length} bytes, but {End - At} remain");
    }
}
