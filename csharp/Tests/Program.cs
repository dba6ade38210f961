using System;
using System.Diagnostics;
using System.Linq;
using System.Reflection;

namespace Framewire.Tests
{
    /// <summary>
    /// Runs the public methods of the classes named *Tests, or those whose Class.Method starts with an
    /// argument. Run it from the repository's root, after .ci/suites/csharp has generated the code.
    /// </summary>
    internal static class Program
    {
        private static int Main(string[] filters)
        {
            MethodInfo[] tests = typeof(Program).Assembly.GetExportedTypes()
                .Where(type => type.Namespace == typeof(Program).Namespace)
                .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static | BindingFlags.DeclaredOnly))
                .Where(test => filters.Length == 0 ? Name(test).Contains("Tests.") : filters.Any(Name(test).StartsWith))
                .ToArray();
            int failed = tests.Count(test => !Passes(test));
            Console.WriteLine($"{tests.Length - failed} passed, {failed} failed");
            return tests.Length > 0 && failed == 0 ? 0 : 1;
        }

        private static string Name(MethodInfo test) => $"{test.DeclaringType.Name}.{test.Name}";

        private static bool Passes(MethodInfo test)
        {
            var time = Stopwatch.StartNew();
            try
            {
                test.Invoke(null, null);
                Console.WriteLine($"ok    {Name(test)} ({time.ElapsedMilliseconds} ms)");
                return true;
            }
            catch (TargetInvocationException error)
            {
                Console.WriteLine($"FAIL  {Name(test)}: {error.InnerException}");
                return false;
            }
        }
    }
}
