using System;
using System.Collections.Generic;
using Framewire.Sessions;

namespace Framewire.Native
{
    /// <summary>Whole messages that have not been dispatched, and the counts of them. It survives cuts.</summary>
    internal sealed class Inbox
    {
        // An ack that no other frame takes along goes out after this many bytes, or this long.
        private const int AckBytes = 64 * 1024;
        private const long AckDelay = Time.Second;

        // Unhandled latest-wins frames are weeded once they hold this much, or as much as all the rest.
        private const int WeedBytes = 64 * 1024;

        private readonly ClientOptions _options;
        private readonly ByteBuffer _frames = new ByteBuffer();
        private readonly ByteBuffer _body = new ByteBuffer();
        private readonly Dictionary<Id, int> _newest = new Dictionary<Id, int>();
        private ulong _handled;
        private ulong _acknowledged;
        private int _latestBytes;
        private int _weedAt = WeedBytes;

        public Inbox(ClientOptions options) => _options = options;

        public ulong Received { get; private set; }

        /// <summary>When an ack must go, even if it is not new.</summary>
        public long AckDue { get; set; } = Time.Never;

        public bool AckIsUrgent(long now) =>
            AckDue <= now || _handled - _acknowledged >= (ulong)Math.Min(AckBytes, (_options.Window + 1) / 2);

        public void WriteAck(ByteBuffer output, long now)
        {
            if (AckDue <= now || _handled > _acknowledged)
            {
                NativeFrame.WriteControl(Control.Ack, _handled, output);
            }
            (_acknowledged, AckDue) = (_handled, Time.Never);
        }

        /// <summary>Copies in the frame that leads <paramref name="input"/>.</summary>
        public void Add(ref NativeFrame frame, ByteBuffer input)
        {
            if (frame.Kind == Kind.Latest)
            {
                _ = SlotOf(frame);
                _latestBytes += frame.Size;
            }
            else if (Received - _acknowledged < (ulong)_options.Window)
            {
                Received += (ulong)frame.Size;
            }
            else
            {
                throw new Violation($"the peer sent past the window of {_options.Window} bytes");
            }
            _frames.Append(input.Data, input.Start, frame.Size);
            if (_latestBytes > _weedAt)
            {
                Weed();
            }
        }

        public bool Next(ref Frame message, long now)
        {
            if (_frames.Length == 0)
            {
                return false;
            }
            NativeFrame.TryRead(_frames, 0, int.MaxValue, out NativeFrame frame);
            _frames.Consume(frame.Size);
            message.Kind = frame.Kind;
            if (message.Kind == Kind.Latest)
            {
                _latestBytes -= frame.Size;
            }
            else
            {
                _handled += (ulong)frame.Size;
                AckDue = Math.Min(AckDue, now + AckDelay);
            }
            message.Id = new Id((long)frame.Number("id", 0, uint.MaxValue));
            message.Number = message.Kind == Kind.Message ? 0 : frame.Number(message.Kind == Kind.Latest ? "key" : "request");
            ArraySegment<byte> body = frame.Rest;
            if (body.Count > _options.MaxMessage)
            {
                throw Violation.BodyTooLong(body.Count, _options.MaxMessage);
            }
            // The body is copied, as the socket's thread adds frames while a listener reads it.
            _body.Clear();
            if ((frame.Type & NativeFrame.Deflated) != 0)
            {
                Compression.Inflate(Container.Deflate, body, _body, _options.MaxMessage);
            }
            else
            {
                _body.Append(body);
            }
            message.Body = _body.Bytes;
            return true;
        }

        public void Clear() => _frames.Clear();

        private static Id SlotOf(NativeFrame frame) => new Id((long)frame.Number("id", 0, uint.MaxValue), (long)frame.Number("key"));

        /// <summary>Drops latest-wins frames that a newer one has replaced.</summary>
        private void Weed()
        {
            NativeFrame frame;
            for (int at = 0; at < _frames.Length; at += frame.Size)
            {
                frame = NativeFrame.At(_frames, at);
                if (frame.Kind == Kind.Latest)
                {
                    _newest[SlotOf(frame)] = at;
                }
            }
            int kept = 0;
            for (int at = 0; at < _frames.Length; at += frame.Size)
            {
                frame = NativeFrame.At(_frames, at);
                if (frame.Kind == Kind.Latest && _newest[SlotOf(frame)] != at)
                {
                    _latestBytes -= frame.Size;
                    continue;
                }
                Buffer.BlockCopy(_frames.Data, _frames.Start + at, _frames.Data, _frames.Start + kept, frame.Size);
                kept += frame.Size;
            }
            _frames.Truncate(kept);
            _newest.Clear();
            _weedAt = _latestBytes + Math.Max(kept, WeedBytes);
            if (_latestBytes > _options.Backlog)
            {
                throw new Violation($"unhandled latest-wins messages passed the backlog limit of {_options.Backlog} bytes");
            }
        }
    }
}
