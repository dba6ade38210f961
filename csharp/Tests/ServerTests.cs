using System;
using System.Collections.Generic;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using System.Text;
using System.Threading;

namespace Framewire.Tests
{
    /// <summary>Real sockets and threads, against <c>framewire serve</c>.</summary>
    public static class ServerTests
    {
        private static readonly string[] s_schemes = { "tcp", "tls", "ws", "wss" };

        public static void EveryTransportEchoesAndClosesCleanly()
        {
            foreach (string wire in new[] { "native", "zinx" })
            {
                using Tool server = Serve(wire, s_schemes);
                foreach (string url in s_schemes.Select(_ => server.ReadUrl()))
                {
                    Protocol protocol = wire == "native" ? Protocol.Native : Wires.Named(wire);
                    Check.Within($"{wire} on {url}", () => Echo(protocol, url, 1, 0, 1, 2000, 70_000, 1024 * 1024));
                }
            }
        }

        public static void EveryLayoutAgreesWithRust()
        {
            foreach (string wire in Wires.Layouts)
            {
                using Tool server = Serve(wire, "tcp");
                Id id = wire.Contains("trailered") ? new Id(-2, 300) : 0;
                int[] sizes = wire == "fixed" ? new[] { 0, 1, 10 } : wire == "telepathy" ? new[] { 1, 4000 } : new[] { 0, 1, 127, 128, 201, 4000 };
                Check.Within(wire, () => Echo(Wires.Named(wire), server.ReadUrl(), id, sizes));
            }
        }

        public static void ACertificateMustBeTrustedOrPinned()
        {
            using Tool server = Serve("native", "tls");
            string url = server.ReadUrl().Replace("127.0.0.1", "localhost");
            Check.Contains("certificate is not trusted", Failure(url));
            Check.Contains("certificate is not pinned", Failure(url, new ClientOptions { PinnedCertificates = { new string('0', 64) } }));
            Echo(Protocol.Native, url, 1, 1);
        }

        public static void EveryMismatchIsAReason()
        {
            using Tool server = Serve("native", s_schemes);
            foreach (string url in s_schemes.Select(_ => server.ReadUrl()))
            {
                string[] parts = url.Split(':', 2);
                foreach (string scheme in s_schemes.Where(scheme => scheme != parts[0]))
                {
                    CloseReason reason = Failure($"{scheme}:{parts[1]}", Certificate.Pinned());
                    Check.That(reason.Kind is CloseKind.ConnectionLost or CloseKind.Violation, $"{scheme} to {url} fails at once: {reason}");
                }
            }
        }

        public static void ADeadOrSilentServerIsAReason()
        {
            var listener = new TcpListener(IPAddress.Loopback, 0);
            listener.Start();
            string host = listener.LocalEndpoint.ToString();
            foreach (string scheme in s_schemes)
            {
                var hasty = new ClientOptions { ConnectTimeout = TimeSpan.FromMilliseconds(100) };
                Check.Contains("did not answer within the ConnectTimeout of 100ms", Failure($"{scheme}://{host}", hasty));
            }
            listener.Stop();
            Check.Contains($"connection lost: cannot connect to tcp://{host}", Failure($"tcp://{host}"));
        }

        public static void AWebSocketAnswerThatBreaksTheRulesIsAReason()
        {
            using Tool server = Serve("native", "ws");
            int port = new Uri(server.ReadUrl()).Port;
            var listener = new TcpListener(IPAddress.Loopback, 0);
            listener.Start();
            foreach ((string from, string to, string header) in new[]
            {
                ("upgrade: websocket", "upgrade: h2c", "Upgrade"),
                ("connection: Upgrade", "connection: close", "Connection"),
                ("accept: ", "accept: x", "Sec-WebSocket-Accept"),
                ("\r\n\r\n", "\r\nSec-WebSocket-Extensions: x\r\n\r\n", "Sec-WebSocket-Extensions"),
                ("\r\n\r\n", "\r\nSec-WebSocket-Protocol: x\r\n\r\n", "Sec-WebSocket-Protocol"),
            })
            {
                var meddler = new Thread(() =>
                {
                    using TcpClient near = listener.AcceptTcpClient(), far = new TcpClient("127.0.0.1", port);
                    far.Client.Send(Encoding.ASCII.GetBytes(Head(near)));
                    near.Client.Send(Encoding.ASCII.GetBytes(Head(far).Replace(from, to)));
                });
                meddler.Start();
                Check.Contains($"the server's {header} header", Failure($"ws://{listener.LocalEndpoint}"));
                meddler.Join();
            }
            listener.Stop();

            static string Head(TcpClient peer)
            {
                string head = "";
                while (!head.EndsWith("\r\n\r\n", StringComparison.Ordinal))
                {
                    head += checked((char)peer.GetStream().ReadByte());
                }
                return head;
            }
        }

        public static void AQuietLayoutIsProbedWithinAMinute()
        {
            using Tool server = Serve("zinx", "tcp");
            string url = server.ReadUrl();
            using var client = new Client(Wires.Named("zinx"));
            client.Connect(url);
            Tool.Until(client, () => client.State.Status == Status.Connected);
            // Linux lists each socket's pending timer as kind:hundredths, and kind 2 is the keepalive.
            string timer = System.IO.File.ReadLines("/proc/net/tcp").Select(line => line.Split(' ', StringSplitOptions.RemoveEmptyEntries))
                .Single(columns => columns[2] == $"0100007F:{new Uri(url).Port:X4}" && columns[3] == "01")[5];
            Check.That(timer.StartsWith("02:") && Convert.ToInt32(timer.Substring(3), 16) <= 6000, $"the timer is {timer}");
        }

        public static void HeartbeatsOutliveAStoppedPoll()
        {
            const string Wire = "csharp/Tests/layouts/keyed.toml";
            using Tool server = Serve(Wire, "tcp");
            using var client = new Client(Wires.Named(Wire));
            client.Connect(server.ReadUrl());
            Thread.Sleep(TimeSpan.FromSeconds(4));
            string echo = null;
            client.On(1, frame => echo = $"{Hex.Of(frame.Body)} {frame.Extras.First} {client.ReceivedExtras.First}");
            client.Send(1, new byte[] { 7 }, new Extras { First = 9 });
            Tool.Until(client, () => echo != null);
            Check.Equal("07 9 9", echo);
        }

        public static void AServerThatStopsSaysSo()
        {
            using Tool server = Serve("native", "tcp");
            using var client = new Client(Protocol.Native);
            client.Connect(server.ReadUrl());
            Tool.Until(client, () => client.Rtt != null);
            server.Interrupt();
            Tool.Until(client, () => client.State.Status == Status.Closed);
            Check.Equal(CloseKind.Restarting, client.State.Reason.Kind);
        }

        public static void NoThreadOutlivesDispose()
        {
            int Threads() => System.IO.Directory.GetDirectories("/proc/self/task").Count(IsOurs);
            bool IsOurs(string task)
            {
                try
                {
                    return System.IO.File.ReadAllText($"{task}/comm").StartsWith("framewire");
                }
                catch (System.IO.IOException)
                {
                    return false;
                }
            }
            using Tool server = Serve("native", s_schemes);
            foreach (string url in s_schemes.Select(_ => server.ReadUrl()))
            {
                var client = new Client(Protocol.Native, Certificate.Pinned());
                client.Connect(url);
                Tool.Until(client, () => client.Rtt != null && Threads() == 3);
                client.Dispose();
                Tool.Until(client, () => Threads() == 0, seconds: 3);
            }
        }

        internal static Tool Serve(string wire, params string[] schemes) => Tool.Framewire(
            $"serve --app echo --threads 1 --wire {wire} {string.Concat(schemes.Select(scheme => $"--listen {scheme}://127.0.0.1:0 "))}"
            + (schemes.Contains("tls") ? Certificate.Arguments : ""));

        /// <summary>Sends everything and closes at once, so the close must not overtake the echoes.</summary>
        private static void Echo(Protocol protocol, string url, Id id, params int[] sizes)
        {
            var random = new Random(8);
            List<byte[]> sent = sizes.Select(size => Enumerable.Range(0, size).Select(_ => (byte)random.Next('a', 'z')).ToArray()).ToList();
            var heard = new List<byte[]>();
            using var client = new Client(protocol, Certificate.Pinned());
            client.On(id, frame => heard.Add(frame.Body.ToArray()));
            client.Connect(url);
            sent.ForEach(body => client.Send(id, body));
            client.Close();
            Tool.Until(client, () => client.State.Status == Status.Closed);
            Check.Equal(("closed", sent.Count), (client.State.Reason.ToString(), heard.Count));
            Check.That(sent.Zip(heard, Enumerable.SequenceEqual).All(isSame => isSame), "each echo is what was sent");
        }

        private static CloseReason Failure(string url, ClientOptions options = null)
        {
            using var client = new Client(Protocol.Native, options);
            var connecting = client.ConnectAsync(url);
            Tool.Until(client, () => connecting.IsCompleted);
            return Check.Failed<ConnectException>(connecting).Reason;
        }
    }
}
