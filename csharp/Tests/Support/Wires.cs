using System.Collections.Generic;
using System.IO;
using System.Linq;

namespace Framewire.Tests
{
    /// <summary>The layouts for which the suite generates code, by what <c>--wire</c> takes.</summary>
    internal static class Wires
    {
        public static IEnumerable<string> Presets => Directory.GetFiles("spec/vectors").Select(Path.GetFileNameWithoutExtension);

        public static IEnumerable<string> Layouts => Presets.Concat(Directory.GetFiles("csharp/Tests/layouts"));

        public static Protocol Named(string wire)
        {
            string name = Path.GetFileNameWithoutExtension(wire).Replace("-", "") + "Wire";
            System.Type generated = typeof(Wires).Assembly.GetType(name, throwOnError: true, ignoreCase: true);
            return (Protocol)generated.GetProperty("Protocol").GetValue(null);
        }
    }
}
