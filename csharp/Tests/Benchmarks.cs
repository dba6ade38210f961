using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Reflection;
using Game;

namespace Framewire.Tests
{
    /// <summary>Run with the argument <c>Benchmarks</c>. They print figures, and judge none.</summary>
    public static class Benchmarks
    {
        public static void PollOfAThousandMessages()
        {
            foreach ((string wire, Protocol protocol) in AllocationTests.Protocols)
            {
                Rig writer = Rig.Connected(protocol);
                for (uint tick = 0; tick < 1000; tick++)
                {
                    writer.Client.Send(new Move { X = 1.5f, Y = -2, Tick = tick, Running = true });
                }
                writer.Client.Flush();
                byte[] frames = writer.Link.Writes.Single();
                Console.WriteLine($"      {wire}: {Median(protocol, frames, reuse: true):F0} us reusing one object, {Median(protocol, frames, reuse: false):F0} us with new ones");
            }
        }

        public static void AllocationOnEveryThread()
        {
            MethodInfo method = typeof(GC).GetMethod("GetTotalAllocatedBytes");
            if (method == null)
            {
                Console.WriteLine("      this runtime counts allocations only for one thread");
                return;
            }
            var total = (Func<bool, long>)method.CreateDelegate(typeof(Func<bool, long>));
            foreach (string scheme in new[] { "tcp", "tls", "ws" })
            {
                long bytes = AllocationTests.Measure("native", GameSchema.Protocol, scheme, () => total(true));
                Console.WriteLine($"      {scheme}: {bytes} bytes in 1,000 frames of 10 messages each way");
            }
        }

        /// <summary>On the real clock, and counting the work of taking the bytes in.</summary>
        private static double Median(Protocol protocol, byte[] frames, bool reuse)
        {
            var rig = new Rig(protocol, new ClientOptions { PollTime = TimeSpan.FromSeconds(1) });
            rig.Client.Options.Clock = null;
            using Client client = rig.Connect(protocol).Client;
            client.On<Move>(_ => { }, reuse);
            var times = new List<double>();
            for (int round = 0; round < 1000; round++)
            {
                rig.Link.Arrive(frames);
                var time = Stopwatch.StartNew();
                int count = client.Poll();
                times.Add(time.Elapsed.TotalMilliseconds * 1000);
                Check.Equal(1000, count);
            }
            return times.OrderBy(time => time).ElementAt(times.Count / 2);
        }
    }
}
