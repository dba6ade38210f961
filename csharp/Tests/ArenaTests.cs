using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Threading.Tasks;
using Arena;

namespace Framewire.Tests
{
    /// <summary>The sample plays the real game, and one of its four players has a link that keeps being cut.</summary>
    public static class ArenaTests
    {
        private const int Cuts = 50;

        public static void FiftyCutsLoseNothingOverTcp() => Play("tcp", cutEvery: 3000);

        // The proxy does not end TLS, so cuts fall inside records.
        public static void FiftyCutsLoseNothingOverTls() => Play("tls", cutEvery: 6000);

        private static void Play(string scheme, int cutEvery)
        {
            string database = Path.Combine("csharp/generated", $"{Guid.NewGuid():N}.sqlite");
            using var server = new Tool(
                Tool.Built("arena"), $"--listen {scheme}://127.0.0.1:0 --db {database} --match-seconds 5 {Certificate.Arguments}");
            string direct = server.ReadUrl();
            using Tool proxy = Tool.Framewire(
                $"proxy --quiet --listen tcp://127.0.0.1:0 --upstream {direct.Replace(scheme, "tcp")} --cut-every {cutEvery}");
            Player[] players = new[] { proxy.ReadUrl().Replace("tcp", scheme), direct, direct, direct }
                .Select((url, index) => new Player($"player{index}", url)).ToArray();
            (Player flaky, Player friend) = (players[0], players[1]);
            void Until(Func<bool> isDone) => Tool.Until(flaky.Client, () => players.All(player => player.Poll()) && isDone(), seconds: 120);

            Until(() => players.All(player => player.Game.Snapshot != null || player.Game.Results != null));
            Until(() =>
            {
                flaky.WhisperTo(friend);
                friend.WhisperTo(flaky);
                return flaky.Resumes >= Cuts && players.All(player => player.Game.Results != null);
            });
            Until(() => flaky.HasHeardAllOf(friend) && friend.HasHeardAllOf(flaky));

            Check.Equal(1, players.Select(player => Messages.Print(player.Game.Results)).Distinct().Count());
            Check.That(flaky.Game.Results.Runners.Count == 4 && flaky.Game.Results.Runners[0].Coins > 0, "four played, and one scored");
            Console.WriteLine($"      {flaky.Resumes} resumes; {flaky.Whispers.Count} whispers out and {friend.Whispers.Count} in");
            Array.ForEach(players, player => player.Client.Dispose());
        }

        private sealed class Player
        {
            public readonly Client Client = new Client(ArenaSchema.Protocol, Certificate.Pinned());
            public readonly ArenaGame Game;
            public readonly List<Task<Whispered>> Whispers = new List<Task<Whispered>>();
            public int Resumes;
            private readonly Task _joining;
            private int _heard;

            public Player(string name, string url)
            {
                Game = new ArenaGame(Client, name);
                Client.StateChanged += state => Resumes += state.Status == Status.Resumed ? 1 : 0;
                Client.On<Snapshot>(snapshot => Game.SteerTo(snapshot.CoinX, snapshot.CoinY));
                Client.On<Heard>(heard => Check.Equal(Text(_heard++), heard.Text));
                _joining = Join(url);
            }

            public bool Poll()
            {
                Client.Poll();
                Check.That(Client.CanSend && !_joining.IsFaulted, $"{Game.Name} plays on: {Client.State} {_joining.Exception}");
                return true;
            }

            /// <summary>Keeps several in flight, so that every cut has something to lose.</summary>
            public void WhisperTo(Player other)
            {
                while (Whispers.Count < other._heard + 8)
                {
                    Whispers.Add(Client.Request(new Whisper { To = other.Game.Name, Text = Text(Whispers.Count) }));
                }
            }

            public bool HasHeardAllOf(Player other) =>
                _heard == other.Whispers.Count && other.Whispers.All(whisper => whisper.IsCompleted && whisper.Result.Online);

            private static string Text(int number) => $"whisper {number} {new string('.', number % 50)}";

            private async Task Join(string url)
            {
                await Game.LogIn(url, "a token of sixteen characters");
                await Game.Queue();
            }
        }
    }
}
