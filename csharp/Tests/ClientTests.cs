using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;
using Framewire.Transports;
using Game;

namespace Framewire.Tests
{
    public static class ClientTests
    {
        private const string Move1 = "0103011801 ", Move2 = "0103011802 ";

        public static void TheCodeAfterAnAwaitRunsInsidePoll()
        {
            var rig = new Rig(GameSchema.Protocol);
            var log = new List<string>();
            async Task Play()
            {
                await rig.Client.ConnectAsync("tls://a:1");
                log.Add("connected");
                log.Add($"player {(await rig.Client.Request(new Login { Name = "kit" })).Player}");
            }
            Task playing = Play();
            rig.Open();
            rig.Feed(Rig.Welcome);
            Check.Equal(0, log.Count);
            rig.Client.Poll();
            Check.Contains("020707010a036b6974", rig.TakeWritten());
            rig.Feed("0304 08 01 082a");
            Check.Equal("connected", log.Single());
            rig.Client.Poll();
            Check.Equal(("player 42", true), (log.Last(), playing.IsCompletedSuccessfully));
        }

        public static void ListenersComeAndGoDuringDispatch()
        {
            Rig rig = Rig.Connected(GameSchema.Protocol);
            var log = new List<string>();
            IDisposable first = null, second = null;
            first = rig.Client.On<Move>(move =>
            {
                log.Add($"first {move.Tick}");
                first.Dispose();
                second.Dispose();
                rig.Client.On<Move>(later => log.Add($"added {later.Tick}"));
            });
            second = rig.Client.On<Move>(move => log.Add("second"));
            rig.Client.On(1, frame => log.Add($"raw {Hex.Of(frame.Body)}"));
            rig.Feed(Move1 + Move2);
            Check.Equal(2, rig.Client.Poll());
            Check.Equal("first 1,raw 1801,raw 1802,added 2", string.Join(",", log));
            first.Dispose();
        }

        public static void AListenerThatThrowsStopsNoOther()
        {
            Rig rig = Rig.Connected(GameSchema.Protocol);
            int heard = 0, reported = 0;
            rig.Client.On<Move>(_ => rig.Client.Poll());
            rig.Client.On<Move>(_ => heard++);
            rig.Feed(Move1 + Move2);
            Check.Equal(2, Check.Throws<AggregateException>("a listener threw", () => rig.Client.Poll()).InnerExceptions.Count);
            rig.Client.ListenerFailed += _ => reported++;
            rig.Client.StateChanged += _ => throw new BodyException("from a listener");
            rig.Client.StateChanged += _ => heard++;
            rig.Feed(Move1);
            rig.Set(ConnectionState.Broken);
            rig.Client.Poll();
            Check.Equal((4, 2, Status.Reconnecting), (heard, reported, rig.Client.State.Status));
        }

        public static void PollKeepsToItsBudget()
        {
            Rig rig = Rig.Connected(GameSchema.Protocol, new ClientOptions { PollMessages = 5 });
            rig.Feed(string.Concat(Enumerable.Repeat(Move1, 9)));
            Check.Equal(5, rig.Client.Poll());
            rig.Client.On<Move>(_ => rig.Wait(3));
            Check.Equal((2, 2, 0), (rig.Client.Poll(), rig.Client.Poll(), rig.Client.Poll()));
        }

        public static void AFramesMessagesShareOneWrite()
        {
            foreach (Protocol protocol in new[] { GameSchema.Protocol, ZinxWire.Protocol })
            {
                Rig rig = Rig.Connected(protocol);
                for (uint tick = 0; tick < 100; tick++)
                {
                    rig.Client.Send(new Move { Tick = tick });
                    rig.Wait(1);
                }
                Check.Equal(0, rig.Link.Writes.Count);
                rig.Client.Poll();
                Check.Equal(1, rig.Link.Writes.Count);
            }
        }

        public static void ABodyThatCannotBeReadEndsTheSession()
        {
            Rig rig = Rig.Connected(GameSchema.Protocol);
            Task login = rig.Client.Request(new Login());
            rig.Client.Flush();
            rig.Feed("0303 08 01 08");
            rig.Client.Poll();
            Check.Contains("violation: the body of message 8 cannot be read", rig.Closed);
            Check.Equal(RequestFailure.OutcomeUnknown, Check.Failed<RequestException>(login).Failure);
            Check.That(rig.Link.Writes.Last().Contains((byte)0x13) && rig.Link.IsFinished, "the server is told");
        }

        public static void ARequestTimesOutAndItsLateAnswerIsDropped()
        {
            Rig rig = Rig.Connected(GameSchema.Protocol);
            Task<Welcome> slow = rig.Client.Request(new Login(), TimeSpan.FromSeconds(1)), next = rig.Client.Request(new Login());
            rig.Wait(999);
            rig.Client.Poll();
            Check.That(!slow.IsCompleted, "it still waits");
            rig.Wait(1);
            rig.Client.Poll();
            Check.Equal(RequestFailure.TimedOut, Check.Failed<RequestException>(slow).Failure);
            rig.Feed("0304 08 01 0801 0304 08 02 0802");
            rig.Client.Poll();
            Check.Equal(2, next.Result.Player);
        }

        public static void OnALayoutAnswersMatchInOrder()
        {
            Rig rig = Rig.Connected(LeafWire.Protocol);
            string unasked = null;
            rig.Client.On(8, frame => unasked = Hex.Of(frame.Body));
            Task<byte[]> slow = rig.Client.Request(7, default, 8, TimeSpan.FromSeconds(1)), next = rig.Client.Request(7, default, 8);
            rig.Wait(1000);
            rig.Client.Poll();
            rig.Feed("00030008a1 00030008a2 00030008a3");
            rig.Client.Poll();
            Check.Equal((RequestFailure.TimedOut, "a2", "a3"), (Check.Failed<RequestException>(slow).Failure, Hex.Of(next.Result), unasked));
        }

        public static void AClosedClientCanConnectAgainFromItsListener()
        {
            Rig rig = Rig.Connected(GameSchema.Protocol);
            Task pending = rig.Client.Request(new Login());
            rig.Client.StateChanged += state => rig.Client.Connect("tcp://b:2");
            rig.Feed("1308 01 06 3c623e0a6869");
            rig.Client.Poll();
            Check.Equal(@"Closed (kicked: \u{3c}b>\u{a}hi)", rig.States.Last().ToString());
            Check.Equal(RequestFailure.OutcomeUnknown, Check.Failed<RequestException>(pending).Failure);
            Check.Equal((Status.Connecting, "tcp://b:2"), (rig.Client.State.Status, rig.Link.Address));
        }

        public static void DisposeSaysGoodbyeAndFailsWhatIsPending()
        {
            Rig rig = Rig.Connected(GameSchema.Protocol);
            Task pending = rig.Client.Request(new Login());
            rig.Client.Dispose();
            rig.Client.Dispose();
            Check.Equal(("0202070113020000", true, true), (rig.TakeWritten(), rig.Link.IsDisposed, pending.IsFaulted));
            Check.Equal(SendFailure.Closed, Check.Throws<SendException>("disposed", () => rig.Client.Send(new Move())).Failure);
            Task connecting = rig.Client.ConnectAsync("tcp://a:1");
            rig.Client.Dispose();
            Check.Failed<ConnectException>(connecting);
        }

        public static void AttemptsBackOffAndAProbeHurriesThem()
        {
            Rig rig = Rig.Connected(GameSchema.Protocol);
            rig.Set(ConnectionState.Broken);
            Check.Equal(2, rig.Links.Count);
            foreach (int delay in new[] { 100, 200, 400, 800, 1600, 3200, 5000, 5000 })
            {
                int attempts = rig.Links.Count;
                rig.Set(ConnectionState.Failed);
                rig.Wait(delay / 2 - 1);
                Check.Equal(attempts, rig.Links.Count);
                rig.Wait(delay / 2 + 1);
                Check.Equal(attempts + 1, rig.Links.Count);
            }
            rig.Set(ConnectionState.Failed);
            rig.Client.Probe();
            Check.Equal(ConnectionState.Opening, rig.Link.State);
        }

        public static void AProbeFindsADeadConnectionQuickly()
        {
            Rig rig = Rig.Connected(GameSchema.Protocol);
            rig.Client.Probe();
            Check.Equal("110100", rig.TakeWritten());
            rig.Wait(2000);
            rig.Client.Poll();
            Check.Equal(Status.Reconnecting, rig.Client.State.Status);
        }

        public static void ARedirectNeverGivesUpEncryptionOrTheFirstAddress()
        {
            Rig rig = Rig.Connected(GameSchema.Protocol);
            rig.Set(ConnectionState.Broken);
            foreach (string address in new[] { "tcp://b:2", "nonsense!", "wss://c:3" })
            {
                rig.Open();
                rig.Feed($"f74657f701 240a09 {Hex.Of(System.Text.Encoding.ASCII.GetBytes(address))}");
                rig.Wait(1000);
            }
            rig.Set(ConnectionState.Failed);
            rig.Wait(1000);
            Check.Equal("tls://a:1 tls://a:1 wss://c:3/ tls://a:1", string.Join(" ", rig.Links.Skip(2).Select(link => link.Address)));
        }

        public static void FlappingWhileNobodyPollsIsOneOutage()
        {
            Rig rig = Rig.Connected(GameSchema.Protocol);
            for (int i = 0; i < 10; i++)
            {
                rig.Set(ConnectionState.Broken);
                rig.Open();
                rig.Feed("f74657f701 230100");
            }
            rig.Client.Poll();
            Check.Equal("Connected Reconnecting Resumed", string.Join(" ", rig.States.Select(state => state.Status)));
        }

        public static void MistakesNameTheRemedy()
        {
            var client = new Client(GameSchema.Protocol);
            foreach (string url in new[] { "play.example:7000", "tcp://play.example", "http://a:1", "", null })
            {
                Check.Throws<ArgumentException>("such as tls://host:7000", () => client.Connect(url));
            }
            Check.Throws<ArgumentException>("not among the messages", () => client.On<Login>(_ => { }));
            Check.Throws<InvalidOperationException>("custom", () => client.SetTransform(null));
            Check.Throws<InvalidOperationException>("close it", () => Rig.Connected(GameSchema.Protocol).Client.Connect("tcp://a:1"));
            client.Options.PinnedCertificates.Add("abcd");
            Check.Throws<ArgumentException>("64 hex digits", () => client.Connect("tls://a:1"));
        }
    }
}
