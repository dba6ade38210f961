using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;

namespace Framewire.Tests
{
    internal static class Check
    {
        public static void That(bool holds, string claim)
        {
            if (!holds)
            {
                throw new Exception($"not true: {claim}");
            }
        }

        public static void Equal<T>(T expected, T actual) =>
            That(EqualityComparer<T>.Default.Equals(expected, actual), $"expected {expected}, found {actual}");

        public static void Contains(string part, object whole) => That($"{whole}".Contains(part), $"\"{whole}\" contains \"{part}\"");

        public static T Throws<T>(string part, Action action) where T : Exception
        {
            try
            {
                action();
            }
            catch (T error)
            {
                Contains(part, error.Message);
                return error;
            }
            throw new Exception($"no {typeof(T).Name} with \"{part}\" was thrown");
        }

        public static T Failed<T>(Task task) where T : Exception
        {
            That(task.IsFaulted, $"the task has failed; it is {task.Status}");
            return (T)task.Exception.InnerException;
        }

        public static void Within(string context, Action action)
        {
            try
            {
                action();
            }
            catch (Exception error)
            {
                throw new Exception(context, error);
            }
        }
    }

    internal static class Hex
    {
        public static string Of(IEnumerable<byte> bytes) => BitConverter.ToString(bytes.ToArray()).Replace("-", "").ToLowerInvariant();

        /// <summary>Reads bytes as the transcripts write them.</summary>
        public static byte[] Read(string text) => text.Split(' ').SelectMany(Word).ToArray();

        private static IEnumerable<byte> Word(string word) => word.Split('*') switch
        {
            _ when word is "-" or "nothing" or "lost" => Array.Empty<byte>(),
            { Length: 2 } run => Enumerable.Repeat(Convert.ToByte(run[0], 16), int.Parse(run[1])),
            _ => Enumerable.Range(0, word.Length / 2).Select(i => Convert.ToByte(word.Substring(2 * i, 2), 16)),
        };
    }
}
