using System;
using System.Collections.Generic;
using System.Linq;
using Framewire.Transports;

namespace Framewire.Tests
{
    /// <summary>A client on a virtual clock, whose connections are in memory. The test plays the server.</summary>
    internal sealed class Rig
    {
        public const string Ticket = "000102030405060708090a0b0c0d0e0f f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff";
        public const string Welcome = "f74657f701 212b " + Ticket + " 808040 8827 9875 e0d403 00";

        public readonly Client Client;
        public readonly List<Link> Links = new List<Link>();
        public readonly List<ClientState> States = new List<ClientState>();
        private TimeSpan _now;
        private Action _wake;

        public Rig(Protocol protocol, ClientOptions options = null)
        {
            Client = new Client(protocol, options);
            Client.StateChanged += States.Add;
            Client.Options.Clock = () => _now;
            Client.Options.Dial = (address, wake) =>
            {
                _wake = wake;
                Links.Add(new Link { Address = address.ToString() });
                return Link;
            };
        }

        public Link Link => Links[^1];

        public CloseReason Closed => Client.State.Status == Status.Closed ? Client.State.Reason : null;

        public static Rig Connected(Protocol protocol, ClientOptions options = null) => new Rig(protocol, options).Connect(protocol);

        public Rig Connect(Protocol protocol)
        {
            Client.Connect("tls://a:1");
            Open();
            Feed(protocol.Layout == null ? Welcome : "");
            Client.Poll();
            Check.Equal(Status.Connected, Client.State.Status);
            Link.Writes.Clear();
            return this;
        }

        public void Open() => Set(ConnectionState.Open);

        public void Set(ConnectionState state)
        {
            Link.State = state;
            _wake();
        }

        public void Feed(string hex) => Feed(Hex.Read(hex));

        public void Feed(ReadOnlySpan<byte> bytes)
        {
            Link.Arrive(bytes);
            _wake();
        }

        /// <summary>Feeds two parts that meet at <paramref name="split"/>, or single bytes if that is negative.</summary>
        public void Feed(byte[] bytes, int split, Action afterEach = null)
        {
            for (int at = 0, next; at < bytes.Length; at = next)
            {
                next = split < 0 ? at + 1 : at < split ? Math.Min(split, bytes.Length) : bytes.Length;
                Feed(bytes.AsSpan(at, next - at));
                afterEach?.Invoke();
            }
        }

        public void Wait(int milliseconds)
        {
            _now += TimeSpan.FromMilliseconds(milliseconds);
            _wake();
        }

        public string TakeWritten()
        {
            string written = Hex.Of(Link.Writes.SelectMany(write => write));
            Link.Writes.Clear();
            return written;
        }
    }

    internal sealed class Link : IConnection
    {
        public readonly ByteBuffer Arrived = new ByteBuffer();
        public readonly List<byte[]> Writes = new List<byte[]>();
        public string Address;
        public bool IsFinished;
        public bool IsDisposed;

        public ConnectionState State { get; set; }

        public string Error => "the test cut it";

        public bool IsWriting { get; set; }

        // Locked for the benchmarks, whose client is on the real clock and so has a thread.
        public void Arrive(ReadOnlySpan<byte> bytes)
        {
            lock (Arrived)
            {
                Arrived.Append(bytes);
            }
        }

        public bool Read(ByteBuffer input)
        {
            lock (Arrived)
            {
                bool hasBytes = Arrived.Length > 0;
                input.Append(Arrived.Bytes);
                Arrived.Clear();
                return hasBytes;
            }
        }

        public void Write(ArraySegment<byte> bytes) => Writes.Add(bytes.ToArray());

        public void FinishWriting() => IsFinished = true;

        public void Dispose() => IsDisposed = true;
    }
}
