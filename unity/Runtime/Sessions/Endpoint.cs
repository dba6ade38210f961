namespace Framewire.Sessions
{
    /// <summary>A step in opening a connection.</summary>
    internal enum Progress
    {
        None,
        Established,
        Resumed,

        /// <summary>Drop this connection and try again.</summary>
        Retry,
    }

    /// <summary>The client's end of one session on one wire: no sockets, no clock, no threads.</summary>
    internal abstract class Endpoint
    {
        private const int MinFrameRate = 1024;

        /// <summary>Where the connection's bytes go, before <see cref="Received"/> is called.</summary>
        public readonly ByteBuffer Input = new ByteBuffer();

        protected readonly ClientOptions Options;
        protected long FrameStarted = Time.Never;

        protected Endpoint(ClientOptions options) => Options = options;

        /// <summary>Why no more messages will come, once those that have arrived are taken.</summary>
        public CloseReason Ended { get; set; }

        public long? Rtt { get; protected set; }

        /// <summary>Where the server last said to resume. The session takes it.</summary>
        public string NamedAddress { get; set; }

        /// <summary>For how long after a cut the session can be resumed, if it can.</summary>
        public virtual long? ResumeWindow => null;

        /// <summary>Bytes that are unsent or unacknowledged.</summary>
        public abstract int Backlog { get; }

        public virtual bool WantsInput => true;

        /// <summary>Whether messages were left out of the last write, for want of the server's leave.</summary>
        public virtual bool IsHeldBack => false;

        /// <summary>Whether it will write no more, so that the connection can be half-closed.</summary>
        public abstract bool IsDoneSending { get; }

        /// <summary>When <see cref="Tick"/> must next be called.</summary>
        public abstract long Deadline { get; }

        protected long FrameDeadline => FrameStarted == Time.Never
            ? Time.Never
            : FrameStarted + Time.Of(Options.FrameTimeout) + Input.Length * Time.Second / MinFrameRate;

        public static CloseReason TimedOut(string what, long limit) =>
            new CloseReason(CloseKind.TimedOut, $"{what} of {Time.Show(limit)}");

        /// <summary>A connection has been made.</summary>
        public abstract Progress Opened(long now);

        /// <summary>Looks at what has been added to <see cref="Input"/>.</summary>
        public abstract Progress Received(long now);

        /// <summary>What it means that the server closed the connection.</summary>
        public abstract CloseReason EndOfInput();

        /// <summary>Forgets what belonged to the connection, before a resume.</summary>
        public virtual void Detach()
        {
        }

        /// <summary>Takes the next message. Its body lasts until the next call.</summary>
        /// <exception cref="Violation">The message is not valid.</exception>
        public abstract bool Next(ref Frame frame, long now);

        /// <summary>Queues a message whose body is within the limit.</summary>
        public abstract void Send(in Frame frame);

        /// <summary>Appends one write. Without <paramref name="flush"/>, messages go only along with something urgent.</summary>
        public abstract void Transmit(ByteBuffer output, bool flush, long now);

        /// <summary>Acts on whatever is due on an established connection. A reason means that it counts as cut.</summary>
        public abstract CloseReason Tick(long now);

        /// <summary>Finds out soon whether the connection still works.</summary>
        public abstract void Probe(long now);

        /// <summary>Ends the session after what is queued.</summary>
        public abstract void Close();

        /// <summary>Ends the session now, and drops the messages that have not been taken.</summary>
        public abstract void Fail(CloseReason reason);

        protected CloseReason CheckFrame(long now) => FrameDeadline > now ? null : TimedOut(
            $"a frame stalled after {Input.Length} bytes, below {MinFrameRate} bytes a second and past the FrameTimeout",
            Time.Of(Options.FrameTimeout));
    }
}
