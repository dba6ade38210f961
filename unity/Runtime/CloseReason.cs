using System.Globalization;
using System.Text;

namespace Framewire
{
    /// <summary>Why a session ended. The number is its code on the native wire.</summary>
    public enum CloseKind
    {
        /// <summary>One end closed it in the ordinary way.</summary>
        Closed,
        /// <summary>The application kicked it.</summary>
        Kicked,
        /// <summary>Another session claimed its account.</summary>
        Replaced,
        /// <summary>The server is draining or shutting down.</summary>
        Restarting,
        /// <summary>Its backlog on the server passed the limit.</summary>
        SlowConsumer,
        /// <summary>One end sent something that the wire or the schema does not allow.</summary>
        Violation,
        /// <summary>A handler on the server failed, or this client's transform did.</summary>
        HandlerFailed,
        /// <summary>A deadline passed.</summary>
        TimedOut,
        /// <summary>The server did not accept its hello, or it did not log in.</summary>
        Refused,
        /// <summary>The server reached a limit on connections or memory.</summary>
        Overloaded,
        /// <summary>It could not be resumed.</summary>
        SessionLost,
        /// <summary>The connection could not be made, or broke on a wire with no resume.</summary>
        ConnectionLost,
        /// <summary>The cluster could no longer keep its promises to it.</summary>
        ClusterFailed,
    }

    /// <summary>Why a session ended or a connection was cut, for programs and for people.</summary>
    public sealed class CloseReason
    {
        private static readonly string[] s_names =
        {
            "closed", "kicked", "replaced", "restarting", "slow consumer", "violation", "handler failed",
            "timed out", "refused", "overloaded", "session lost", "connection lost", "cluster failed",
        };

        internal CloseReason(CloseKind kind, string detail)
        {
            Kind = kind;
            Detail = detail;
        }

        /// <summary>What happened.</summary>
        public CloseKind Kind { get; }

        /// <summary>The particulars. It may be the server's own text, which <see cref="ToString"/> escapes.</summary>
        public string Detail { get; }

        /// <inheritdoc/>
        public override string ToString() => s_names[(int)Kind] + (Detail.Length == 0 ? "" : ": " + Escape(Detail));

        /// <summary>Keeps a peer's text to one line, and from being read as Unity's rich text.</summary>
        internal static string Escape(string text)
        {
            var escaped = new StringBuilder();
            foreach (char c in text)
            {
                bool isUnsafe = c == '<' || char.GetUnicodeCategory(c) is UnicodeCategory.Control
                    or UnicodeCategory.Format or UnicodeCategory.LineSeparator or UnicodeCategory.ParagraphSeparator;
                _ = isUnsafe ? escaped.Append("\\u{").Append($"{(int)c:x}").Append('}') : escaped.Append(c);
            }
            return escaped.ToString();
        }
    }
}
