#if !UNITY_WEBGL || UNITY_EDITOR
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Net.WebSockets;
using System.Security.Cryptography;
using System.Text;
using System.Threading;

namespace Framewire.Transports
{
    /// <summary>The opening handshake of RFC 6455. Mono's ClientWebSocket would do it, but cannot pin a certificate.</summary>
    internal static class WebSocketUpgrade
    {
        private const string AcceptSalt = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
        private const int MaxResponse = 16 * 1024;

        public static WebSocket Perform(Stream stream, Address address)
        {
            string key = Convert.ToBase64String(Guid.NewGuid().ToByteArray());
            byte[] request = Encoding.ASCII.GetBytes(
                $"GET {address.Path} HTTP/1.1\r\nHost: {address.Authority}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                + $"Sec-WebSocket-Key: {key}\r\nSec-WebSocket-Version: 13\r\n\r\n");
            stream.Write(request, 0, request.Length);

            int budget = MaxResponse;
            string status = ReadLine(stream, ref budget);
            if (!status.StartsWith("HTTP/1.1 101", StringComparison.Ordinal))
            {
                throw new IOException($"the server refused the WebSocket: {status}");
            }
            using var sha1 = SHA1.Create();
            string expected = Convert.ToBase64String(sha1.ComputeHash(Encoding.ASCII.GetBytes(key + AcceptSalt)));
            var items = new List<(string Name, string Item)>();
            for (string line; (line = ReadLine(stream, ref budget)).Length > 0;)
            {
                string[] header = line.Split(':', 2);
                items.AddRange(header.Last().Split(',').Select(item => (header[0], item.Trim())));
            }
            StringComparer anyCase = StringComparer.OrdinalIgnoreCase;
            ILookup<string, string> headers = items.Where(pair => pair.Item != "").ToLookup(pair => pair.Name, pair => pair.Item, anyCase);
            // Section 4.1. This client offers no extension and no subprotocol.
            string wrong = !headers["Upgrade"].Contains("websocket", anyCase) ? "Upgrade"
                : !headers["Connection"].Contains("upgrade", anyCase) ? "Connection"
                : !headers["Sec-WebSocket-Accept"].Contains(expected) ? "Sec-WebSocket-Accept"
                : new[] { "Sec-WebSocket-Extensions", "Sec-WebSocket-Protocol" }.FirstOrDefault(headers.Contains);
            return wrong == null
                ? WebSocket.CreateFromStream(stream, isServer: false, null, Timeout.InfiniteTimeSpan)
                : throw new IOException($"the server's {wrong} header is missing or wrong");
        }

        // A byte at a time, so that nothing of the first message is taken.
        private static string ReadLine(Stream stream, ref int budget)
        {
            var line = new StringBuilder();
            for (int next; (next = stream.ReadByte()) != '\n'; line.Append((char)next))
            {
                if (next < 0 || --budget < 0)
                {
                    throw new IOException("the server did not answer the WebSocket handshake; check that it has the same scheme");
                }
            }
            return line.ToString().TrimEnd('\r');
        }
    }
}
#endif
