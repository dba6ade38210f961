using System.Collections.Generic;
using UnityEngine;

namespace Framewire.Samples
{
    /// <summary>Add it to any GameObject, and run <c>framewire serve --app broadcast</c>.</summary>
    public sealed class ChatWindow : MonoBehaviour
    {
        private const int MaxLines = 20;

        /// <summary>The server. A WebGL player needs ws:// or wss://.</summary>
        public string Url = "tcp://127.0.0.1:7000";

        /// <summary>The name that others see.</summary>
        public string Nickname = "kit";

        private readonly Queue<string> _lines = new Queue<string>();
        private Client _client;
        private string _draft = "";

        private void Start()
        {
            _client = new Client(ChatSchema.Protocol);
            ClientRunner.Attach(gameObject, _client);
            _client.On<Said>(said => Show($"{said.From}: {said.Text}"));
            _client.StateChanged += state => Show($"[{state}]");
            _client.Connect(Url);
        }

        private void Show(string line)
        {
            _lines.Enqueue(line);
            if (_lines.Count > MaxLines)
            {
                _lines.Dequeue();
            }
        }

        private void OnGUI()
        {
            // Other players' text must not be read as markup.
            GUILayout.Label(string.Join("\n", _lines), new GUIStyle(GUI.skin.label) { richText = false });
            _draft = GUILayout.TextField(_draft, 200);
            if (GUILayout.Button("Send") && _client?.CanSend == true)
            {
                _client.Send(new Said { From = Nickname, Text = _draft });
                _draft = "";
            }
        }
    }
}
