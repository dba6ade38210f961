namespace Framewire.Layouts
{
    /// <summary>What a field holds.</summary>
    public enum Role
    {
        /// <summary>The frame's length.</summary>
        Length,
        /// <summary>The message's id.</summary>
        Id,
        /// <summary>The message's second id.</summary>
        SubId,
        /// <summary>Whether the payload is compressed.</summary>
        Compressed,
        /// <summary>The result of the checksum step.</summary>
        Checksum,
        /// <summary>Bytes that never change, and are checked when read.</summary>
        Constant,
        /// <summary>A number that the application reads and sets.</summary>
        Extra,
    }

    /// <summary>One integer of a frame.</summary>
    public sealed class Field
    {
        private static readonly string[] s_names = { "length", "id", "sub_id", "compressed", "checksum", "constant", "extra" };

        internal readonly Role Role;
        internal readonly int Width;
        internal readonly int MaxWidth;
        internal readonly bool Signed;
        private readonly bool _bigEndian;
        private readonly ulong _constant;
        private readonly int _slot;

        /// <param name="role">What it holds.</param>
        /// <param name="width">Its bytes, or 0 for a varint.</param>
        /// <param name="bigEndian">Whether its most significant byte comes first.</param>
        /// <param name="signed">Whether it is in two's complement.</param>
        /// <param name="constant">The value of a constant.</param>
        /// <param name="extra">Which of the <see cref="Extras"/> an extra field is, from 0.</param>
        public Field(Role role, int width, bool bigEndian, bool signed = false, ulong constant = 0, int extra = 0)
        {
            (Role, Width, Signed, _bigEndian, _constant) = (role, width, signed, bigEndian, constant);
            _slot = (int)role + extra;
            MaxWidth = width > 0 ? width : role == Role.Length ? Integers.ShortVarint : Integers.LongVarint;
        }

        internal string Name => s_names[(int)Role];

        internal ulong Max => (Width == 0 ? ulong.MaxValue : ulong.MaxValue >> (64 - 8 * Width)) >> (Signed ? 1 : 0);

        internal int WidthIn(FieldValues values) => Width > 0 ? Width : Integers.VarintSize(values.Slots[_slot]);

        /// <summary>Reads every field, and returns the position after them.</summary>
        internal static int ReadAll(Field[] fields, byte[] data, int at, int end, FieldValues values)
        {
            foreach (Field field in fields)
            {
                int size = field.Read(data, at, end, values);
                at += size > 0 ? size : throw Violation.FrameTooShort(field.Name);
            }
            return at;
        }

        internal static void WriteAll(Field[] fields, FieldValues values, ByteBuffer output)
        {
            foreach (Field field in fields)
            {
                field.Write(values, output);
            }
        }

        /// <summary>Stores the value and returns its size, or 0 if it has not all arrived.</summary>
        internal int Read(byte[] data, int at, int end, FieldValues values)
        {
            if (Width == 0)
            {
                int size = Integers.ReadVarint(data, at, end, MaxWidth, out values.Slots[_slot]);
                return size >= 0 ? size : throw Violation.EndlessVarint(Name, MaxWidth);
            }
            if (end - at < Width)
            {
                return 0;
            }
            ulong value = Integers.Narrow(Integers.Read(data, at, Width, _bigEndian), Width, Signed);
            if (Role == Role.Constant && value != _constant)
            {
                string hex = $"x{2 * Width}";
                throw new Violation($"the constant field is {value.ToString(hex)}, expected {_constant.ToString(hex)}");
            }
            values.Slots[_slot] = value;
            return Width;
        }

        private void Write(FieldValues values, ByteBuffer output)
        {
            ulong value = Role == Role.Constant ? _constant : values.Slots[_slot];
            if (Width == 0)
            {
                output.AppendVarint(value);
            }
            else if (Integers.Narrow(value, Width, Signed) == value)
            {
                output.AppendInteger(value, Width, _bigEndian);
            }
            else
            {
                string shown = Role == Role.Extra ? $"{value}" : $"{(long)value}";
                throw new SendException($"{shown} does not fit the {Name} field, which holds {(Signed ? ~(long)Max : 0)}..={Max}");
            }
        }
    }

    /// <summary>The numbers in the fields of one frame.</summary>
    internal sealed class FieldValues
    {
        private const int FirstExtra = (int)Role.Extra;

        public readonly ulong[] Slots = new ulong[FirstExtra + 4];

        public ref ulong this[Role role] => ref Slots[(int)role];

        public Id Id
        {
            get => new Id((long)this[Role.Id], (long)this[Role.SubId]);
            set => (this[Role.Id], this[Role.SubId]) = ((ulong)value.Main, (ulong)value.Sub);
        }

        public Extras Extras
        {
            get => new Extras
            {
                First = Slots[FirstExtra],
                Second = Slots[FirstExtra + 1],
                Third = Slots[FirstExtra + 2],
                Fourth = Slots[FirstExtra + 3],
            };
            set
            {
                (Slots[FirstExtra], Slots[FirstExtra + 1]) = (value.First, value.Second);
                (Slots[FirstExtra + 2], Slots[FirstExtra + 3]) = (value.Third, value.Fourth);
            }
        }
    }
}
