using System;
using System.Text;

namespace Framewire.Tests
{
    /// <summary>A self-signed certificate, made once for each run.</summary>
    internal static class Certificate
    {
        private const string Cert = "csharp/generated/cert.pem", Key = "csharp/generated/key.pem";

        static Certificate()
        {
            OpenSsl($"req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost -addext subjectAltName=DNS:localhost -keyout {Key} -out {Cert}");
            Fingerprint = OpenSsl($"x509 -in {Cert} -noout -fingerprint -sha256");
        }

        public static string Fingerprint { get; }

        public static string Arguments => $"--cert {Cert} --key {Key}";

        /// <summary>With patience for a debug server on a busy machine. The time-outs have tests of their own.</summary>
        public static ClientOptions Pinned() => new ClientOptions
        {
            PinnedCertificates = { Fingerprint },
            ConnectTimeout = TimeSpan.FromSeconds(30),
            CloseTimeout = TimeSpan.FromSeconds(30),
        };

        private static string OpenSsl(string arguments) => Encoding.ASCII.GetString(Tool.Filter("openssl", arguments, Array.Empty<byte>()));
    }
}
