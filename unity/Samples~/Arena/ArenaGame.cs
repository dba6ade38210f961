using System;
using System.Threading.Tasks;
using Framewire;

namespace Arena
{
    /// <summary>One player's side of the arena example, with nothing of Unity in it.</summary>
    public sealed class ArenaGame
    {
        private readonly Client _client;

        /// <summary>Listens on <paramref name="client"/>, which the caller polls.</summary>
        public ArenaGame(Client client, string name)
        {
            (_client, Name) = (client, name);
            client.On<Snapshot>(snapshot => Snapshot = snapshot);
            client.On<Results>(results => (Snapshot, Results) = (null, results));
            client.On<Dismissed>(_ => Snapshot = null);
        }

        /// <summary>The player's account.</summary>
        public string Name { get; }

        /// <summary>The match as it stands, or null outside one.</summary>
        public Snapshot Snapshot { get; private set; }

        /// <summary>How the last match ended, or null.</summary>
        public Results Results { get; private set; }

        /// <summary>Connects, and logs in with a secret that the player keeps.</summary>
        public async Task<Welcome> LogIn(string url, string token)
        {
            await _client.ConnectAsync(url);
            return await _client.Request(new Login { Name = Name, Token = token });
        }

        /// <summary>Asks for a match with any three others.</summary>
        public async Task Queue()
        {
            Queued queued = await _client.Request(new Queue());
            if (queued.Refusal != Refusal.None)
            {
                throw new InvalidOperationException($"cannot queue: {queued.Refusal}");
            }
        }

        /// <summary>Runs towards a point of the field.</summary>
        public void SteerTo(float x, float y)
        {
            Runner me = Snapshot?.Runners.Find(runner => runner.Name == Name);
            if (me != null && _client.CanSend)
            {
                // Only the newest heading matters, so none pile up while the connection is down.
                _client.SendLatest(new Steer { X = x - me.X, Y = y - me.Y });
            }
        }
    }
}
