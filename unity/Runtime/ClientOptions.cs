using System;
using System.Collections.Generic;
using System.Text;
using Framewire.Transports;

namespace Framewire
{
    /// <summary>A client's settings and limits. Each connect takes a copy of them.</summary>
    public sealed class ClientOptions
    {
        private const int MiB = 1024 * 1024;
        private const int MaxHello = 16000;

        /// <summary>The application's version, for the native wire's hello.</summary>
        public string Version { get; set; } = "";

        /// <summary>Whatever the server authenticates by, for the native wire's hello.</summary>
        public byte[] Credential { get; set; } = Array.Empty<byte>();

        /// <summary>
        /// SHA-256 fingerprints in hex. If there are any, the server's certificate must be one of
        /// them, and need not be signed by an authority.
        /// </summary>
        public List<string> PinnedCertificates { get; private set; } = new List<string>();

        /// <summary>Bytes of one body, before and after decompression.</summary>
        public int MaxMessage { get; set; } = MiB;

        /// <summary>Bytes that may be unsent or unacknowledged.</summary>
        public int Backlog { get; set; } = 4 * MiB;

        /// <summary>Bytes that the server may send ahead of what has been dispatched.</summary>
        public int Window { get; set; } = MiB;

        /// <summary>On the native wire, longer bodies are compressed. A shorter one fits a single packet.</summary>
        public int CompressAbove { get; set; } = 1024;

        /// <summary>Requests that may await their answers at once.</summary>
        public int MaxRequests { get; set; } = 4096;

        /// <summary>Messages that one poll dispatches, at most.</summary>
        public int PollMessages { get; set; } = 10000;

        /// <summary>Time after which a poll starts no further message: a quarter of a frame at 60 Hz.</summary>
        public TimeSpan PollTime { get; set; } = TimeSpan.FromMilliseconds(4);

        /// <summary>Time for name lookup, TCP, TLS, WebSocket and the hello together.</summary>
        public TimeSpan ConnectTimeout { get; set; } = TimeSpan.FromSeconds(5);

        /// <summary>Time for a request that does not give its own.</summary>
        public TimeSpan RequestTimeout { get; set; } = TimeSpan.FromSeconds(30);

        /// <summary>Time to deliver the last messages of a session that is closing.</summary>
        public TimeSpan CloseTimeout { get; set; } = TimeSpan.FromSeconds(5);

        /// <summary>Time that a started frame may take, on top of a second for each KiB that arrives.</summary>
        public TimeSpan FrameTimeout { get; set; } = TimeSpan.FromSeconds(30);

        /// <summary>
        /// Starts a connection, in place of the platform's sockets. The connection may call the
        /// action, from a thread of its own, when it has news.
        /// </summary>
        public Func<Address, Action, IConnection> Dial { get; set; }

        /// <summary>A monotonic clock, in place of the system's. Timers then run only in a poll.</summary>
        public Func<TimeSpan> Clock { get; set; }

        internal ClientOptions CheckedCopy()
        {
            Require(Version != null && Credential != null, "Version and Credential must not be null");
            Require(
                Encoding.UTF8.GetByteCount(Version) + Credential.Length <= MaxHello,
                $"Version and Credential may have {MaxHello} bytes together");
            Require(
                Math.Min(Math.Min(MaxMessage, Window), Math.Min(MaxRequests, PollMessages)) > 0,
                "MaxMessage, Window, MaxRequests and PollMessages must be above 0");
            Require(Math.Max(Backlog, Window) <= 256 * MiB, "Backlog and Window may be 256 MiB at most");
            Require(
                Backlog / 2 >= MaxMessage,
                $"Backlog ({Backlog} bytes) must be at least twice MaxMessage ({MaxMessage} bytes)");
            var copy = (ClientOptions)MemberwiseClone();
            copy.PinnedCertificates = PinnedCertificates.ConvertAll(ReadFingerprint);
            return copy;
        }

        private static string ReadFingerprint(string text)
        {
            // Also takes a whole line of `openssl x509 -fingerprint -sha256`.
            string hex = text.Substring(text.IndexOf('=') + 1).Replace(":", "").Replace(" ", "").Trim();
            Require(
                hex.Length == 64 && Array.TrueForAll(hex.ToCharArray(), Uri.IsHexDigit),
                $"the pinned certificate \"{text}\" is not a SHA-256 fingerprint of 64 hex digits");
            return hex.ToUpperInvariant();
        }

        private static void Require(bool holds, string rule)
        {
            if (!holds)
            {
                throw new ArgumentException(rule);
            }
        }
    }
}
