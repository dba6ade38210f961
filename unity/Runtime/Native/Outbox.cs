using System;
using System.Collections.Generic;
using Framewire.Sessions;

namespace Framewire.Native
{
    /// <summary>Frames that the server has not acknowledged. Positions count the session's sequenced bytes.</summary>
    internal sealed class Outbox
    {
        private readonly int _compressAbove;
        private readonly ByteBuffer _frames = new ByteBuffer();
        private readonly ByteBuffer _deflated = new ByteBuffer();

        // Latest-wins values by id and key. Each is in one list: to be written, or written but not confirmed.
        private readonly Dictionary<Id, LinkedListNode<Slot>> _slots = new Dictionary<Id, LinkedListNode<Slot>>();
        private readonly LinkedList<Slot> _due = new LinkedList<Slot>();
        private readonly LinkedList<Slot> _written = new LinkedList<Slot>();
        private int _slotBytes;

        private ulong _acknowledged;
        private ulong _sent;

        /// <summary>The furthest that has been written, on any connection.</summary>
        private ulong _highWater;

        public Outbox(int compressAbove) => _compressAbove = compressAbove;

        /// <summary>The server's window.</summary>
        public ulong Window { get; set; }

        public int Backlog => _frames.Length + _slotBytes;

        public bool IsAllWritten => _sent == End;

        public bool CanWrite => CanStartFrame || LatestIsDue;

        private ulong End => _acknowledged + (ulong)_frames.Length;

        private bool CanStartFrame => _sent < End && _sent - _acknowledged < Window;

        private bool LatestIsDue => _due.First != null && _due.First.Value.Position <= _sent;

        public void Add(in Frame frame)
        {
            if (frame.Id.Sub != 0)
            {
                throw SendException.NoField(frame.Id, "sub_id");
            }
            if ((ulong)frame.Id.Main > uint.MaxValue)
            {
                throw new SendException($"{frame.Id} does not fit the id field, which holds 0..={uint.MaxValue}");
            }
            bool isDeflated = frame.Body.Count > _compressAbove;
            if (isDeflated)
            {
                Compression.Compress(Container.Deflate, frame.Body, _deflated);
                isDeflated = _deflated.Length < frame.Body.Count;
            }
            ByteBuffer target = frame.Kind == Kind.Latest ? EmptySlot(new Id(frame.Id.Main, (long)frame.Number)) : _frames;
            NativeFrame.WriteMessage(frame, isDeflated ? _deflated.Bytes : frame.Body, isDeflated, target);
            _slotBytes += target == _frames ? 0 : target.Length;
        }

        /// <summary>Appends what the window allows, with each latest-wins value behind the frames queued before it.</summary>
        public void Write(ByteBuffer output, long now)
        {
            while (CanWrite)
            {
                if (LatestIsDue)
                {
                    LinkedListNode<Slot> node = _due.First;
                    output.Append(node.Value.Frame.Bytes);
                    node.Value.Written = now;
                    _due.Remove(node);
                    _written.AddLast(node);
                    continue;
                }
                int offset = (int)(_sent - _acknowledged), size = NativeFrame.At(_frames, offset).Size;
                output.Append(_frames.Data, _frames.Start + offset, size);
                _sent += (ulong)size;
            }
            _highWater = Math.Max(_highWater, _sent);
        }

        public void Acknowledge(ulong count)
        {
            Check("ack", count, _sent);
            _frames.Consume((int)(count - _acknowledged));
            _acknowledged = count;
        }

        /// <summary>Goes back to what the server has received, and makes every latest-wins value due behind the replay.</summary>
        public void Rewind(ulong received)
        {
            Check("resume count", received, _highWater);
            _sent = received;
            while (_written.Last is LinkedListNode<Slot> node)
            {
                _written.Remove(node);
                _due.AddFirst(node);
            }
            foreach (Slot slot in _due)
            {
                slot.Position = End;
            }
        }

        /// <summary>Forgets the latest-wins values that were written before a ping which has been answered.</summary>
        public void Confirm(long pingWritten)
        {
            while (_written.First?.Value is Slot slot && slot.Written < pingWritten)
            {
                _written.RemoveFirst();
                _slots.Remove(slot.Key);
                _slotBytes -= slot.Frame.Length;
            }
        }

        public void DropUnwritten()
        {
            _frames.Truncate((int)(_sent - _acknowledged));
            _due.Clear();
        }

        private void Check(string field, ulong count, ulong max)
        {
            if (count < _acknowledged || count > max)
            {
                throw Violation.Impossible(field, count, _acknowledged, max);
            }
            int at = 0, target = (int)(count - _acknowledged);
            while (at < target)
            {
                at += NativeFrame.At(_frames, at).Size;
            }
            if (at != target)
            {
                throw new Violation($"the {field} {count} is not at the end of a frame");
            }
        }

        private ByteBuffer EmptySlot(Id key)
        {
            if (!_slots.TryGetValue(key, out LinkedListNode<Slot> node))
            {
                _slots[key] = node = new LinkedListNode<Slot>(new Slot { Key = key });
            }
            node.List?.Remove(node);
            _due.AddLast(node);
            node.Value.Position = End;
            _slotBytes -= node.Value.Frame.Length;
            node.Value.Frame.Clear();
            return node.Value.Frame;
        }

        private sealed class Slot
        {
            public readonly ByteBuffer Frame = new ByteBuffer();
            public Id Key;
            public ulong Position;
            public long Written = Time.Never;
        }
    }
}
