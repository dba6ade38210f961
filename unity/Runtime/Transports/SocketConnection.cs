#if !UNITY_WEBGL || UNITY_EDITOR
using System;
using System.Threading;

namespace Framewire.Transports
{
    /// <summary>A connection on two threads that sleep in the socket: one opens it and reads, and one writes.</summary>
    internal sealed class SocketConnection : IConnection
    {
        private const int ChunkSize = 64 * 1024;

        private readonly object _gate = new object();
        private readonly Address _address;
        private readonly Channel _channel;
        private readonly Action _wake;
        private readonly byte[] _incoming = new byte[ChunkSize];
        private readonly ByteBuffer _outgoing = new ByteBuffer();

        // Each buffer belongs to its thread while these say so, and otherwise to the session.
        private volatile int _incomingLength;
        private volatile bool _isWriting;
        private volatile ConnectionState _state;
        private bool _isFinishing;
        private bool _isDisposed;

        public SocketConnection(Address address, ClientOptions options, Action wake)
        {
            (_address, _channel, _wake) = (address, new Channel(address, options.PinnedCertificates), wake);
            new Thread(OpenAndRead) { IsBackground = true, Name = "framewire reader" }.Start();
        }

        public ConnectionState State => _state;

        public string Error { get; private set; }

        public bool IsWriting => _isWriting;

        public bool Read(ByteBuffer input)
        {
            if (_incomingLength == 0)
            {
                return false;
            }
            lock (_gate)
            {
                input.Append(_incoming, 0, _incomingLength);
                _incomingLength = 0;
                Monitor.PulseAll(_gate);
                return true;
            }
        }

        public void Write(ArraySegment<byte> bytes)
        {
            lock (_gate)
            {
                _outgoing.Append(bytes);
                _isWriting = true;
                Monitor.PulseAll(_gate);
            }
        }

        public void FinishWriting()
        {
            lock (_gate)
            {
                _isFinishing = true;
                Monitor.PulseAll(_gate);
            }
        }

        public void Dispose()
        {
            lock (_gate)
            {
                _isDisposed = true;
                Monitor.PulseAll(_gate);
            }
            _channel.Abort();
        }

        private void OpenAndRead()
        {
            try
            {
                _channel.Open();
                _state = ConnectionState.Open;
                new Thread(WriteAll) { IsBackground = true, Name = "framewire writer" }.Start();
                do
                {
                    _wake();
                }
                while (WaitToRead() && (_incomingLength = _channel.Read(_incoming)) > 0);
                _state = ConnectionState.Ended;
            }
            catch (Exception error)
            {
                bool wasOpen = _state == ConnectionState.Open;
                Error = (wasOpen ? "" : $"cannot connect to {_address}: ") + error.GetBaseException().Message;
                _state = wasOpen ? ConnectionState.Broken : ConnectionState.Failed;
            }
            _wake();
            lock (_gate)
            {
                while (!_isDisposed)
                {
                    Monitor.Wait(_gate);
                }
            }
            _channel.Dispose();
        }

        private bool WaitToRead()
        {
            lock (_gate)
            {
                while (_incomingLength > 0 && !_isDisposed)
                {
                    Monitor.Wait(_gate);
                }
                return !_isDisposed;
            }
        }

        private void WriteAll()
        {
            try
            {
                while (WaitToWrite())
                {
                    _channel.Write(_outgoing.Bytes);
                    _outgoing.Clear();
                    _isWriting = false;
                    _wake();
                }
                _channel.FinishWriting();
            }
            catch (Exception)
            {
                // The reader reports the break, after whatever the server managed to say first.
            }
        }

        private bool WaitToWrite()
        {
            lock (_gate)
            {
                while (!_isWriting && !_isFinishing && !_isDisposed)
                {
                    Monitor.Wait(_gate);
                }
                return _isWriting;
            }
        }
    }
}
#endif
