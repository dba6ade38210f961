using System;
using System.Text;
using Framewire.Sessions;

namespace Framewire.Native
{
    /// <summary>The client's end of a session on the native wire, as docs/native-wire.md specifies it.</summary>
    internal sealed class NativeEndpoint : Endpoint
    {
        private const uint Magic = 0xf74657f7;
        private const int MagicSize = 4;
        private const byte Version = 1;
        private const int TicketSize = 32;

        /// <summary>Characters of a close's reason, which have at most 1,024 bytes in UTF-8.</summary>
        private const int MaxReason = 1024 / 3;

        /// <summary>Longer than a round trip on a poor mobile link, and much shorter than the silence limit.</summary>
        private const long ProbeTimeout = 2 * Time.Second;

        private readonly Inbox _inbox;
        private readonly Outbox _outbox;
        private readonly ByteBuffer _payload = new ByteBuffer();

        /// <summary>Pings carry the time since this moment.</summary>
        private readonly long _origin;

        private byte[] _ticket;
        private ulong _attempt;
        private long _heartbeat;
        private long _silence;
        private long _resumeWindow;

        /// <summary>The last frame to send on each connection, once there is one.</summary>
        private Control? _farewell;

        // These belong to one connection.
        private bool _hasGreeted;
        private bool _hasPreface;
        private bool _isOpen;
        private bool _hasSaidFarewell;
        private long _nextPing;
        private long _silentAt;
        private ulong? _pong;

        public NativeEndpoint(ClientOptions options, long now) : base(options)
        {
            _inbox = new Inbox(options);
            _outbox = new Outbox(options.CompressAbove);
            _origin = now;
        }

        public override long? ResumeWindow => _ticket != null && Ended == null ? _resumeWindow : (long?)null;

        public override int Backlog => _outbox.Backlog;

        public override bool IsHeldBack => !_outbox.IsAllWritten;

        // A client that has sent Close still acks, until the server's Close.
        public override bool IsDoneSending => _hasSaidFarewell && Ended != null;

        public override long Deadline => !_isOpen || Ended != null
            ? Time.Never
            : Math.Min(Math.Min(_nextPing, _inbox.AckDue), Math.Min(_silentAt, FrameDeadline));

        public override Progress Opened(long now) => Progress.None;

        public override CloseReason EndOfInput() => new CloseReason(
            CloseKind.ConnectionLost,
            _hasPreface || _ticket != null
                ? "the server closed the connection"
                : "the server closed the connection without a word; check that it has the same wire and scheme");

        public override void Detach()
        {
            Input.Clear();
            _hasGreeted = _hasPreface = _isOpen = _hasSaidFarewell = false;
            (_pong, FrameStarted) = (null, Time.Never);
        }

        public override Progress Received(long now)
        {
            Progress progress = Progress.None;
            _silentAt = now + _silence;
            try
            {
                while (Ended == null && progress != Progress.Retry && ReadPreface()
                    && NativeFrame.TryRead(Input, 0, Options.MaxMessage, out NativeFrame frame))
                {
                    if (frame.CarriesMessage && !_isOpen)
                    {
                        throw frame.Unexpected();
                    }
                    if (frame.Size > Input.Length)
                    {
                        break;
                    }
                    if (frame.CarriesMessage)
                    {
                        _inbox.Add(ref frame, Input);
                    }
                    else
                    {
                        Obey(ref frame, now, ref progress);
                    }
                    Input.Consume(frame.Size);
                    FrameStarted = Time.Never;
                }
            }
            catch (Violation violation)
            {
                End(violation.Reason, Control.Close);
            }
            if (Ended != null)
            {
                Input.Clear();
            }
            FrameStarted = Input.Length > 0 ? Math.Min(FrameStarted, now) : Time.Never;
            return progress;
        }

        public override bool Next(ref Frame frame, long now) => _inbox.Next(ref frame, now);

        public override void Send(in Frame frame) => _outbox.Add(frame);

        public override void Transmit(ByteBuffer output, bool flush, long now)
        {
            if (!_hasGreeted)
            {
                Greet(output);
            }
            bool isUrgent = _nextPing <= now || _pong != null || _inbox.AckIsUrgent(now);
            bool hasMessages = (flush || _farewell != null) && _outbox.CanWrite;
            if (_isOpen && !IsDoneSending && (isUrgent || hasMessages || FarewellIsDue))
            {
                _inbox.WriteAck(output, now);
                if (_pong is ulong stamp)
                {
                    NativeFrame.WriteControl(Control.Pong, stamp, output);
                    _pong = null;
                }
                if (_nextPing <= now)
                {
                    NativeFrame.WriteControl(Control.Ping, (ulong)(now - _origin), output);
                    _nextPing = now + _heartbeat;
                }
                _outbox.Write(output, now);
            }
            if (FarewellIsDue)
            {
                SayFarewell(output);
            }
        }

        public override CloseReason Tick(long now) =>
            _silentAt <= now ? TimedOut("nothing arrived within the silence limit", _silence) : CheckFrame(now);

        public override void Probe(long now) => (_nextPing, _silentAt) = (now, Math.Min(_silentAt, now + ProbeTimeout));

        public override void Close() => _farewell ??= Control.Close;

        public override void Fail(CloseReason reason)
        {
            _inbox.Clear();
            if (Ended == null)
            {
                End(reason, Control.Close);
            }
            Ended = reason;
        }

        private bool FarewellIsDue => _farewell != null && !_hasSaidFarewell && (Ended != null || (_isOpen && _outbox.IsAllWritten));

        private void End(CloseReason reason, Control farewell)
        {
            (Ended, _farewell, _hasSaidFarewell) = (reason, farewell, false);
            _outbox.DropUnwritten();
        }

        private bool ReadPreface()
        {
            if (_hasPreface || Input.Length < MagicSize)
            {
                return _hasPreface;
            }
            ulong magic = Integers.Read(Input.Data, Input.Start, MagicSize, bigEndian: true);
            if (magic != Magic)
            {
                throw new Violation(
                    magic >> 16 is 0x1503 or 0x1603 ? "the server speaks TLS; use tls:// or wss://"
                    : magic == 0x48545450 ? "the server speaks HTTP; WebSocket needs ws:// at both ends"
                    : $"the peer is not on the native wire: its first bytes are {magic:x8}");
            }
            if (Input.Length == MagicSize)
            {
                return false;
            }
            byte version = Input.Data[Input.Start + MagicSize];
            if (version != Version)
            {
                throw new Violation($"the peer speaks version {version} of the native wire, and this end version {Version}");
            }
            Input.Consume(MagicSize + 1);
            return _hasPreface = true;
        }

        private void Obey(ref NativeFrame frame, long now, ref Progress progress)
        {
            switch ((Control)frame.Type)
            {
                case Control.Ack when _isOpen:
                    _outbox.Acknowledge(frame.Number("count"));
                    break;
                case Control.Ping when _isOpen:
                    _pong = frame.Number("stamp");
                    break;
                case Control.Pong when _isOpen:
                    long written = _origin + (long)Math.Min(frame.Number("stamp"), (ulong)(now - _origin));
                    Rtt = now - written;
                    _outbox.Confirm(written);
                    break;
                case Control.Close:
                    ulong code = frame.Number("code");
                    CloseKind kind = code <= (ulong)CloseKind.ClusterFailed ? (CloseKind)code : CloseKind.Closed;
                    End(new CloseReason(kind, frame.Text("reason")), Control.Bye);
                    break;
                case Control.Welcome when _ticket == null:
                    _ticket = frame.Take("token", TicketSize).ToArray();
                    _outbox.Window = frame.Number("window", 1);
                    _heartbeat = ReadSpan(ref frame, "heartbeat", 1);
                    _silence = ReadSpan(ref frame, "silence", 1);
                    _resumeWindow = ReadSpan(ref frame, "resume window", 0);
                    NamedAddress = frame.Text("address");
                    progress = Open(Progress.Established, now);
                    break;
                case Control.Resumed when _ticket != null && !_isOpen:
                    _outbox.Rewind(frame.Number("count"));
                    progress = Open(Progress.Resumed, now);
                    break;
                case Control.Retry when _ticket != null && !_isOpen:
                    NamedAddress = frame.Text("address");
                    progress = Progress.Retry;
                    break;
                default:
                    throw frame.Unexpected();
            }
        }

        // Years are as good as for ever, and cannot overflow a deadline.
        private static long ReadSpan(ref NativeFrame frame, string field, ulong min) =>
            (long)Math.Min(frame.Number(field, min), 1UL << 40) * Time.Millisecond;

        private Progress Open(Progress progress, long now)
        {
            (_isOpen, _nextPing, _inbox.AckDue, _silentAt) = (true, now, now, now + _silence);
            return progress;
        }

        private void Greet(ByteBuffer output)
        {
            _hasGreeted = true;
            output.AppendInteger(Magic, MagicSize, bigEndian: true);
            output.Append(Version);
            _payload.Clear();
            if (_ticket == null)
            {
                _payload.AppendVarint((ulong)Options.Window);
                NativeFrame.WriteBytes(Encoding.UTF8.GetBytes(Options.Version), _payload);
                NativeFrame.WriteBytes(Options.Credential, _payload);
            }
            else
            {
                _payload.Append(_ticket, 0, _ticket.Length);
                _payload.AppendVarint(++_attempt);
                _payload.AppendVarint(_inbox.Received);
            }
            NativeFrame.WriteControl(_ticket == null ? Control.Hello : Control.Resume, _payload, output);
        }

        private void SayFarewell(ByteBuffer output)
        {
            _hasSaidFarewell = true;
            _payload.Clear();
            if (_farewell == Control.Close)
            {
                string detail = Ended?.Detail ?? "";
                _payload.AppendVarint((ulong)(Ended?.Kind ?? CloseKind.Closed));
                NativeFrame.WriteBytes(Encoding.UTF8.GetBytes(detail.Substring(0, Math.Min(detail.Length, MaxReason))), _payload);
            }
            NativeFrame.WriteControl(_farewell.Value, _payload, output);
        }
    }
}
