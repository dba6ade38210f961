using System;
using System.Runtime.CompilerServices;

namespace Framewire.Bodies
{
    /// <summary>A message that can be a protobuf body, or a part of one.</summary>
    public interface IProtobuf
    {
        /// <summary>Writes the fields that are present.</summary>
        void Write(ref ProtobufWriter writer);

        /// <summary>Adds the reader's fields to those that it has.</summary>
        void Merge(ref ProtobufReader reader);
    }

    /// <summary>How a protobuf value is delimited.</summary>
    public enum WireType
    {
        /// <summary>By its own last byte.</summary>
        Varint,
        /// <summary>It has 8 bytes.</summary>
        Fixed64,
        /// <summary>By a length.</summary>
        Delimited,
        /// <summary>By a later <see cref="EndGroup"/>.</summary>
        StartGroup,
        /// <summary>It ends a group, and has no bytes.</summary>
        EndGroup,
        /// <summary>It has 4 bytes.</summary>
        Fixed32,
    }

    /// <summary>Reads a protobuf body. Each method that reads a value checks the current field's wire type.</summary>
    public struct ProtobufReader
    {
        /// <summary>How deeply messages may nest, as in the server and in Google's parsers.</summary>
        private const int MaxDepth = 100;

        private Cursor _cursor;
        private WireType _type;
        private int _field;
        private int _depth;
        private int _group;
        private int _endAroundList;
        private int _unpackedItems;

        /// <summary>Adds the fields of a whole body to <paramref name="target"/>.</summary>
        public static void Decode(IProtobuf target, ArraySegment<byte> body)
        {
            var reader = new ProtobufReader { _cursor = new Cursor(body) };
            target.Merge(ref reader);
        }

        /// <summary>Moves to the next field and returns its number, or 0 at the end of the message.</summary>
        public int Next()
        {
            if (_cursor.At == _cursor.End)
            {
                return _group == 0 ? 0 : throw new BodyException("a group does not end");
            }
            ulong key = _cursor.Varint();
            _type = (WireType)(key & 7);
            _field = (int)(key >> 3);
            bool isValid = key <= uint.MaxValue && _field != 0 && _type <= WireType.Fixed32;
            if (!isValid || (_type == WireType.EndGroup && _field != _group))
            {
                throw InvalidKey(key);
            }
            return _type == WireType.EndGroup ? 0 : _field;
        }

        /// <summary>Reads an <c>int32</c>, <c>int64</c>, <c>uint32</c>, <c>uint64</c>, <c>bool</c> or enum.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public ulong Varint()
        {
            Expect(WireType.Varint);
            return _cursor.Varint();
        }

        /// <summary>Reads a <c>sint32</c>.</summary>
        public int SInt32()
        {
            uint value = (uint)Varint();
            return (int)(value >> 1) ^ -(int)(value & 1);
        }

        /// <summary>Reads a <c>sint64</c>.</summary>
        public long SInt64()
        {
            ulong value = Varint();
            return (long)(value >> 1) ^ -(long)(value & 1);
        }

        /// <summary>Reads a <c>fixed32</c> or <c>sfixed32</c>.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public uint Fixed32()
        {
            Expect(WireType.Fixed32);
            return (uint)_cursor.Integer(4, bigEndian: false);
        }

        /// <summary>Reads a <c>fixed64</c> or <c>sfixed64</c>.</summary>
        public ulong Fixed64()
        {
            Expect(WireType.Fixed64);
            return _cursor.Integer(8, bigEndian: false);
        }

        /// <summary>Reads a <c>float</c>.</summary>
        public float Float() => BitConverter.Int32BitsToSingle((int)Fixed32());

        /// <summary>Reads a <c>double</c>.</summary>
        public double Double() => BitConverter.Int64BitsToDouble((long)Fixed64());

        /// <summary>Reads a <c>string</c>.</summary>
        public string String() => Text.Read(_cursor.Take(Length()));

        /// <summary>Reads <c>bytes</c>.</summary>
        public byte[] Bytes() => _cursor.Take(Length()).ToArray();

        /// <summary>Merges a nested message into <paramref name="target"/>, and returns that.</summary>
        public T Message<T>(T target) where T : class, IProtobuf
        {
            (int End, int Group) outer = Enter();
            target.Merge(ref this);
            Leave(outer);
            return target;
        }

        /// <summary>Merges a group into <paramref name="target"/>, and returns that.</summary>
        public T Group<T>(T target) where T : class, IProtobuf
        {
            (int End, int Group) outer = EnterGroup();
            target.Merge(ref this);
            Leave(outer);
            return target;
        }

        /// <summary>Steps into a nested message or a map's entry, until <see cref="Leave"/>.</summary>
        public (int End, int Group) Enter()
        {
            int length = _cursor.Require(Length());
            return Descend(_cursor.At + length, 0);
        }

        /// <summary>Steps out again, given what <see cref="Enter"/> returned.</summary>
        public void Leave((int End, int Group) outer)
        {
            (_cursor.End, _group) = outer;
            _depth--;
        }

        /// <summary>Starts on a repeated number, which may or may not be packed.</summary>
        public void BeginList(WireType itemType)
        {
            _endAroundList = _cursor.End;
            _unpackedItems = 1;
            if (_type == WireType.Delimited)
            {
                int length = _cursor.Require(Length());
                (_cursor.End, _type, _unpackedItems) = (_cursor.At + length, itemType, -1);
            }
        }

        /// <summary>Whether the list has another item to read.</summary>
        public bool NextItem()
        {
            if (_unpackedItems < 0 ? _cursor.At < _cursor.End : _unpackedItems-- > 0)
            {
                return true;
            }
            _cursor.End = _endAroundList;
            return false;
        }

        /// <summary>Passes over a field that this schema does not know.</summary>
        public void Skip()
        {
            switch (_type)
            {
                case WireType.Varint:
                    _cursor.Varint();
                    break;
                case WireType.StartGroup:
                    (int End, int Group) outer = EnterGroup();
                    while (Next() != 0)
                    {
                        Skip();
                    }
                    Leave(outer);
                    break;
                default:
                    _cursor.Take(_type == WireType.Delimited ? Length() : _type == WireType.Fixed32 ? 4UL : 8UL);
                    break;
            }
        }

        internal static void CheckDepth(int depth)
        {
            if (depth > MaxDepth)
            {
                throw new BodyException($"messages nest more than {MaxDepth} deep");
            }
        }

        private (int End, int Group) EnterGroup()
        {
            Expect(WireType.StartGroup);
            return Descend(_cursor.End, _field);
        }

        private (int End, int Group) Descend(int end, int group)
        {
            CheckDepth(++_depth);
            (int, int) outer = (_cursor.End, _group);
            (_cursor.End, _group) = (end, group);
            return outer;
        }

        private ulong Length()
        {
            Expect(WireType.Delimited);
            return _cursor.Varint();
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        private void Expect(WireType type)
        {
            if (_type != type)
            {
                throw WrongType(type);
            }
        }

        private BodyException WrongType(WireType expected) =>
            new BodyException($"field {_field} has the wire type {_type}, expected {expected}");

        private static BodyException InvalidKey(ulong key) => new BodyException($"{key} is not a valid key here");
    }
}
