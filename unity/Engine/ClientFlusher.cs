using UnityEngine;

namespace Framewire
{
    /// <summary>Flushes a <see cref="ClientRunner"/>'s client after every other script's LateUpdate.</summary>
    [AddComponentMenu("")]
    [DefaultExecutionOrder(30000)]
    internal sealed class ClientFlusher : MonoBehaviour
    {
        public Client Client { get; set; }

        private void LateUpdate() => Client?.Flush();
    }
}
