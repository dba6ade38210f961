using System;
using System.Collections.Generic;
using System.Linq;
using Framewire.Transports;

namespace Framewire.Tests
{
    /// <summary>Each limit, just below and just above.</summary>
    public static class LimitTests
    {
        private const int MiB = 1024 * 1024;

        public static void AMessageThatIsSent()
        {
            foreach (Protocol protocol in new[] { Protocol.Native, ZinxWire.Protocol })
            {
                Client client = Rig.Connected(protocol).Client;
                client.Send(1, new byte[MiB]);
                Check.Throws<SendException>("1048577 bytes, past the limit of 1048576", () => client.Send(1, new byte[MiB + 1]));
            }
        }

        public static void AMessageThatIsReceived()
        {
            foreach ((Protocol protocol, string fits, string passes) in new[]
            {
                (ZinxWire.Protocol, "00000001 00100000 61*1048576", "00000001 00100001"),
                (LinesWire.Protocol, "61*1048576 0d0a", "61*1048577 0a"),
                (LinesWire.Protocol, "61*1048576 0a", "61*1048578"),
                (Protocol.Native, "01 818040 01 61*1048576", "01 828040 01 61*1048577"),
                (DeflatedWire.Protocol, Deflated(MiB), Deflated(MiB + 1)),
            })
            {
                Rig rig = Rig.Connected(protocol);
                rig.Feed(fits);
                Check.Equal((1, null), (rig.Client.Poll(), rig.Closed));
                rig.Feed(passes);
                Check.Equal(0, rig.Client.Poll());
                Check.Contains("limit of 104857", rig.Closed);
            }
        }

        public static void TheBacklog()
        {
            Rig rig = Rig.Connected(Protocol.Native, new ClientOptions { MaxMessage = 100, Backlog = 203 });
            rig.Client.Send(1, new byte[100]);
            rig.Client.Flush();
            rig.Client.Send(1, new byte[100]);
            Check.Equal(SendFailure.Full, Check.Throws<SendException>("203 bytes", () => rig.Client.Send(1, new byte[1])).Failure);
            rig.Feed("100167");
            Check.Equal(103, rig.Client.Backlog);
            rig.Client.Send(1, new byte[1]);
        }

        public static void RequestsInFlight()
        {
            Rig rig = Rig.Connected(Protocol.Native, new ClientOptions { MaxRequests = 2 });
            rig.Client.Request(1, default).ContinueWith(_ => rig.Client.Request(1, default), System.Threading.Tasks.TaskContinuationOptions.ExecuteSynchronously);
            rig.Client.Request(1, default);
            Check.Equal(SendFailure.Full, Check.Throws<SendException>("MaxRequests", () => rig.Client.Request(1, default)).Failure);
            rig.Client.Flush();
            rig.Feed("03020101");
            rig.Client.Poll();
            Check.Contains("02020103", rig.TakeWritten());
        }

        public static void TheHello()
        {
            Rig.Connected(Protocol.Native, new ClientOptions { Version = "1", Credential = new byte[15999] });
            Check.Throws<ArgumentException>("16000", () => Rig.Connected(Protocol.Native, new ClientOptions { Version = "1", Credential = new byte[16000] }));
        }

        public static void AFullInboxStopsReadingALayoutAndLosesNothing()
        {
            Rig rig = Rig.Connected(SkynetWire.Protocol, new ClientOptions { MaxMessage = 98, Window = 202 });
            for (int i = 0; i < 10; i++)
            {
                rig.Feed("0062 61*98");
            }
            rig.Set(ConnectionState.Ended);
            Check.Equal(700, rig.Link.Arrived.Length);
            Check.Equal(10, Enumerable.Range(0, 3).Sum(_ => rig.Client.Poll()));
            Check.Equal("closed", rig.Closed.ToString());
        }

        public static void LatestValuesDoNotPileUpWhileNobodyPolls()
        {
            Rig rig = Rig.Connected(Protocol.Native, new ClientOptions { MaxMessage = 200, Backlog = 200_000 });
            var heard = new List<string>();
            rig.Client.Unhandled += frame => heard.Add($"{frame.Id}:{frame.Body[0]}");
            rig.Feed("0603 06 00 07 010201aa");
            for (int i = 0; i < 10000; i++)
            {
                rig.Feed($"0666 05 00 {i % 256:x2} 00*99");
            }
            rig.Client.Poll();
            Check.That(heard.Count < 1000, $"most of {heard.Count} were replaced");
            Check.Equal(("6:7", "1:170", "5:15"), (heard[0], heard[1], heard.Last()));

            for (int key = 0; key < 5000; key++)
            {
                rig.Feed($"0667 05 {key % 128 + 128:x2}{key / 128:x2} 00*100");
            }
            rig.Client.Poll();
            Check.Contains("latest-wins messages passed the backlog limit", rig.Closed);
        }

        public static void AFrameThatStalls()
        {
            Rig rig = Rig.Connected(SkynetWire.Protocol);
            rig.Feed("ffff 61*1022");
            rig.Client.Poll();
            rig.Wait(30999);
            rig.Client.Poll();
            Check.Equal(null, rig.Closed);
            rig.Wait(1);
            rig.Client.Poll();
            Check.Contains("timed out: a frame stalled after 1024 bytes", rig.Closed);
        }

        private static string Deflated(int length)
        {
            Rig rig = Rig.Connected(DeflatedWire.Protocol, new ClientOptions { MaxMessage = 2 * MiB });
            rig.Client.Send(1, new byte[length]);
            rig.Client.Flush();
            return rig.TakeWritten();
        }
    }
}
