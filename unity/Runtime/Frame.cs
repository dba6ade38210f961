using System;

namespace Framewire
{
    /// <summary>Says what a message is. Both parts are 0 on a wire that does not carry them.</summary>
    public readonly struct Id : IEquatable<Id>
    {
        /// <summary>The id, or the first of two.</summary>
        public readonly long Main;

        /// <summary>The second id, on layouts with a <c>sub_id</c> field.</summary>
        public readonly long Sub;

        /// <summary>An id of one or two parts.</summary>
        public Id(long main, long sub = 0)
        {
            Main = main;
            Sub = sub;
        }

        /// <summary>An id of one part.</summary>
        public static implicit operator Id(long main) => new Id(main);

        /// <summary>Whether both parts are equal.</summary>
        public static bool operator ==(Id left, Id right) => left.Equals(right);

        /// <summary>Whether either part differs.</summary>
        public static bool operator !=(Id left, Id right) => !left.Equals(right);

        /// <inheritdoc/>
        public bool Equals(Id other) => Main == other.Main && Sub == other.Sub;

        /// <inheritdoc/>
        public override bool Equals(object obj) => obj is Id other && Equals(other);

        /// <inheritdoc/>
        public override int GetHashCode() => (int)(Main * 65599 + Sub);

        /// <inheritdoc/>
        public override string ToString() => Sub == 0 ? $"{Main}" : $"{Main}/{Sub}";
    }

    /// <summary>The values of a layout's <c>extra</c> fields, in the order in which it first names them.</summary>
    public struct Extras
    {
        /// <summary>One field's value.</summary>
        public ulong First, Second, Third, Fourth;
    }

    /// <summary>One message that has arrived, with its body as bytes.</summary>
    public struct Frame
    {
        /// <summary>What the message is.</summary>
        public Id Id;

        /// <summary>Header fields that belong to the application.</summary>
        public Extras Extras;

        /// <summary>The body, with every transform undone. Valid only until the listener returns.</summary>
        public ArraySegment<byte> Body;

        internal Kind Kind;

        /// <summary>A request's number, or the key of a latest-wins message.</summary>
        internal ulong Number;
    }

    /// <summary>How a message is meant. The numbers are the native wire's frame types.</summary>
    internal enum Kind : byte
    {
        /// <summary>A layout's heartbeat, which no listener sees.</summary>
        Heartbeat,
        Message,
        Request,
        Response,
        Rejected,
        Failed,
        Latest,
    }
}
