using System;
using System.Collections.Generic;
using System.Linq;
using Framewire.Layouts;

namespace Framewire.Tests
{
    public static class VectorTests
    {
        public static void EveryFrameDecodesAtEverySplit() => ForEach("frames", (wire, to, vector) =>
        {
            byte[] twice = Hex.Read(vector["wire"].Text + vector["wire"].Text);
            string expected = $"{IdOf(vector)} {vector["body"].Text}";
            for (int split = -1; split < twice.Length; split++)
            {
                Rig rig = BothWays(wire, to);
                var heard = new List<string>();
                rig.Client.Unhandled += frame => heard.Add($"{frame.Id} {Hex.Of(frame.Body)}");
                rig.Feed(twice, split, () => rig.Client.Poll());
                Check.Equal($"{expected},{expected}", string.Join(",", heard));
            }
        });

        public static void EveryFrameEncodes() => ForEach("frames", (wire, to, vector) =>
        {
            Rig rig = BothWays(wire, to);
            rig.Client.Send(IdOf(vector), Hex.Read(vector["body"].Text));
            rig.Client.Flush();
            string written = rig.TakeWritten(), heard = null;
            Check.That(vector["decode_only"] != null || written == vector["wire"].Text, $"{written} is the vector");
            rig.Client.On(IdOf(vector), frame => heard = Hex.Of(frame.Body));
            rig.Feed(written);
            rig.Client.Poll();
            Check.Equal(vector["body"].Text, heard);
        });

        public static void EveryInvalidFrameIsRefusedAtEverySplit() => ForEach("invalid", (wire, to, vector) =>
        {
            byte[] bytes = Hex.Read(vector["wire"].Text);
            for (int split = -1; split < bytes.Length; split++)
            {
                Rig rig = BothWays(wire, to);
                int heard = 0;
                rig.Feed(bytes, split, () => heard += rig.Client.Poll());
                Check.Equal((0, CloseKind.Violation), (heard, rig.Closed?.Kind));
            }
        });

        public static void EveryValueIsItsBody() => ForEach("frames", (wire, to, vector) =>
        {
            IEnumerable<string> Leaves(Json json) => json.Text == null ? json.Items.SelectMany(Leaves) : new[] { json.Text };
            if (vector["value"] != null)
            {
                IMessage message = MessageOf(wire, to, IdOf(vector)).From(Hex.Read(vector["body"].Text), Wires.Named(wire).Packing);
                Check.Equal(string.Join("|", Leaves(vector["value"])), string.Join("|", Messages.Leaves(message)));
                Check.Equal(vector["body"].Text, Hex.Of(message.Encode(Wires.Named(wire).Packing)));
            }
        });

        private static IMessage MessageOf(string wire, string to, Id id) => (wire, to, id.Main) switch
        {
            ("id32-len32", _, _) => new Id32Len32.Player(),
            ("sealed16", _, _) => new Sealed16.Person(),
            ("len32-main-sub", "server", _) => new Len32MainSub.Login(),
            ("len32-main-sub", "client", _) => new Len32MainSub.LoggedIn(),
            ("len32be-id32", "server", 0x100) => new Len32beId32.EnterGame(),
            ("len32be-id32", "client", 0x100) => new Len32beId32.EnteredGame(),
            ("len32be-id32", "server", 0x10000001) => new Len32beId32.Probe(),
            ("len32be-id32", "client", 0x10000001) => new Len32beId32.ProbeReply(),
            ("len32be-id32", "server", 0x10000002) => new Len32beId32.Nudge(),
            _ => throw new Exception("no schema has this vector's message"),
        };

        /// <summary>A client that both sends and receives the frames of one direction.</summary>
        private static Rig BothWays(string wire, string to)
        {
            Layout layout = Wires.Named(wire).Layout;
            FrameFormat format = to == "server" ? layout.ToServer : layout.ToClient;
            return Rig.Connected(new Protocol(new Layout(format, format), null));
        }

        private static Id IdOf(Json vector) => vector["id"] switch
        {
            null => default,
            { Text: null } pair => new Id(long.Parse(pair.Items[0].Text), long.Parse(pair.Items[1].Text)),
            Json single => long.Parse(single.Text),
        };

        private static void ForEach(string list, Action<string, string, Json> check)
        {
            int count = 0;
            foreach (string wire in Wires.Presets)
            {
                foreach (Json vector in Json.Load($"spec/vectors/{wire}.json")[list].Items)
                {
                    foreach (string to in new[] { "server", "client" }.Where(to => vector["to"].Text == to || vector["to"].Text == "either"))
                    {
                        Check.Within($"{wire}, to the {to}: {vector["note"].Text}", () => check(wire, to, vector));
                        count++;
                    }
                }
            }
            Check.That(count > 10, "the vectors were found");
        }
    }
}
