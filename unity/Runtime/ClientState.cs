namespace Framewire
{
    /// <summary>How a client's session stands.</summary>
    public enum Status
    {
        /// <summary>It has never connected.</summary>
        Idle,
        /// <summary>It is opening a session. What is sent waits.</summary>
        Connecting,
        /// <summary>The session has begun.</summary>
        Connected,
        /// <summary>The connection was cut, and the session is being resumed. What is sent waits.</summary>
        Reconnecting,
        /// <summary>The session goes on, and nothing was lost.</summary>
        Resumed,
        /// <summary>The session is over, or could not be opened.</summary>
        Closed,
    }

    /// <summary>A <see cref="Framewire.Status"/> and its cause.</summary>
    public readonly struct ClientState
    {
        internal ClientState(Status status, CloseReason reason = null)
        {
            Status = status;
            Reason = reason;
        }

        /// <summary>How the session stands.</summary>
        public Status Status { get; }

        /// <summary>Why it is reconnecting or closed; otherwise null.</summary>
        public CloseReason Reason { get; }

        /// <inheritdoc/>
        public override string ToString() => Reason == null ? $"{Status}" : $"{Status} ({Reason})";
    }
}
