using System;
using System.Linq;
using System.Text;
using EveryPacked;
using Kinds = EveryKind.EveryKind;

namespace Framewire.Tests
{
    public static class BodyTests
    {
        public static void RandomProtobufAgreesWithProtocAndRust()
        {
            var random = new Random(1);
            var original = new Kinds { Children = Enumerable.Range(0, 300).Select(_ => Messages.Random<Kinds>(random)).ToList() };
            string text = Messages.Print(original);
            byte[] ours = original.Encode(), protocs = Protoc("encode", Encoding.UTF8.GetBytes(text));

            Check.That(Protoc("decode", ours).SequenceEqual(Protoc("decode", protocs)), "protoc reads ours as its own");
            foreach (byte[] body in new[] { ours, protocs, Rust("EveryKind", ours), Rust("EveryKind", protocs) })
            {
                Check.That(Messages.Print(new Kinds().From(body)) == text, "the message comes back");
            }
        }

        public static void RandomPackedBodiesAgreeWithRust()
        {
            var random = new Random(2);
            for (int i = 0; i < 30; i++)
            {
                Scalars scalars = Messages.Random<Scalars>(random);
                (scalars.Tiny, scalars.Medium, scalars.Letter) = ((sbyte)random.Next(), random.Next(-1 << 23, 1 << 23), (char)random.Next());
                scalars.Rank = Rank.High;
                Lists lists = Messages.Random<Lists>(random);
                lists.Numbers = lists.Numbers.ConvertAll(number => (int)(short)number);
                foreach (IMessage message in new IMessage[] { scalars, lists })
                {
                    byte[] body = message.Encode();
                    Check.Equal(Hex.Of(body), Hex.Of(Rust(message.GetType().Name, body)));
                    Check.Equal(Messages.Print(message), Messages.Print(((IMessage)Activator.CreateInstance(message.GetType())).From(body)));
                }
            }
        }

        public static void TextAndRawBodiesAreTheirField()
        {
            Check.Equal("68c3a9", Hex.Of(new EveryPacked.Chat { Text = "hé" }.Encode()));
            Check.Equal("hé", new EveryPacked.Chat().From(Hex.Read("68c3a9")).Text);
            Check.Throws<BodyException>("not valid utf-8", () => new EveryPacked.Chat().From(Hex.Read("c3")));
            Check.Equal("00ff", Hex.Of(new Blob().From(Hex.Read("00ff")).Encode()));
        }

        public static void AnOldClientSkipsNewFields()
        {
            var random = new Random(3);
            for (int i = 0; i < 100; i++)
            {
                Kinds newer = Messages.Random<Kinds>(random);
                newer.Last = i + 1;
                Check.Equal(i + 1, new Awkward.@class.Old().From(newer.Encode()).Last);
            }
            Check.Equal(1, new Tree().From(Hex.Read("01000000 00000000 eeee")).Branches.Count);
        }

        public static void AReusedMessageKeepsNothingOfTheLast()
        {
            var (random, reused) = (new Random(4), new Kinds());
            for (int i = 0; i < 100; i++)
            {
                Kinds next = Messages.Random<Kinds>(random);
                Check.Equal(Messages.Print(next), Messages.Print(reused.From(next.Encode())));
            }
        }

        public static void ListsArePackedOrNotAndMessagesMerge()
        {
            Kinds read = new Kinds().From(Hex.Read("b80101 ba01020203 b2020104 8a01020805 8a0103120161"));
            Check.Equal("1,2,3 4 5a", $"{string.Join(",", read.ManyInt32)} {read.UnpackedInt32.Single()} {read.OneMessage.Number}{read.OneMessage.Text}");
        }

        public static void Proto2HasDefaultsAndGroups()
        {
            var list = new Awkward.@class.List();
            Check.Equal((-5, "a \"quoted\" \\ né", 2, 1.5), (list.List_, list.Types_OrDefault, (int)list.ToString_OrDefault, list.IdOrDefault));
            byte[] body = Hex.Read("0801 43 4801 4804 44");
            Check.Equal("-1,2", string.Join(",", list.From(body).Extra.Class));
            Check.Equal(Hex.Of(body), Hex.Of(list.Encode()));
            Check.Equal(null, new Awkward.@class.Old().From(body).Last);
        }

        public static void NestingStopsAtTheSameDepthAsInRust()
        {
            Kinds Nested(int depth) => depth == 0 ? new Kinds() : new Kinds { Child = Nested(depth - 1) };
            byte[] deepest = Rust("EveryKind", Nested(100).Encode());
            new Kinds().From(deepest);
            byte[] deeper = new byte[] { 0xa2, 0x06, (byte)(deepest.Length | 0x80), (byte)(deepest.Length >> 7) }.Concat(deepest).ToArray();
            Check.Throws<BodyException>("more than 100 deep", () => new Kinds().From(deeper));
            Check.Throws<BodyException>("more than 100 deep", () => Nested(101).Encode());
            Check.Throws<BodyException>("more than 100 deep", () => new Awkward.@class.Old().From(Hex.Read("0b*100000")));

            byte[] Trees(int depth) => Hex.Read(string.Concat(Enumerable.Repeat("01000000", depth - 1)) + "00000000");
            Tree tree = new Tree().From(Trees(100));
            Check.Throws<BodyException>("more than 100 deep", () => new Tree().From(Trees(101)));
            Check.Throws<BodyException>("more than 100 deep", () => new Tree { Branches = { tree } }.Encode());
        }

        public static void PackedValuesMustFit()
        {
            new Scalars { Tiny = -128, Letter = 65535 }.Encode();
            Check.Throws<BodyException>("128 does not fit", () => new Scalars { Tiny = 128 }.Encode());
            Check.Throws<BodyException>("65536 does not fit", () => new Scalars { Letter = 65536 }.Encode());
            Check.Throws<BodyException>("-1 does not fit", () => new Scalars { Rank = (Rank)(-1) }.Encode());
            new Lists { ShortText = new string('a', 255) }.Encode();
            Check.Throws<BodyException>("1-byte prefix", () => new Lists { ShortText = new string('a', 256) }.Encode());
            Check.Throws<BodyException>("expected tag 9", () => new Lists().From(Hex.Read("08000000")));
            Check.Equal(1024, new Nothings().From(Hex.Read("00040000")).Items.Count);
            Check.Throws<BodyException>("the count is 1025", () => new Nothings().From(Hex.Read("01040000")));
            Check.Throws<BodyException>("take no bytes", () => new Nothings().From(Hex.Read("01040000 00")));
        }

        private static byte[] Rust(string message, byte[] body) => Tool.Filter(Tool.Built("examples/reencode"), message, body);

        private static byte[] Protoc(string verb, byte[] input) => Tool.Filter(
            "protoc", $"-Ispec/schemas -Icrates/framewire-codegen/proto --{verb}=every_kind.EveryKind every_kind.proto", input);
    }
}
