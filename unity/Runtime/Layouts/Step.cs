using System;

namespace Framewire.Layouts
{
    /// <summary>
    /// A step with state of its own for each connection: a key agreed at login, a stream cipher or a counter.
    /// It runs where the layout lists <c>{ kind = "custom" }</c>, once for each frame, in their order on the wire.
    /// Calls never overlap, but a heartbeat is sealed on a background thread. An exception closes the session.
    /// </summary>
    public interface ITransform
    {
        /// <summary>Changes a payload that is being sent, and may set its extra fields.</summary>
        void Seal(ByteBuffer payload, ref Extras extras);

        /// <summary>Undoes the server's seal.</summary>
        void Open(ByteBuffer payload, Extras extras);
    }

    /// <summary>One step that a payload goes through.</summary>
    public abstract class Step
    {
        private protected Step()
        {
        }

        internal abstract void Apply(Payload payload);

        internal abstract void Undo(Payload payload);
    }

    /// <summary>A payload on its way through the steps, with the fields of its frame.</summary>
    internal sealed class Payload
    {
        public readonly FieldValues Values = new FieldValues();
        public ByteBuffer Bytes = new ByteBuffer();
        public ByteBuffer Spare = new ByteBuffer();
        public ITransform Transform;
        public bool HasCompressedFlag;
        public int Max;

        public void TakeSpare() => (Bytes, Spare) = (Spare, Bytes);
    }

    /// <summary>Compression.</summary>
    public sealed class Compress : Step
    {
        private readonly Container _container;
        private readonly int _above;

        /// <summary>Compresses payloads longer than <paramref name="above"/>; -1 is all of them.</summary>
        public Compress(Container container, int above) => (_container, _above) = (container, above);

        internal override void Apply(Payload payload)
        {
            bool compresses = payload.Bytes.Length > _above;
            payload.Values[Role.Compressed] = compresses ? 1UL : 0UL;
            if (compresses)
            {
                Compression.Compress(_container, payload.Bytes.Bytes, payload.Spare);
                payload.TakeSpare();
            }
        }

        internal override void Undo(Payload payload)
        {
            if (!payload.HasCompressedFlag || payload.Values[Role.Compressed] != 0)
            {
                Compression.Inflate(_container, payload.Bytes.Bytes, payload.Spare, payload.Max);
                payload.TakeSpare();
            }
        }
    }

    /// <summary>XOR with a repeating key.</summary>
    public sealed class Xor : Step
    {
        private readonly byte[] _key;

        /// <summary>The key starts again with each payload.</summary>
        public Xor(byte[] key) => _key = key;

        internal override void Apply(Payload payload)
        {
            byte[] data = payload.Bytes.Data, key = _key;
            for (int i = payload.Bytes.Start, end = payload.Bytes.End, k = 0; i < end; i++, k = k + 1 == key.Length ? 0 : k + 1)
            {
                data[i] ^= key[k];
            }
        }

        internal override void Undo(Payload payload) => Apply(payload);
    }

    /// <summary>A reflected CRC, with the deviations that shipped clients have.</summary>
    public sealed class Checksum : Step
    {
        internal readonly bool CoversFrame;
        private readonly uint[] _table = new uint[256];
        private readonly int _size;
        private readonly bool _swapBytes;

        /// <param name="size">2 for CRC-16/MODBUS, or 4 for CRC-32.</param>
        /// <param name="swapBytes">Whether the result's bytes are reversed.</param>
        /// <param name="coversFrame">Whether it is taken of the header and the finished payload.</param>
        /// <param name="table">Entries that replace those of the standard table.</param>
        public Checksum(int size, bool swapBytes, bool coversFrame, params (byte Index, uint Entry)[] table)
        {
            (_size, _swapBytes, CoversFrame) = (size, swapBytes, coversFrame);
            uint polynomial = size == 2 ? 0xa001 : 0xedb88320;
            for (uint index = 0; index < _table.Length; index++)
            {
                uint entry = index;
                for (int bit = 0; bit < 8; bit++)
                {
                    entry = (entry >> 1) ^ ((entry & 1) * polynomial);
                }
                _table[index] = entry;
            }
            foreach ((byte index, uint entry) in table)
            {
                _table[index] = entry;
            }
        }

        internal override void Apply(Payload payload) => payload.Values[Role.Checksum] = Of(payload.Bytes.Bytes);

        internal override void Undo(Payload payload) => Verify(payload.Bytes.Bytes, payload.Values);

        internal uint Of(ArraySegment<byte> bytes)
        {
            uint crc = _size == 2 ? 0xffff : uint.MaxValue;
            byte[] data = bytes.Array;
            for (int i = bytes.Offset, end = i + bytes.Count; i < end; i++)
            {
                crc = (crc >> 8) ^ _table[(byte)crc ^ data[i]];
            }
            crc = _size == 2 ? crc : ~crc;
            return _swapBytes ? System.Buffers.Binary.BinaryPrimitives.ReverseEndianness(crc) >> (32 - 8 * _size) : crc;
        }

        internal void Verify(ArraySegment<byte> bytes, FieldValues values)
        {
            ulong found = values[Role.Checksum], computed = Of(bytes);
            if (found != computed)
            {
                throw new Violation($"the checksum field is 0x{found:x}, but the frame's checksum is 0x{computed:x}");
            }
        }
    }

    /// <summary>The connection's own <see cref="ITransform"/>, once it has one.</summary>
    public sealed class Custom : Step
    {
        internal override void Apply(Payload payload)
        {
            Extras extras = payload.Values.Extras;
            payload.Transform?.Seal(payload.Bytes, ref extras);
            payload.Values.Extras = extras;
        }

        internal override void Undo(Payload payload)
        {
            try
            {
                payload.Transform?.Open(payload.Bytes, payload.Values.Extras);
            }
            catch (Exception error)
            {
                throw new Violation($"the connection's transform refused the payload: {error.Message}");
            }
        }
    }
}
