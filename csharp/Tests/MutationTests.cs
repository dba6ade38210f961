using System;
using System.Collections.Generic;
using System.Linq;
using Framewire.Layouts;

namespace Framewire.Tests
{
    /// <summary>Damaged input may only be read or cleanly refused, and must never cost much memory.</summary>
    public static class MutationTests
    {
        private const int MaxAllocation = 256 * 1024;

        public static void Bodies()
        {
            var random = new Random(5);
            IMessage[] samples = Enumerable.Range(0, 50).SelectMany(_ => new IMessage[]
            {
                Messages.Random<EveryKind.EveryKind>(random),
                new EveryPacked.Lists { ShortText = "é", Names = { "a", "b" }, Trees = { Messages.Random<EveryPacked.Tree>(random) } },
                new EveryPacked.Scalars(),
                new EveryPacked.Nothings(),
                new Awkward.@class.List().From(Hex.Read("0801 43 4801 4804 44")),
            }).ToArray();
            int refused = 0;
            for (int i = 0; i < 30000; i++)
            {
                IMessage sample = samples[i % samples.Length];
                var target = (IMessage)Activator.CreateInstance(sample.GetType());
                byte[] body = Mutate(sample.Encode(), random);
                Cheaply(body, () =>
                {
                    try
                    {
                        target.From(body);
                    }
                    catch (BodyException)
                    {
                        refused++;
                    }
                });
            }
            Check.That(refused > 3000 && refused < 29000, $"some but not all are refused: {refused}");
        }

        public static void LayoutFrames()
        {
            var random = new Random(6);
            foreach (string wire in Wires.Layouts)
            {
                FrameFormat format = Wires.Named(wire).Layout.ToClient;
                var protocol = new Protocol(new Layout(format, format), null);
                Rig writer = Rig.Connected(protocol);
                writer.Client.Send(0, Hex.Read("616263"));
                writer.Client.Send(0, Hex.Read(wire == "fixed" ? "64" : "64*300"));
                writer.Client.Flush();
                Check.Within(wire, () => Damage(() => Rig.Connected(protocol), writer.TakeWritten(), 500, random));
            }
        }

        public static void NativeFrames()
        {
            var random = new Random(7);
            Rig writer = Rig.Connected(Protocol.Native);
            writer.Client.Send(9, new byte[2000]);
            writer.Client.Flush();
            string frames = writer.TakeWritten() + " 010301 1801 110105 120100 100105 060401011802 0304080108 07 040409026e6f 1305 01 0361666b";
            Rig Start(bool isWelcomed)
            {
                var rig = new Rig(Game.GameSchema.Protocol);
                rig.Client.On<Game.Move>(_ => { });
                rig.Client.Connect("tls://a:1");
                rig.Client.Request(new Game.Login { Name = "" });
                rig.Client.Request(new Game.Login { Name = "" });
                rig.Open();
                rig.Feed(isWelcomed ? Rig.Welcome : "");
                return rig;
            }
            Damage(() => Start(true), frames.Replace("100105", "100104"), 10000, random);
            Damage(() => Start(false), Rig.Welcome + " 010301 1801", 5000, random);
        }

        private static void Damage(Func<Rig> start, string hex, int rounds, Random random)
        {
            for (int i = 0; i < rounds; i++)
            {
                Rig rig = start();
                byte[] bytes = Mutate(Hex.Read(hex), random);
                Cheaply(bytes, () =>
                {
                    rig.Feed(bytes, random.Next(bytes.Length + 1), () => rig.Client.Poll());
                    rig.Wait(1);
                    rig.Client.Poll();
                });
                // A stray exception would be reported as one of these.
                string detail = rig.Closed?.Detail ?? "";
                string[] strays = { "Index", "Offset", "Object reference", "Arithmetic", "Specified", "Parameter", "Non-negative" };
                Check.That(!strays.Any(detail.Contains), $"{Hex.Of(bytes)} is refused cleanly: {rig.Closed}");
                Check.That(rig.Closed?.Kind != CloseKind.ConnectionLost || bytes.Contains((byte)0x0b), $"{Hex.Of(bytes)} gives {rig.Closed}");
            }
        }

        private static void Cheaply(byte[] input, Action action)
        {
            long before = GC.GetAllocatedBytesForCurrentThread();
            Check.Within(Hex.Of(input.Take(400)), () =>
            {
                before = GC.GetAllocatedBytesForCurrentThread();
                action();
            });
            long allocated = GC.GetAllocatedBytesForCurrentThread() - before;
            Check.That(allocated < MaxAllocation, $"{Hex.Of(input.Take(400))} allocates little, not {allocated} bytes");
        }

        private static byte[] Mutate(byte[] original, Random random)
        {
            var bytes = new List<byte>(original);
            for (int edits = random.Next(1, 4); edits > 0 && bytes.Count > 0; edits--)
            {
                int at = random.Next(bytes.Count);
                switch (random.Next(5))
                {
                    case 0:
                        bytes[at] ^= (byte)(1 << random.Next(8));
                        break;
                    case 1:
                        bytes[at] = (byte)random.Next(256);
                        break;
                    case 2:
                        bytes.InsertRange(at, Enumerable.Repeat((byte)0xff, random.Next(1, 11)));
                        break;
                    case 3:
                        bytes.RemoveAt(at);
                        break;
                    default:
                        bytes.RemoveRange(at, bytes.Count - at);
                        break;
                }
            }
            return bytes.ToArray();
        }
    }
}
