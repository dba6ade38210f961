using UnityEngine;

namespace Framewire
{
    /// <summary>Polls a client every frame, probes it after a pause, and ends it with its GameObject.</summary>
    [AddComponentMenu("")]
    [DefaultExecutionOrder(-1000)]
    public sealed class ClientRunner : MonoBehaviour
    {
        private Client _client;

        /// <summary>Runs <paramref name="client"/> until <paramref name="owner"/> is destroyed, the game quits or scripts reload.</summary>
        public static ClientRunner Attach(GameObject owner, Client client)
        {
            ClientRunner runner = owner.AddComponent<ClientRunner>();
            runner._client = client;
            client.ListenerFailed += Debug.LogException;
            // A component that runs last, so that what any script sends in a frame shares one write.
            owner.AddComponent<ClientFlusher>().Client = client;
#if UNITY_EDITOR
            UnityEditor.AssemblyReloadEvents.beforeAssemblyReload += runner.End;
#endif
            return runner;
        }

        // The client is null after scripts have reloaded in play mode.
        private void Update() => _client?.Dispatch();

        private void OnApplicationPause(bool isPaused)
        {
            if (isPaused)
            {
                _client?.Flush();
            }
            else
            {
                _client?.Probe();
            }
        }

        private void OnApplicationQuit() => End();

        private void OnDestroy() => End();

        private void End()
        {
#if UNITY_EDITOR
            UnityEditor.AssemblyReloadEvents.beforeAssemblyReload -= End;
#endif
            if (_client != null)
            {
                _client.ListenerFailed -= Debug.LogException;
                _client.Dispose();
                _client = null;
            }
        }
    }
}
