using System;
using System.Runtime.CompilerServices;

namespace Framewire
{
    /// <summary>A queue of bytes that keeps its memory, so that steady traffic allocates nothing.</summary>
    public sealed class ByteBuffer
    {
        // Arrays and offsets rather than spans, which Mono runs several times more slowly.
        internal byte[] Data = Array.Empty<byte>();
        internal int Start;
        internal int End;

        /// <summary>How many bytes it holds.</summary>
        public int Length => End - Start;

        /// <summary>Its bytes, to read or change. Valid until something is appended.</summary>
        public ArraySegment<byte> Bytes => new ArraySegment<byte>(Data, Start, End - Start);

        /// <summary>Adds one byte at the end.</summary>
        public void Append(byte value)
        {
            Reserve(1);
            Data[End++] = value;
        }

        /// <summary>Adds bytes at the end.</summary>
        public void Append(ReadOnlySpan<byte> bytes)
        {
            Reserve(bytes.Length);
            bytes.CopyTo(new Span<byte>(Data, End, bytes.Length));
            End += bytes.Length;
        }

        /// <summary>Keeps only the first <paramref name="length"/> bytes.</summary>
        public void Truncate(int length) => End = Start + Math.Clamp(length, 0, Length);

        /// <summary>Removes every byte.</summary>
        public void Clear() => Start = End = 0;

        internal void Append(byte[] source, int offset, int count)
        {
            Reserve(count);
            Buffer.BlockCopy(source, offset, Data, End, count);
            End += count;
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        internal void Append(ArraySegment<byte> bytes) => Append(bytes.Array, bytes.Offset, bytes.Count);

        internal void AppendInteger(ulong value, int width, bool bigEndian)
        {
            Reserve(width);
            for (int i = 0; i < width; i++)
            {
                Data[End++] = (byte)(value >> (8 * (bigEndian ? width - 1 - i : i)));
            }
        }

        internal void AppendVarint(ulong value)
        {
            Reserve(Integers.LongVarint);
            End = Integers.WriteVarint(value, Data, End);
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        internal void Consume(int count)
        {
            Start += count;
            if (Start == End)
            {
                Clear();
            }
        }

        /// <summary>Makes room after <see cref="End"/>. It may move the bytes.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        internal void Reserve(int count)
        {
            if (count > Data.Length - End)
            {
                MakeRoom(count);
            }
        }

        private void MakeRoom(int count)
        {
            int length = Length;
            // Sliding only once half is spent keeps the cost of a byte constant.
            bool slides = Start >= length && count <= Data.Length - length;
            byte[] target = slides ? Data : new byte[Math.Max(256, checked(2 * length + count))];
            Buffer.BlockCopy(Data, Start, target, 0, length);
            (Data, Start, End) = (target, 0, length);
        }
    }
}
