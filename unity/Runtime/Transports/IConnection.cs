using System;

namespace Framewire.Transports
{
    /// <summary>How a connection stands.</summary>
    public enum ConnectionState
    {
        /// <summary>It is being made.</summary>
        Opening,
        /// <summary>It carries bytes.</summary>
        Open,
        /// <summary>The server has closed it. Bytes may be left to read.</summary>
        Ended,
        /// <summary>It was open, and broke. Bytes may be left to read.</summary>
        Broken,
        /// <summary>It could not be made.</summary>
        Failed,
    }

    /// <summary>An ordered stream of bytes. No member blocks, and calls never overlap. Disposing aborts it.</summary>
    public interface IConnection : IDisposable
    {
        /// <summary>How it stands.</summary>
        ConnectionState State { get; }

        /// <summary>Why it broke or failed.</summary>
        string Error { get; }

        /// <summary>Whether it is still busy with the last write, and so cannot take another.</summary>
        bool IsWriting { get; }

        /// <summary>Appends some of the bytes that have arrived, and returns whether there were any.</summary>
        bool Read(ByteBuffer input);

        /// <summary>Copies the bytes, and starts to send them.</summary>
        void Write(ArraySegment<byte> bytes);

        /// <summary>Tells the server, after the last write, that there will be no more.</summary>
        void FinishWriting();
    }
}
