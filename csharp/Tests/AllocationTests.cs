using System;
using System.Threading;
using Game;

namespace Framewire.Tests
{
    public static class AllocationTests
    {
        internal static (string Wire, Protocol Protocol)[] Protocols => new[]
        {
            ("native", GameSchema.Protocol),
            ("sealed16", new Protocol(Sealed16Wire.Protocol.Layout, null, () => new Move())),
        };

        public static void SteadyTrafficAllocatesNothingOnTheGamesThread()
        {
            foreach ((string wire, Protocol protocol) in Protocols)
            {
                Check.Equal((wire, 0L), (wire, Measure(wire, protocol, "tcp", GC.GetAllocatedBytesForCurrentThread)));
            }
        }

        /// <summary>What <paramref name="allocated"/> gains while 10,000 messages are echoed, ten to a frame.</summary>
        internal static long Measure(string wire, Protocol protocol, string scheme, Func<long> allocated)
        {
            using Tool server = ServerTests.Serve(wire, scheme);
            using var client = new Client(protocol, Certificate.Pinned());
            var move = new Move { X = 1.5f, Y = -2, Running = true };
            uint heard = 0;
            client.On<Move>(echo => heard = echo.Tick, reuse: true);
            client.Connect(server.ReadUrl());
            void Exchange(int frames, int burst)
            {
                for (int frame = 0; frame < frames; frame++)
                {
                    for (int i = 0; i < burst; i++)
                    {
                        move.Tick++;
                        client.Send(move);
                    }
                    for (client.Poll(); heard != move.Tick && client.CanSend; client.Poll())
                    {
                        Thread.Yield();
                    }
                }
            }
            // Bursts first, which give the buffers their size.
            Exchange(5, 5000);
            Exchange(100, 10);
            GC.Collect();
            long before = allocated();
            Exchange(1000, 10);
            long gained = allocated() - before;
            Check.Equal(36000u, heard);

            GC.KeepAlive(new byte[1]);
            Check.That(allocated() - before > gained, "this runtime counts even a small allocation");
            return gained;
        }
    }
}
