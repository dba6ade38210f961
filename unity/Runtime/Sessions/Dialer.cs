using System;
using Framewire.Transports;

namespace Framewire.Sessions
{
    /// <summary>Decides where and when to connect, and by what means on this platform.</summary>
    internal sealed class Dialer
    {
        private const long FirstDelay = 100 * Time.Millisecond;
        private const long LongestDelay = 5 * Time.Second;

        private readonly Address _original;
        private readonly ClientOptions _options;
        private readonly Action _wake;
        private readonly Random _jitter = new Random(Guid.NewGuid().GetHashCode());
        private Address _named;
        private bool _triesNamed;
        private long _delay;

        public Dialer(Address address, ClientOptions options, Action wake) =>
            (Address, _original, _options, _wake) = (address, address, options, wake);

        /// <summary>The address of the last attempt.</summary>
        public Address Address { get; private set; }

        public long NextAttempt { get; private set; } = long.MinValue;

#if UNITY_WEBGL && !UNITY_EDITOR
        public static bool HasThreads => false;

        private IConnection Open() => new BrowserConnection(Address, _options);
#else
        public static bool HasThreads => true;

        private IConnection Open() => new SocketConnection(Address, _options, _wake);
#endif

        /// <summary>
        /// An address that the server named takes turns with the first one, in case it cannot be
        /// reached from here. The first one can always redirect.
        /// </summary>
        public IConnection Dial()
        {
            Address = _triesNamed ? _named : _original;
            _triesNamed = _named != null && !_triesNamed;
            return _options.Dial == null ? Open() : _options.Dial(Address, _wake);
        }

        /// <summary>Resumes at <paramref name="url"/> from now on, unless that cannot work or would give up encryption.</summary>
        public void Follow(string url)
        {
            if (Address.TryParse(url, out Address named)
                && (named.IsEncrypted || !Address.IsEncrypted)
                && (named.IsWebSocket || HasThreads))
            {
                (_named, _triesNamed) = (named, true);
            }
        }

        public void Succeeded()
        {
            _triesNamed |= Address == _named;
            _delay = 0;
        }

        public void Failed(long now)
        {
            NextAttempt = now + (long)(_delay * (0.5 + _jitter.NextDouble() / 2));
            _delay = Math.Clamp(2 * _delay, FirstDelay, LongestDelay);
        }

        public void Hurry() => (NextAttempt, _delay) = (long.MinValue, 0);
    }
}
