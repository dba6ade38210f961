using System;
using System.IO;
using System.Net;
using System.Net.Sockets;
using System.Text;
using System.Threading.Tasks;

namespace Framewire.Tests
{
    /// <summary>Run with the argument <c>Browser</c>. It tests no C#, so once is enough.</summary>
    public static class Browser
    {
        public static void TheJslibTalksToTheServerInChromium()
        {
            using Tool native = ServerTests.Serve("native", "ws"), skynet = ServerTests.Serve("skynet", "ws");
            var pages = new TcpListener(IPAddress.Loopback, 0);
            pages.Start();
            var result = new TaskCompletionSource<string>();
            Task.Run(async () =>
            {
                while (true)
                {
                    TcpClient visitor = await pages.AcceptTcpClientAsync();
                    _ = Task.Factory.StartNew(() => Answer(visitor, result), TaskCreationOptions.LongRunning);
                }
            });
            using var chromium = new Tool(
                "chromium",
                "--headless --no-sandbox --disable-gpu --disable-background-networking --no-proxy-server --remote-debugging-port=0 "
                + $"--user-data-dir=csharp/generated/chromium http://{pages.LocalEndpoint}/?native={native.ReadUrl()}&skynet={skynet.ReadUrl()}");
            Check.That(result.Task.Wait(TimeSpan.FromSeconds(90)), "the page reports");
            pages.Stop();
            Check.Equal("passed", result.Task.Result);
        }

        private static void Answer(TcpClient visitor, TaskCompletionSource<string> result)
        {
            using NetworkStream stream = visitor.GetStream();
            var request = new StreamReader(stream);
            string path = request.ReadLine().Split(' ')[1];
            while (request.ReadLine() != "")
            {
            }
            if (path.StartsWith("/result?"))
            {
                result.SetResult(Uri.UnescapeDataString(path.Split('?')[1]));
            }
            (string type, string file) = path == "/Framewire.jslib"
                ? ("javascript", "unity/Plugins/WebGL/Framewire.jslib")
                : ("html", "csharp/Tests/browser.html");
            stream.Write(Encoding.UTF8.GetBytes($"HTTP/1.0 200 OK\r\nContent-Type: text/{type}\r\n\r\n{File.ReadAllText(file)}"));
            visitor.Client.Shutdown(SocketShutdown.Send);
        }
    }
}
