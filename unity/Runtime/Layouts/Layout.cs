using System;
using System.Linq;

namespace Framewire.Layouts
{
    /// <summary>A layout as data. <c>framewire gen --csharp</c> writes it from a layout file that it has checked.</summary>
    public sealed class Layout
    {
        /// <summary>A layout with these frames, and with a heartbeat unless that is null.</summary>
        public Layout(FrameFormat toServer, FrameFormat toClient, Heartbeat heartbeat = null) =>
            (ToServer, ToClient, Heartbeat) = (toServer, toClient, heartbeat);

        /// <summary>The frames that a client sends.</summary>
        public FrameFormat ToServer { get; }

        /// <summary>The frames that a client receives.</summary>
        public FrameFormat ToClient { get; }

        internal Heartbeat Heartbeat { get; }
    }

    /// <summary>An empty message that the client sends by itself, three times in each idle time-out.</summary>
    public sealed class Heartbeat
    {
        internal readonly Id Id;
        internal readonly Id Reply;
        internal readonly TimeSpan IdleTimeout;

        /// <summary>The server answers <paramref name="id"/> with <paramref name="reply"/>.</summary>
        public Heartbeat(Id id, Id reply, TimeSpan idleTimeout) => (Id, Reply, IdleTimeout) = (id, reply, idleTimeout);
    }

    /// <summary>The frames of one direction.</summary>
    public sealed class FrameFormat
    {
        internal readonly Field[] Header;
        internal readonly Field[] Inner;
        internal readonly Field[] Trailer;
        internal readonly Framing Framing;
        internal readonly Step[] Steps;
        internal readonly int MaxFrame;
        internal readonly int TrailerSize;
        internal readonly bool HasId;
        internal readonly bool HasSubId;
        internal readonly bool HasCompressedFlag;

        /// <summary>A checksum that covers the header too, and so is not a step of the payload.</summary>
        internal readonly Checksum FrameChecksum;

        /// <summary>The arguments are the parts of a layout file that apply to the direction.</summary>
        public FrameFormat(
            Field[] header, Field[] inner, Field[] trailer, Framing framing, Step[] steps, int maxFrame = int.MaxValue)
        {
            (Header, Inner, Trailer, Framing, MaxFrame) = (header, inner, trailer, framing, maxFrame);
            FrameChecksum = steps.OfType<Checksum>().FirstOrDefault(checksum => checksum.CoversFrame);
            Steps = steps.Where(step => step != FrameChecksum).ToArray();
            TrailerSize = trailer.Sum(field => field.Width);
            Role[] roles = header.Concat(inner).Concat(trailer).Select(field => field.Role).ToArray();
            HasId = Array.Exists(roles, role => role == Role.Id);
            HasSubId = Array.Exists(roles, role => role == Role.SubId);
            HasCompressedFlag = Array.Exists(roles, role => role == Role.Compressed);
        }

        /// <summary>The longest payload that can hold a body of <paramref name="maxMessage"/> bytes.</summary>
        internal int MaxPayload(int maxMessage) => maxMessage + Inner.Sum(field => field.MaxWidth);
    }
}
