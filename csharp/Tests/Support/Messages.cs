using System;
using System.Collections;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Reflection;
using System.Text;
using System.Text.RegularExpressions;
using Framewire.Bodies;

namespace Framewire.Tests
{
    /// <summary>Fills and prints generated messages by reflection, so without any of the code under test.</summary>
    internal static class Messages
    {
        private static readonly string[] s_texts = { "", "a", "héllo 😀", "\0\n\"", new string('x', 120) };

        public static byte[] Encode(this IMessage message, Packing packing = null)
        {
            var output = new ByteBuffer();
            message.Encode(output, packing ?? new Packing());
            return output.Bytes.ToArray();
        }

        public static T From<T>(this T message, byte[] body, Packing packing = null) where T : IMessage
        {
            message.Decode(new ArraySegment<byte>(body), packing ?? new Packing());
            return message;
        }

        public static T Random<T>(Random random) => (T)Random(typeof(T), random, 0);

        /// <summary>Protobuf's text format, with maps in the order of their keys.</summary>
        public static string Print(object message)
        {
            var text = new StringBuilder();
            string chosen = message.GetType().GetField("ChoiceCase")?.GetValue(message).ToString();
            foreach (MemberInfo member in Members(message.GetType()).Where(member => !member.Name.StartsWith("Choice") || member.Name == chosen))
            {
                string name = Regex.Replace(member.Name, "(?<=.)[A-Z]", "_$0").ToLowerInvariant();
                IEnumerable<string> values = Get(member, message) switch
                {
                    null => Array.Empty<string>(),
                    IDictionary map => map.Keys.Cast<object>()
                        .Select(key => $"{{ key: {Value(key)} value: {Value(map[key])} }}").OrderBy(entry => entry, StringComparer.Ordinal),
                    IList list when !(list is byte[]) => list.Cast<object>().Select(Value),
                    object value => new[] { Value(value) },
                };
                text.Append(string.Concat(values.Select(value => $"{name}: {value} ")));
            }
            return text.ToString();
        }

        /// <summary>Every value in the order of the fields, as the vectors list them.</summary>
        public static IEnumerable<string> Leaves(object value) => value is IConvertible leaf
            ? new[] { leaf.ToString(CultureInfo.InvariantCulture) }
            : Members(value.GetType()).SelectMany(member => Leaves(Get(member, value)));

        private static string Value(object value) => value switch
        {
            string text => Value(Encoding.UTF8.GetBytes(text)),
            byte[] bytes => $"\"{string.Concat(bytes.Select(next => $"\\x{next:x2}"))}\"",
            bool flag => flag ? "true" : "false",
            Enum number => number.ToString("D"),
            float number => Value((double)number),
            double number => number.ToString("G17", CultureInfo.InvariantCulture),
            IConvertible number => number.ToString(CultureInfo.InvariantCulture),
            _ => $"{{ {Print(value)}}}",
        };

        private static IEnumerable<MemberInfo> Members(Type type) =>
            type.GetFields().Concat<MemberInfo>(type.GetProperties()).Where(member => member.Name != "ChoiceCase");

        private static object Get(MemberInfo member, object owner) =>
            member is FieldInfo field ? field.GetValue(owner) : ((PropertyInfo)member).GetValue(owner);

        private static object Random(Type type, Random random, int depth)
        {
            type = Nullable.GetUnderlyingType(type) ?? type;
            var bytes = new byte[8];
            random.NextBytes(bytes);
            long bits = random.Next(8) switch
            {
                0 => 0,
                1 => long.MinValue,
                2 => int.MinValue,
                _ => BitConverter.ToInt64(bytes, 0) >> random.Next(64),
            };
            return Type.GetTypeCode(type) switch
            {
                _ when type.IsEnum => Enum.ToObject(type, new[] { 0, 1, 200, -1, 77 }[random.Next(5)]),
                _ when type == typeof(byte[]) => bytes.Take(random.Next(9)).ToArray(),
                TypeCode.Boolean => bits % 2 != 0,
                TypeCode.Int32 => (int)bits,
                TypeCode.UInt32 => (uint)bits,
                TypeCode.Int64 => bits,
                TypeCode.UInt64 => (ulong)bits,
                TypeCode.Single => bits == long.MinValue ? float.NegativeInfinity : bits / 7f,
                TypeCode.Double => bits == long.MinValue ? double.PositiveInfinity : bits / 7d,
                TypeCode.String => s_texts[random.Next(s_texts.Length)],
                _ => Fill(Activator.CreateInstance(type), random, depth),
            };
        }

        private static object Fill(object target, Random random, int depth)
        {
            Type[] parts = target.GetType().GetGenericArguments();
            for (int count = parts.Length == 0 ? 0 : random.Next(4); count > 0; count--)
            {
                object item = Random(parts[^1], random, depth + 1);
                _ = target is IDictionary map ? map[Random(parts[0], random, depth)] = item : ((IList)target).Add(item);
            }
            foreach (MemberInfo member in Members(target.GetType()).Where(_ => parts.Length == 0 && depth < 3 && random.Next(3) == 0))
            {
                (member as FieldInfo)?.SetValue(target, Random(((FieldInfo)member).FieldType, random, depth + 1));
                (member as PropertyInfo)?.SetValue(target, Random(((PropertyInfo)member).PropertyType, random, depth + 1));
            }
            return target;
        }
    }
}
