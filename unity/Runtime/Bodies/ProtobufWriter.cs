using System;

namespace Framewire.Bodies
{
    /// <summary>Writes a protobuf body in one pass. Each value follows a <see cref="Key"/>, or is an item of a packed list.</summary>
    public struct ProtobufWriter
    {
        private ByteBuffer _output;
        private int _depth;

        /// <summary>Appends <paramref name="source"/> as a whole body.</summary>
        public static void Encode(IProtobuf source, ByteBuffer output)
        {
            var writer = new ProtobufWriter { _output = output };
            source.Write(ref writer);
        }

        /// <summary>Starts a field.</summary>
        public void Key(int field, WireType type) => Varint(((ulong)field << 3) | (uint)type);

        /// <summary>Writes an <c>int32</c>, <c>int64</c>, <c>uint32</c>, <c>uint64</c>, <c>bool</c> or enum.</summary>
        public void Varint(ulong value) => _output.AppendVarint(value);

        /// <summary>Writes a <c>sint32</c> or <c>sint64</c>.</summary>
        public void ZigZag(long value) => Varint((ulong)((value << 1) ^ (value >> 63)));

        /// <summary>Writes a <c>fixed32</c> or <c>sfixed32</c>.</summary>
        public void Fixed32(uint value) => _output.AppendInteger(value, 4, bigEndian: false);

        /// <summary>Writes a <c>fixed64</c> or <c>sfixed64</c>.</summary>
        public void Fixed64(ulong value) => _output.AppendInteger(value, 8, bigEndian: false);

        /// <summary>Writes a <c>float</c>.</summary>
        public void Float(float value) => Fixed32((uint)BitConverter.SingleToInt32Bits(value));

        /// <summary>Writes a <c>double</c>.</summary>
        public void Double(double value) => Fixed64((ulong)BitConverter.DoubleToInt64Bits(value));

        /// <summary>Writes a <c>string</c>.</summary>
        public void String(string value)
        {
            Varint((ulong)Text.Size(value));
            Text.Write(value, _output);
        }

        /// <summary>Writes <c>bytes</c>.</summary>
        public void Bytes(byte[] value)
        {
            Varint((ulong)(value?.Length ?? 0));
            _output.Append(new ReadOnlySpan<byte>(value));
        }

        /// <summary>Writes a nested message. Null is written as an empty one.</summary>
        public void Message(IProtobuf value)
        {
            int start = BeginLength();
            Nest(value);
            EndLength(start);
        }

        /// <summary>Writes a group and the key that ends it.</summary>
        public void Group(IProtobuf value, int field)
        {
            Nest(value);
            Key(field, WireType.EndGroup);
        }

        /// <summary>Starts a packed list or a map's entry, whose length is not known yet.</summary>
        public int BeginLength()
        {
            _output.Append(0);
            return _output.Length;
        }

        /// <summary>Fills in the length, given what <see cref="BeginLength"/> returned.</summary>
        public void EndLength(int start)
        {
            int length = _output.Length - start;
            int growth = Integers.VarintSize((ulong)length) - 1;
            _output.Reserve(growth);
            int at = _output.Start + start;
            if (growth > 0)
            {
                Buffer.BlockCopy(_output.Data, at, _output.Data, at + growth, length);
                _output.End += growth;
            }
            Integers.WriteVarint((ulong)length, _output.Data, at - 1);
        }

        // The limit also stops a message that holds itself.
        private void Nest(IProtobuf value)
        {
            ProtobufReader.CheckDepth(++_depth);
            value?.Write(ref this);
            _depth--;
        }
    }
}
