using System;
using System.Text;

namespace Framewire.Bodies
{
    /// <summary>How strings are encoded.</summary>
    public enum TextEncoding
    {
        /// <summary>UTF-8.</summary>
        Utf8,
        /// <summary>UTF-16, little-endian.</summary>
        Utf16Le,
        /// <summary>UTF-16, big-endian.</summary>
        Utf16Be,
    }

    /// <summary>How packed bodies are laid out. Widths are in bytes, and 0 is a varint.</summary>
    public sealed class Packing
    {
        /// <summary>Stands for the packing's own width, where a field gives none.</summary>
        public const int Usual = -1;

        /// <summary>Items that take no bytes are not bounded by a body's length, so they have a limit of their own.</summary>
        internal const int MaxEmptyItems = 1024;

        internal readonly bool BigEndian;
        internal readonly int StringPrefix;
        internal readonly TextEncoding Text;
        internal readonly int ListCount;
        internal readonly int TagSize;
        internal readonly int MaxDepth;

        /// <summary>The arguments are the settings of a layout's <c>[body]</c> table, and the limit on nesting.</summary>
        public Packing(
            bool bigEndian = false,
            int stringPrefix = 4,
            TextEncoding text = TextEncoding.Utf8,
            int listCount = 4,
            int tagSize = 4,
            int maxDepth = 100)
        {
            (BigEndian, StringPrefix, Text) = (bigEndian, stringPrefix, text);
            (ListCount, TagSize, MaxDepth) = (listCount, tagSize, maxDepth);
        }

        internal void CheckDepth(int depth)
        {
            if (depth > MaxDepth)
            {
                throw new BodyException($"structs nest more than {MaxDepth} deep");
            }
        }

        internal static void CheckEmptyItems(int count)
        {
            if (count > MaxEmptyItems)
            {
                throw new BodyException($"more than {MaxEmptyItems} list items take no bytes");
            }
        }
    }

    /// <summary>Strings as bytes. Null is written as empty, and half of a surrogate pair as U+FFFD.</summary>
    public static class Text
    {
        private static readonly Encoding[] s_writers = { Encoding.UTF8, Encoding.Unicode, Encoding.BigEndianUnicode };

        private static readonly Encoding[] s_readers =
        {
            new UTF8Encoding(false, true), new UnicodeEncoding(false, false, true), new UnicodeEncoding(true, false, true),
        };

        /// <summary>Appends the bytes of <paramref name="text"/>.</summary>
        public static void Write(string text, ByteBuffer output, TextEncoding encoding = TextEncoding.Utf8)
        {
            if (text != null)
            {
                output.Reserve(Size(text, encoding));
                output.End += s_writers[(int)encoding].GetBytes(text, 0, text.Length, output.Data, output.End);
            }
        }

        /// <summary>Reads all of <paramref name="bytes"/>, which must be valid.</summary>
        public static string Read(ArraySegment<byte> bytes, TextEncoding encoding = TextEncoding.Utf8)
        {
            try
            {
                return s_readers[(int)encoding].GetString(bytes.Array, bytes.Offset, bytes.Count);
            }
            catch (DecoderFallbackException)
            {
                throw new BodyException($"a string is not valid {s_readers[(int)encoding].WebName}");
            }
        }

        internal static int Size(string text, TextEncoding encoding = TextEncoding.Utf8) =>
            s_writers[(int)encoding].GetByteCount(text ?? "");
    }
}
