#if UNITY_WEBGL && !UNITY_EDITOR
using System;
using System.Runtime.InteropServices;

namespace Framewire.Transports
{
    /// <summary>The browser's WebSocket, through Plugins/WebGL/Framewire.jslib. Nothing calls back into C#.</summary>
    internal sealed class BrowserConnection : IConnection
    {
        private const int ChunkSize = 64 * 1024;

        /// <summary>What the browser may hold unsent before messages wait in the backlog instead.</summary>
        private const int MaxBuffered = 16 * 1024;

        private readonly int _handle;
        private readonly Address _address;

        public BrowserConnection(Address address, ClientOptions options)
        {
            if (!address.IsWebSocket)
            {
                throw new NotSupportedException($"a browser cannot connect to {address}; use ws:// or wss://");
            }
            _address = address;
            // A browser cannot stop reading, so a queue past this size breaks the connection instead.
            _handle = FramewireOpen(address.ToString(), options.Window + options.MaxMessage + options.Backlog);
        }

        public ConnectionState State => (ConnectionState)FramewireState(_handle);

        public string Error => State == ConnectionState.Failed
            ? $"cannot connect to {_address}; the browser's console has the cause"
            : FramewireCloseCode(_handle) is int code && code > 0
                ? $"the WebSocket closed with code {code}"
                : "more arrived between two polls than Window, MaxMessage and Backlog allow together";

        public bool IsWriting => FramewireBuffered(_handle) > MaxBuffered;

        public bool Read(ByteBuffer input)
        {
            input.Reserve(ChunkSize);
            int count = FramewireRead(_handle, input.Data, input.End, ChunkSize);
            input.End += count;
            return count > 0;
        }

        public void Write(ArraySegment<byte> bytes) => FramewireWrite(_handle, bytes.Array, bytes.Offset, bytes.Count);

        public void FinishWriting() => FramewireFinish(_handle);

        public void Dispose() => FramewireRelease(_handle);

        [DllImport("__Internal")]
        private static extern int FramewireOpen(string url, int maxQueued);

        [DllImport("__Internal")]
        private static extern int FramewireState(int handle);

        [DllImport("__Internal")]
        private static extern int FramewireCloseCode(int handle);

        [DllImport("__Internal")]
        private static extern int FramewireBuffered(int handle);

        [DllImport("__Internal")]
        private static extern int FramewireRead(int handle, byte[] buffer, int offset, int count);

        [DllImport("__Internal")]
        private static extern void FramewireWrite(int handle, byte[] buffer, int offset, int count);

        [DllImport("__Internal")]
        private static extern void FramewireFinish(int handle);

        [DllImport("__Internal")]
        private static extern void FramewireRelease(int handle);
    }
}
#endif
