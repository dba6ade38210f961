#if !UNITY_WEBGL || UNITY_EDITOR
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Net;
using System.Net.Security;
using System.Net.Sockets;
using System.Net.WebSockets;
using System.Security.Authentication;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;
using System.Threading;
using System.Threading.Tasks;

namespace Framewire.Transports
{
    /// <summary>A blocking socket under its TLS and WebSocket layers. <see cref="Abort"/> frees every thread in it.</summary>
    internal sealed class Channel : IDisposable
    {
        /// <summary>Time for an IP address that is not the last, so that a dead family leaves time for the other.</summary>
        private const int AttemptMilliseconds = 1500;

        private readonly Address _address;
        private readonly List<string> _pins;
        private readonly CancellationTokenSource _aborted = new CancellationTokenSource();
        private Socket _socket;
        private Stream _stream;
        private WebSocket _webSocket;

        public Channel(Address address, List<string> pins) => (_address, _pins) = (address, pins);

        public void Open()
        {
            ConnectSocket();
            _socket.NoDelay = true;
            KeepAlive();
            _stream = new NetworkStream(_socket);
            if (_address.IsEncrypted)
            {
                StartTls();
            }
            if (_address.IsWebSocket)
            {
                _webSocket = WebSocketUpgrade.Perform(_stream, _address);
            }
        }

        /// <summary>Returns 0 at the end of the stream.</summary>
        public int Read(byte[] buffer)
        {
            while (_webSocket != null)
            {
                WebSocketReceiveResult result = Finish(_webSocket.ReceiveAsync(new ArraySegment<byte>(buffer), default));
                if (result.Count > 0 || result.MessageType == WebSocketMessageType.Close)
                {
                    return result.Count;
                }
            }
            return _stream.Read(buffer, 0, buffer.Length);
        }

        public void Write(ArraySegment<byte> bytes)
        {
            if (_webSocket == null)
            {
                _stream.Write(bytes.Array, bytes.Offset, bytes.Count);
            }
            else
            {
                _webSocket.SendAsync(bytes, WebSocketMessageType.Binary, true, default).Wait(_aborted.Token);
            }
        }

        public void FinishWriting()
        {
            if (_webSocket != null)
            {
                _webSocket.CloseOutputAsync(WebSocketCloseStatus.NormalClosure, "", default).Wait(_aborted.Token);
                return;
            }
            // Without TLS's own goodbye, after which Mono would read nothing more.
            _socket.Shutdown(SocketShutdown.Send);
        }

        public void Abort() => _aborted.Cancel();

        /// <summary>Frees the state of TLS after an abort, on a thread that may wait for that.</summary>
        public void Dispose()
        {
            try
            {
                _stream?.Dispose();
            }
            catch (Exception)
            {
                // Nothing may escape a background thread, and the socket is already closed.
            }
        }

        private T Finish<T>(Task<T> task)
        {
            task.Wait(_aborted.Token);
            return task.Result;
        }

        private void ConnectSocket()
        {
            IPAddress[] found = Finish(Dns.GetHostAddressesAsync(_address.Host));
            IPAddress[] alternating = found.GroupBy(ip => ip.AddressFamily)
                .SelectMany(family => family.Select((ip, rank) => (ip, rank)))
                .OrderBy(entry => entry.rank).Select(entry => entry.ip).ToArray();
            for (int i = 0; _socket == null; i++)
            {
                bool isLast = i >= alternating.Length - 1;
                try
                {
                    _socket = Connect(alternating[i], isLast ? Timeout.Infinite : AttemptMilliseconds);
                }
                catch (Exception error) when (!isLast && error is SocketException or ObjectDisposedException)
                {
                    _aborted.Token.ThrowIfCancellationRequested();
                }
            }
        }

        /// <summary>A layout that only listens would otherwise take two hours to learn that the server is gone.</summary>
        private void KeepAlive()
        {
            const int IdleSeconds = 60, IntervalSeconds = 10;
            // .NET Standard 2.1 has no names for these.
            const SocketOptionName Idle = (SocketOptionName)3, Interval = (SocketOptionName)17;
            byte[] values = new[] { 1, IdleSeconds * 1000, IntervalSeconds * 1000 }.SelectMany(BitConverter.GetBytes).ToArray();
            _socket.SetSocketOption(SocketOptionLevel.Socket, SocketOptionName.KeepAlive, true);
            // Mono has only the first way, and .NET on Unix only the second.
            _ = Works(() => _socket.IOControl(IOControlCode.KeepAliveValues, values, null)) || Works(() =>
            {
                _socket.SetSocketOption(SocketOptionLevel.Tcp, Idle, IdleSeconds);
                _socket.SetSocketOption(SocketOptionLevel.Tcp, Interval, IntervalSeconds);
            });
        }

        private static bool Works(Action setOption)
        {
            try
            {
                setOption();
                return true;
            }
            catch (Exception error) when (error is SocketException or NotSupportedException)
            {
                return false;
            }
        }

        private Socket Connect(IPAddress ip, int milliseconds)
        {
            var socket = new Socket(ip.AddressFamily, SocketType.Stream, ProtocolType.Tcp);
            _aborted.Token.Register(() => Shut(socket));
            // A blocking connect, since one asynchronous call makes every later read allocate.
            using (new Timer(_ => Shut(socket), null, milliseconds, Timeout.Infinite))
            {
                socket.Connect(ip, _address.Port);
            }
            return socket;
        }

        private static void Shut(Socket socket)
        {
            try
            {
                // Closing alone would reset the connection under a blocked read, and could lose the last write.
                socket.Shutdown(SocketShutdown.Both);
            }
            catch (Exception error) when (error is SocketException or ObjectDisposedException)
            {
                // It was not connected.
            }
            socket.Close();
        }

        private void StartTls()
        {
            string refusal = null;
            var tls = new SslStream(_stream, false, (_, certificate, _, errors) => (refusal = Refusal(certificate, errors)) == null);
            try
            {
                // Unity has TLS 1.2 only.
                tls.AuthenticateAsClient(_address.Host, null, SslProtocols.Tls12, checkCertificateRevocation: false);
            }
            catch (Exception error)
            {
                throw new IOException(refusal ?? $"the TLS handshake failed: {error.GetBaseException().Message}");
            }
            _stream = tls;
        }

        private string Refusal(X509Certificate certificate, SslPolicyErrors errors)
        {
            using var sha256 = SHA256.Create();
            byte[] hash = sha256.ComputeHash(certificate?.GetRawCertData() ?? Array.Empty<byte>());
            string fingerprint = BitConverter.ToString(hash).Replace("-", "");
            return _pins.Count > 0
                ? _pins.Contains(fingerprint) ? null : $"the server's certificate is not pinned; its SHA-256 is {fingerprint}"
                : errors == SslPolicyErrors.None ? null
                : $"the server's certificate is not trusted ({errors}); to trust a private one, add it to PinnedCertificates";
        }
    }
}
#endif
