using System;
using System.Diagnostics;
using System.IO;
using System.Threading;
using System.Threading.Tasks;

namespace Framewire.Tests
{
    /// <summary>Another program, which ends with the test.</summary>
    internal sealed class Tool : IDisposable
    {
        private readonly Process _process;
        private readonly Task<string> _log;

        public Tool(string program, string arguments)
        {
            _process = Process.Start(new ProcessStartInfo(program, arguments)
            {
                UseShellExecute = false,
                RedirectStandardInput = true,
                RedirectStandardOutput = true,
                RedirectStandardError = true,
            });
            _log = Task.Factory.StartNew(_process.StandardError.ReadToEnd, TaskCreationOptions.LongRunning);
        }

        /// <summary>A program that cargo has built.</summary>
        public static string Built(string name) =>
            Path.GetFullPath(Path.Combine(Environment.GetEnvironmentVariable("CARGO_TARGET_DIR") ?? "target", "debug", name));

        public static Tool Framewire(string arguments) => new Tool(Built("framewire"), arguments);

        public static byte[] Filter(string program, string arguments, byte[] input)
        {
            using var tool = new Tool(program, arguments);
            Task writing = Task.Run(() =>
            {
                using Stream stdin = tool._process.StandardInput.BaseStream;
                stdin.Write(input, 0, input.Length);
            });
            var output = new MemoryStream();
            tool._process.StandardOutput.BaseStream.CopyTo(output);
            tool._process.WaitForExit();
            Check.That(tool._process.ExitCode == 0, $"{program} succeeds: {tool._log.Result}");
            writing.Wait();
            return output.ToArray();
        }

        /// <summary>Polls a client on the real clock.</summary>
        public static void Until(Client client, Func<bool> isDone, int seconds = 60)
        {
            var time = Stopwatch.StartNew();
            for (client.Poll(); !isDone(); client.Poll())
            {
                Check.That(time.Elapsed.TotalSeconds < seconds, $"it happens within {seconds} s; the client is {client.State}");
                Thread.Sleep(1);
            }
        }

        /// <summary>The address of a server's next listener.</summary>
        public string ReadUrl()
        {
            string line = _process.StandardOutput.ReadLine() ?? _log.Result;
            Check.Contains("listening on ", line);
            return line.Substring(line.LastIndexOf(' ') + 1);
        }

        public void Interrupt() => Filter("sh", $"-c \"kill -INT {_process.Id}\"", Array.Empty<byte>());

        public void Dispose()
        {
            if (!_process.HasExited)
            {
                _process.Kill();
                _process.WaitForExit();
            }
        }
    }
}
