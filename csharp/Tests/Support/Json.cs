using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text.RegularExpressions;

namespace Framewire.Tests
{
    /// <summary>Enough JSON for the vectors, as .NET Standard has no parser. Numbers stay text.</summary>
    internal sealed class Json
    {
        public string Text;
        public readonly List<Json> Items = new List<Json>();
        private string _key;

        public Json this[string key] => Items.Find(item => item._key == key);

        public static Json Load(string path)
        {
            MatchCollection tokens = Regex.Matches(File.ReadAllText(path), @"""(\\.|[^""\\])*""|[\[\]{}]|[^\s,:\[\]{}]+");
            return Read(new Queue<string>(tokens.Select(token => token.Value)));
        }

        private static Json Read(Queue<string> tokens)
        {
            string first = tokens.Dequeue();
            if (first != "{" && first != "[")
            {
                return new Json { Text = first[0] == '"' ? Regex.Unescape(first[1..^1]) : first };
            }
            var json = new Json();
            while (tokens.Peek() != "}" && tokens.Peek() != "]")
            {
                string key = first == "{" ? Read(tokens).Text : null;
                json.Items.Add(Read(tokens));
                json.Items[^1]._key = key;
            }
            tokens.Dequeue();
            return json;
        }
    }
}
