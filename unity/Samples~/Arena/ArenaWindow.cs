using System;
using Framewire;
using UnityEngine;

namespace Arena
{
    /// <summary>
    /// Add it to any GameObject. Run <c>cargo run -p arena</c>, and <c>cargo run -p arena -- bots --count 3</c>
    /// for opponents. Your runner follows the mouse.
    /// </summary>
    public sealed class ArenaWindow : MonoBehaviour
    {
        private const float PixelsPerUnit = 5;
        private const float Margin = 60;

        /// <summary>The server. A WebGL player needs ws:// or wss://.</summary>
        public string Url = "tcp://127.0.0.1:7000";

        /// <summary>The account, which the first login creates.</summary>
        public string Nickname = "kit";

        private ArenaGame _game;
        private string _status = "";
        private Vector2 _mouse;

        private async void Start()
        {
            var client = new Client(ArenaSchema.Protocol);
            ClientRunner.Attach(gameObject, client);
            _game = new ArenaGame(client, Nickname);
            client.StateChanged += state => _status = state.ToString();
            client.On<Snapshot>(_ => _game.SteerTo((_mouse.x - Margin) / PixelsPerUnit, (_mouse.y - Margin) / PixelsPerUnit), reuse: true);
            client.On<Results>(results => _status = $"{results.Runners[0].Name} wins");
            client.On<Dismissed>(_ => _status = "The match was called off");

            string token = PlayerPrefs.GetString("arena token", Guid.NewGuid().ToString("N"));
            PlayerPrefs.SetString("arena token", token);
            try
            {
                Welcome welcome = await _game.LogIn(Url, token);
                _status = $"{welcome.Coins} coins so far; a match starts with four players";
                await _game.Queue();
            }
            catch (Exception error)
            {
                _status = error.Message;
            }
        }

        private void OnGUI()
        {
            _mouse = Event.current.mousePosition;
            GUILayout.Label(_status, new GUIStyle(GUI.skin.label) { richText = false });
            if (_game?.Snapshot is Snapshot snapshot)
            {
                Draw("$", snapshot.CoinX, snapshot.CoinY);
                snapshot.Runners.ForEach(runner => Draw($"{runner.Name} {runner.Coins}", runner.X, runner.Y));
            }
        }

        private static void Draw(string text, float x, float y) =>
            GUI.Box(new Rect(Margin + x * PixelsPerUnit - 50, Margin + y * PixelsPerUnit - 12, 100, 24), text);
    }
}
