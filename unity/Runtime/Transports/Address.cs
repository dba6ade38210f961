using System;

namespace Framewire.Transports
{
    /// <summary>Where a server listens. It always names its scheme, so plaintext is never a silent default.</summary>
    public sealed class Address
    {
        private readonly Uri _uri;

        private Address(Uri uri) => _uri = uri;

        /// <summary>Whether it is <c>tls://</c> or <c>wss://</c>.</summary>
        public bool IsEncrypted => _uri.Scheme is "tls" or "wss";

        /// <summary>Whether it is <c>ws://</c> or <c>wss://</c>.</summary>
        public bool IsWebSocket => _uri.Scheme is "ws" or "wss";

        /// <summary>A name in ASCII, or an IP address without brackets.</summary>
        public string Host => _uri.IdnHost.Trim('[', ']');

        /// <summary>The TCP port.</summary>
        public int Port => _uri.Port;

        internal string Authority => _uri.HostNameType == UriHostNameType.IPv6 ? $"[{Host}]:{Port}" : $"{Host}:{Port}";

        internal string Path => _uri.PathAndQuery;

        /// <inheritdoc/>
        public override string ToString() => $"{_uri.Scheme}://{Authority}{(IsWebSocket ? Path : "")}";

        internal static Address Parse(string url) => TryParse(url, out Address address)
            ? address
            : throw new ArgumentException($"\"{url}\" is not an address such as tls://host:7000; the schemes are tcp, tls, ws and wss");

        internal static bool TryParse(string url, out Address address)
        {
            bool isValid = Uri.TryCreate(url, UriKind.Absolute, out Uri uri)
                && uri.Scheme is "tcp" or "tls" or "ws" or "wss"
                && uri.Port > 0
                && uri.HostNameType is UriHostNameType.Dns or UriHostNameType.IPv4 or UriHostNameType.IPv6;
            address = isValid ? new Address(uri) : null;
            return isValid;
        }
    }
}
