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
                using Tool server = ServerTests.Serve(wire, "tcp");
                using var client = new Client(protocol);
                var move = new Move { X = 1.5f, Y = -2, Running = true };
                uint heard = 0;
                client.On<Move>(echo => heard = echo.Tick, reuse: true);
                client.Connect(server.ReadUrl());
                void Exchange(int rounds, int burst)
                {
                    for (int round = 0; round < rounds; round++)
                    {
                        for (int i = 0; i < burst; i++)
                        {
                            move.Tick++;
                            client.Send(move);
                        }
                        while (client.Poll() >= 0 && heard != move.Tick && client.CanSend)
                        {
                            Thread.Yield();
                        }
                    }
                }
                // A burst first, which gives the buffers their size.
                Exchange(5, 5000);
                long before = GC.GetAllocatedBytesForCurrentThread();
                Exchange(1000, 10);
                long allocated = GC.GetAllocatedBytesForCurrentThread() - before;
                Check.Equal((wire, 35000u, 0L), (wire, heard, allocated));

                GC.KeepAlive(new byte[100_000]);
                Check.That(GC.GetAllocatedBytesForCurrentThread() - before >= 100_000, "this runtime counts allocations");
            }
        }
    }
}
