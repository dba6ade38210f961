using System.Runtime.CompilerServices;

namespace Framewire
{
    /// <summary>Integers as bytes: protobuf's varints, and those of a fixed width.</summary>
    /// <remarks>Mono inlines only the tiniest methods by itself, so the hottest ones in this package ask for it.</remarks>
    internal static class Integers
    {
        public const int ShortVarint = 5;
        public const int LongVarint = 10;

        /// <summary>Returns its size: 0 if it has not all arrived, -1 if it is longer than <paramref name="max"/>.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public static int ReadVarint(byte[] data, int at, int end, int max, out ulong value)
        {
            value = 0;
            for (int i = 0; i < max; i++)
            {
                if (at + i >= end)
                {
                    return 0;
                }
                byte next = data[at + i];
                value |= (ulong)(next & 0x7f) << (7 * i);
                if (next < 0x80)
                {
                    return i + 1;
                }
            }
            return -1;
        }

        /// <summary>Returns the position after it.</summary>
        public static int WriteVarint(ulong value, byte[] data, int at)
        {
            for (; value >= 0x80; value >>= 7)
            {
                data[at++] = (byte)(value | 0x80);
            }
            data[at] = (byte)value;
            return at + 1;
        }

        public static int VarintSize(ulong value)
        {
            int size = 1;
            for (; value >= 0x80; value >>= 7)
            {
                size++;
            }
            return size;
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public static ulong Read(byte[] data, int at, int width, bool bigEndian)
        {
            ulong value = 0;
            for (int i = 0; i < width; i++)
            {
                value = (value << 8) | data[at + (bigEndian ? i : width - 1 - i)];
            }
            return value;
        }

        /// <summary>What is left of a value in so many bytes. A value fits if that changes nothing.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public static ulong Narrow(ulong value, int width, bool signed)
        {
            int unused = (64 - 8 * width) % 64;
            return signed ? (ulong)((long)(value << unused) >> unused) : value << unused >> unused;
        }
    }
}
