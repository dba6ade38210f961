using System;

namespace Framewire
{
    /// <summary>The session could not be opened.</summary>
    public sealed class ConnectException : Exception
    {
        internal ConnectException(CloseReason reason) : base(reason.ToString()) => Reason = reason;

        /// <summary>Why not.</summary>
        public CloseReason Reason { get; }
    }

    /// <summary>Why a message was not queued.</summary>
    public enum SendFailure
    {
        /// <summary>The wire or the schema cannot carry it.</summary>
        Invalid,
        /// <summary>The backlog is at its limit. It can be sent again later.</summary>
        Full,
        /// <summary>The client is not connected, or is closing.</summary>
        Closed,
    }

    /// <summary>A message was not queued. Nothing of it was sent, and the session is untouched.</summary>
    public sealed class SendException : Exception
    {
        internal SendException(string message, SendFailure failure = SendFailure.Invalid) : base(message) =>
            Failure = failure;

        /// <summary>Why not.</summary>
        public SendFailure Failure { get; }

        internal static SendException TooLong(long length, long max) =>
            new SendException($"the message has {length} bytes, past the limit of {max}");

        internal static SendException NoField(Id id, string field) =>
            new SendException($"id {id} cannot be sent, as this wire has no {field} field");
    }

    /// <summary>Why a request has no response.</summary>
    public enum RequestFailure
    {
        /// <summary>The server's handler refused it, with a code and a text.</summary>
        Rejected,
        /// <summary>The server's handler failed. The cause is in the server's log.</summary>
        HandlerFailed,
        /// <summary>The server has no request handler for its id.</summary>
        NoHandler,
        /// <summary>No answer came in time. The server may still handle it.</summary>
        TimedOut,
        /// <summary>The session ended first. The server may or may not have handled it.</summary>
        OutcomeUnknown,
    }

    /// <summary>A request has no response.</summary>
    public sealed class RequestException : Exception
    {
        internal RequestException(RequestFailure failure, string text, long code = 0)
            : base($"{failure}{(code == 0 ? "" : $" ({code})")}: {CloseReason.Escape(text)}")
        {
            Failure = failure;
            Text = text;
            Code = code;
        }

        /// <summary>Why not.</summary>
        public RequestFailure Failure { get; }

        /// <summary>The application's code, if it was rejected.</summary>
        public long Code { get; }

        /// <summary>The particulars. It may be the server's own text.</summary>
        public string Text { get; }
    }

    /// <summary>A body could not be read or written.</summary>
    public sealed class BodyException : Exception
    {
        /// <summary>An error with this cause.</summary>
        public BodyException(string message) : base(message)
        {
        }
    }

    /// <summary>The peer sent bytes that the wire does not allow.</summary>
    internal sealed class Violation : Exception
    {
        public Violation(string message) : base(message)
        {
        }

        public CloseReason Reason => new CloseReason(CloseKind.Violation, Message);

        public static Violation LengthTooLong(ulong length, long max) =>
            new Violation($"the length field is {length}, past the limit of {max}");

        public static Violation BodyTooLong(int length, int max) =>
            new Violation($"the body has {length} bytes, past the limit of {max}");

        public static Violation FrameTooShort(string field) => new Violation($"the frame ends inside its {field} field");

        public static Violation EndlessVarint(string field, int max) =>
            new Violation($"the varint of the {field} field does not end within {max} bytes");

        public static Violation Impossible(string field, ulong found, ulong min, ulong max) =>
            new Violation($"the {field} field is {found}, outside the possible {min}..={max}");
    }
}
