using System;
using System.IO;
using System.IO.Compression;

namespace Framewire
{
    /// <summary>What surrounds DEFLATE data.</summary>
    public enum Container
    {
        /// <summary>Nothing: RFC 1951.</summary>
        Deflate,
        /// <summary>RFC 1950.</summary>
        Zlib,
        /// <summary>RFC 1952.</summary>
        Gzip,
    }

    /// <summary>DEFLATE in its three containers. Unity has no ZLibStream, so that one is made here.</summary>
    internal static class Compression
    {
        private const int ZlibHeaderSize = 2;
        private const int AdlerSize = 4;

        /// <summary>Replaces <paramref name="output"/> with the input, compressed.</summary>
        public static void Compress(Container container, ArraySegment<byte> input, ByteBuffer output)
        {
            var sink = new MemoryStream();
            using (Stream stream = container == Container.Gzip
                ? new GZipStream(sink, CompressionLevel.Fastest, leaveOpen: true)
                : (Stream)new DeflateStream(sink, CompressionLevel.Fastest, leaveOpen: true))
            {
                stream.Write(input.Array, input.Offset, input.Count);
            }
            output.Clear();
            // Some runtimes write nothing at all for an empty input, and every reader takes that.
            bool wraps = container == Container.Zlib && sink.Length > 0;
            if (wraps)
            {
                output.AppendInteger(0x7801, ZlibHeaderSize, bigEndian: true);
            }
            output.Append(sink.GetBuffer(), 0, (int)sink.Length);
            if (wraps)
            {
                output.AppendInteger(Adler32(input), AdlerSize, bigEndian: true);
            }
        }

        /// <summary>Replaces <paramref name="output"/> with the input, inflated. Memory grows only with the output.</summary>
        public static void Inflate(Container container, ArraySegment<byte> input, ByteBuffer output, int max)
        {
            output.Clear();
            if (input.Count == 0)
            {
                return;
            }
            var source = new Source(container == Container.Zlib ? UnwrapZlib(input) : input);
            try
            {
                using Stream stream = container == Container.Gzip
                    ? new GZipStream(source, CompressionMode.Decompress)
                    : (Stream)new DeflateStream(source, CompressionMode.Decompress);
                for (int count = 1; count > 0 && output.Length <= max; output.End += count)
                {
                    output.Reserve(1024);
                    int room = Math.Min(output.Data.Length - output.End, max + 1 - output.Length);
                    count = stream.Read(output.Data, output.End, room);
                }
            }
            catch (Exception error) when (error is InvalidDataException or IOException)
            {
                throw Corrupt(container, error.Message);
            }
            if (output.Length > max)
            {
                throw new Violation($"the payload inflates past the limit of {max} bytes");
            }
            if (source.RanOut)
            {
                throw Corrupt(container, "the stream is cut short");
            }
            int adler = input.Offset + input.Count - AdlerSize;
            if (container == Container.Zlib && Integers.Read(input.Array, adler, AdlerSize, true) != Adler32(output.Bytes))
            {
                throw Corrupt(container, "incorrect data check");
            }
        }

        private static ArraySegment<byte> UnwrapZlib(ArraySegment<byte> input)
        {
            const int MethodAndDictionary = 0x8f20, PlainDeflate = 0x0800;
            int header = input.Count < ZlibHeaderSize + AdlerSize ? 0 : (input[0] << 8) | input[1];
            return (header & MethodAndDictionary) == PlainDeflate && header % 31 == 0
                ? input.Slice(ZlibHeaderSize, input.Count - ZlibHeaderSize - AdlerSize)
                : throw Corrupt(Container.Zlib, "incorrect header check");
        }

        private static uint Adler32(ArraySegment<byte> bytes)
        {
            const uint Modulus = 65521;
            uint low = 1, high = 0;
            foreach (byte next in bytes)
            {
                low = (low + next) % Modulus;
                high = (high + low) % Modulus;
            }
            return (high << 16) | low;
        }

        private static Violation Corrupt(Container container, string cause) =>
            new Violation($"the payload is not valid {container.ToString().ToLowerInvariant()}: {cause}");

        /// <summary>
        /// DeflateStream takes a truncated stream for a whole one. A whole one never needs the
        /// spare byte that this adds, so being asked for even more gives a truncated one away.
        /// </summary>
        private sealed class Source : MemoryStream
        {
            public Source(ArraySegment<byte> bytes) : base(bytes.Count + 1)
            {
                Write(bytes.Array, bytes.Offset, bytes.Count);
                WriteByte(0xff);
                Position = 0;
            }

            public bool RanOut { get; private set; }

            public override int Read(byte[] buffer, int offset, int count)
            {
                RanOut |= Position == Length;
                return base.Read(buffer, offset, count);
            }
        }
    }
}
