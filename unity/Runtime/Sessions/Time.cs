using System;
using System.Diagnostics;

namespace Framewire.Sessions
{
    /// <summary>Moments and spans are microseconds on a monotonic clock.</summary>
    internal static class Time
    {
        public const long Millisecond = 1000;
        public const long Second = 1000 * Millisecond;
        public const long Never = long.MaxValue;

        private const long TicksPerMicrosecond = TimeSpan.TicksPerMillisecond / Millisecond;
        private static readonly double s_stopwatchTick = (double)Second / Stopwatch.Frequency;

        public static long Now(ClientOptions options) =>
            options.Clock == null ? (long)(Stopwatch.GetTimestamp() * s_stopwatchTick) : Of(options.Clock());

        /// <summary>Even the longest span can be added to a moment, as it is a tenth of <see cref="Never"/>.</summary>
        public static long Of(TimeSpan span) =>
            (span == System.Threading.Timeout.InfiniteTimeSpan ? TimeSpan.MaxValue : span).Ticks / TicksPerMicrosecond;

        public static TimeSpan ToSpan(long time) => new TimeSpan(time * TicksPerMicrosecond);

        public static string Show(long span) => span % Second == 0 ? $"{span / Second}s" : $"{span / Millisecond}ms";
    }
}
