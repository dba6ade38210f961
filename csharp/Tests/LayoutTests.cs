using System;
using System.Collections.Generic;
using Framewire.Layouts;
using Framewire.Transports;

namespace Framewire.Tests
{
    public static class LayoutTests
    {
        public static void ATransformAppliesFromTheNextFrameBothWays()
        {
            Rig rig = Rig.Connected(KeyedWire.Protocol);
            var heard = new List<string>();
            rig.Client.On(1, frame => rig.Client.SetTransform(new Counter(frame.Body[0])));
            rig.Client.On(2, frame => heard.Add(Hex.Of(frame.Body)));
            rig.Client.Send(2, Hex.Read("00"), new Extras { First = 9 });
            rig.Feed("0100 01 00 f0  0100 02 01 f5");
            rig.Client.Dispatch();
            rig.Client.Send(2, Hex.Read("01"));
            Check.Throws<SendException>("256 does not fit the id", () => rig.Client.Send(256, Hex.Read("01")));
            rig.Client.Send(2, Hex.Read("02"));
            rig.Client.Flush();
            Check.Equal(("05", "0100020900" + "01000201f1" + "01000202f2"), (string.Concat(heard), rig.TakeWritten()));

            rig.Feed("0100 02 01 f5");
            rig.Client.Poll();
            Check.Contains("violation: the connection's transform refused the payload: replayed", rig.Closed);
        }

        public static void HeartbeatsGoWithoutAPollAndTheirAnswersAreHidden()
        {
            Rig rig = Rig.Connected(KeyedWire.Protocol);
            rig.Client.Unhandled += frame => throw new Exception($"heard {frame.Id}");
            rig.Wait(999);
            Check.Equal("", rig.TakeWritten());
            rig.Wait(1);
            Check.Equal("0000fa00", rig.TakeWritten());
            rig.Wait(30);
            rig.Feed("0000fb00");
            rig.Client.Poll();
            Check.Equal(TimeSpan.FromMilliseconds(30), rig.Client.Rtt);
            rig.Wait(2999);
            rig.Client.Poll();
            Check.Equal(null, rig.Closed);
            rig.Wait(1);
            rig.Client.Poll();
            Check.Equal("timed out: nothing arrived within the idle_timeout of 3s", rig.Closed.ToString());
        }

        public static void ClosingStillGetsTheLastReplies()
        {
            Rig rig = Rig.Connected(SkynetWire.Protocol);
            rig.Client.Send(0, Hex.Read("aa"));
            rig.Client.Close();
            Check.Equal(("0001aa", true), (rig.TakeWritten(), rig.Link.IsFinished));
            rig.Feed("0001bb");
            rig.Set(ConnectionState.Ended);
            Check.Equal((1, "closed"), (rig.Client.Poll(), rig.Closed.ToString()));
        }

        public static void AnEndSaysWhetherItWasClean()
        {
            foreach ((ConnectionState end, string reason) in new[]
            {
                (ConnectionState.Ended, "violation: the stream ended 3 bytes into a frame"),
                (ConnectionState.Broken, "connection lost: the test cut it"),
            })
            {
                Rig rig = Rig.Connected(SkynetWire.Protocol);
                rig.Feed("0001bb 0002cc");
                rig.Set(end);
                Check.Equal((1, reason), (rig.Client.Poll(), rig.Closed.ToString()));
            }
        }

        public static void WhatALayoutCannotCarryIsRefusedWhole()
        {
            foreach ((Protocol protocol, Id id, string body, string error) in new (Protocol, Id, string, string)[]
            {
                (Len16Wire.Protocol, 0, "61*32768", "32768 bytes, past the limit of 32767"),
                (Len16Wire.Protocol, 1, "61", "no id field"),
                (LeafWire.Protocol, new Id(1, 1), "61", "no sub_id field"),
                (LeafWire.Protocol, -1, "61", "-1 does not fit the id field, which holds 0..=65535"),
                (TelepathyWire.Protocol, 0, "-", "needs at least 1"),
                (FixedWire.Protocol, 0, "61*11", "past the limit of 10"),
                (FixedWire.Protocol, 0, "612e", "padding"),
                (LinesWire.Protocol, 0, "610d", "padding"),
                (LinesWire.Protocol, 0, "610a61", "contains the delimiter"),
                (Protocol.Native, 1L << 32, "61", "does not fit the id field"),
            })
            {
                Rig rig = Rig.Connected(protocol);
                Check.Throws<SendException>(error, () => rig.Client.Send(id, Hex.Read(body)));
                rig.Client.Poll();
                Check.Equal(("", null), (rig.TakeWritten(), rig.Closed));
            }
            Rig.Connected(Len16Wire.Protocol).Client.Send(0, new byte[32767]);
        }

        private sealed class Counter : ITransform
        {
            private readonly byte _key;
            private ulong _sealed;
            private ulong _opened;

            public Counter(byte key) => _key = key;

            public void Seal(ByteBuffer payload, ref Extras extras)
            {
                extras.First = ++_sealed;
                payload.Bytes.AsSpan()[0] ^= _key;
            }

            public void Open(ByteBuffer payload, Extras extras) =>
                payload.Bytes.AsSpan()[0] ^= extras.First == ++_opened ? _key : throw new Exception("replayed");
        }
    }
}
