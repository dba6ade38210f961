using System;
using Framewire.Sessions;

namespace Framewire.Layouts
{
    /// <summary>The client's end of a connection on a layout. Frames are decoded only as they are dispatched.</summary>
    internal sealed class LayoutEndpoint : Endpoint
    {
        private readonly FrameCodec _encoder;
        private readonly FrameCodec _decoder;
        private readonly Heartbeat _heartbeat;
        private readonly ByteBuffer _unsent = new ByteBuffer();
        private bool _isClosing;
        private bool _heartbeatIsUnsent;
        private int _unansweredHeartbeats;
        private long _heartbeatSent;
        private long _nextHeartbeat = Time.Never;

        /// <summary>Since when the input has lacked a whole frame, with no new byte. Read timers run only then.</summary>
        private long _starvedSince = Time.Never;

        public LayoutEndpoint(Layout layout, ClientOptions options) : base(options)
        {
            _encoder = new FrameCodec(layout.ToServer, options.MaxMessage);
            _decoder = new FrameCodec(layout.ToClient, options.MaxMessage);
            _heartbeat = layout.Heartbeat;
        }

        public ITransform Transform { get; set; }

        public override int Backlog => _unsent.Length;

        // A full inbox stops reading, which holds the server back through TCP.
        public override bool WantsInput => Input.Length < Options.Window + Options.MaxMessage || IsStarved;

        public override bool IsDoneSending => (_isClosing || Ended != null) && _unsent.Length == 0;

        public override long Deadline => Math.Min(_nextHeartbeat, IsStarved ? Math.Min(IdleDeadline, FrameDeadline) : Time.Never);

        private bool IsStarved => _starvedSince != Time.Never;

        private long IdleDeadline => _heartbeat == null ? Time.Never : _starvedSince + Time.Of(_heartbeat.IdleTimeout);

        public override Progress Opened(long now)
        {
            _starvedSince = now;
            ScheduleHeartbeat(now);
            return Progress.Established;
        }

        public override Progress Received(long now)
        {
            _starvedSince = Time.Never;
            return Progress.None;
        }

        public override CloseReason EndOfInput() => new CloseReason(CloseKind.Closed, "");

        public override bool Next(ref Frame frame, long now)
        {
            if (!_decoder.Decode(Input, Transform, ref frame))
            {
                if (Ended?.Kind == CloseKind.Closed && Input.Length > 0 && !_isClosing)
                {
                    throw new Violation($"the stream ended {Input.Length} bytes into a frame");
                }
                _starvedSince = Math.Min(_starvedSince, now);
                FrameStarted = Input.Length > 0 ? Math.Min(FrameStarted, now) : Time.Never;
                return false;
            }
            FrameStarted = Time.Never;
            if (_unansweredHeartbeats > 0 && frame.Id == _heartbeat.Reply)
            {
                frame.Kind = Kind.Heartbeat;
                Rtt = --_unansweredHeartbeats == 0 ? now - _heartbeatSent : Rtt;
            }
            return true;
        }

        public override void Send(in Frame frame)
        {
            int start = _unsent.Length;
            try
            {
                _encoder.Encode(frame, null, _unsent);
            }
            catch (SendException)
            {
                _unsent.Truncate(start);
                throw;
            }
            if (Transform != null)
            {
                // Only now that the frame is known to be valid may the transform's state move on.
                _unsent.Truncate(start);
                Seal(frame, start);
            }
        }

        public override void Transmit(ByteBuffer output, bool flush, long now)
        {
            if (flush || _heartbeatIsUnsent || _isClosing)
            {
                output.Append(_unsent.Bytes);
                _unsent.Clear();
                _heartbeatIsUnsent = false;
            }
        }

        public override CloseReason Tick(long now)
        {
            if (_nextHeartbeat <= now && !_isClosing && Ended == null && Backlog < Options.Backlog)
            {
                Send(new Frame { Id = _heartbeat.Id, Body = new ArraySegment<byte>(Array.Empty<byte>()) });
                (_heartbeatIsUnsent, _heartbeatSent) = (true, now);
                _unansweredHeartbeats++;
            }
            if (_nextHeartbeat <= now)
            {
                ScheduleHeartbeat(now);
            }
            return !IsStarved ? null
                : IdleDeadline <= now ? TimedOut("nothing arrived within the idle_timeout", Time.Of(_heartbeat.IdleTimeout))
                : CheckFrame(now);
        }

        public override void Probe(long now) => _nextHeartbeat = _heartbeat == null ? Time.Never : now;

        public override void Close() => _isClosing = true;

        public override void Fail(CloseReason reason)
        {
            Input.Clear();
            Ended = reason;
        }

        private void ScheduleHeartbeat(long now) =>
            _nextHeartbeat = _heartbeat == null ? Time.Never : now + Time.Of(_heartbeat.IdleTimeout) / 3;

        private void Seal(in Frame frame, int start)
        {
            try
            {
                _encoder.Encode(frame, Transform, _unsent);
            }
            catch (Exception error)
            {
                _unsent.Truncate(start);
                Fail(new CloseReason(CloseKind.HandlerFailed, $"the transform failed: {error.Message}"));
            }
        }
    }
}
