using System;
using System.Collections.Generic;
using Framewire.Bodies;
using Framewire.Layouts;

namespace Framewire
{
    /// <summary>A type that travels under a fixed id. Generate it from a schema, or implement it by hand.</summary>
    public interface IMessage
    {
        /// <summary>The id that it travels under.</summary>
        Id Id { get; }

        /// <summary>Appends the body. Only packed bodies need <paramref name="packing"/>.</summary>
        /// <exception cref="BodyException">A value cannot be encoded.</exception>
        void Encode(ByteBuffer output, Packing packing);

        /// <summary>Replaces every field with those of a whole body.</summary>
        /// <exception cref="BodyException">The body is not valid.</exception>
        void Decode(ArraySegment<byte> body, Packing packing);
    }

    /// <summary>A message that is answered by a <typeparamref name="TResponse"/>.</summary>
    public interface IRequest<TResponse> : IMessage where TResponse : class, IMessage
    {
    }

    /// <summary>A wire, and the messages that a client can receive on it. <c>framewire gen --csharp</c> writes one.</summary>
    public sealed class Protocol
    {
        private readonly Dictionary<Type, (Id, Func<IMessage>)> _types = new Dictionary<Type, (Id, Func<IMessage>)>();

        /// <param name="layout">The layout, or null for the native wire.</param>
        /// <param name="packing">How packed bodies are laid out, or null for the default.</param>
        /// <param name="incoming">A constructor for each message that the server may send.</param>
        public Protocol(Layout layout, Packing packing, params Func<IMessage>[] incoming)
        {
            Layout = layout;
            Packing = packing ?? new Packing();
            foreach (Func<IMessage> create in incoming)
            {
                IMessage sample = create();
                _types.Add(sample.GetType(), (sample.Id, create));
            }
        }

        /// <summary>The native wire with no typed messages, for teams with their own serializer.</summary>
        public static Protocol Native { get; } = new Protocol(null, null);

        /// <summary>The layout, or null on the native wire.</summary>
        public Layout Layout { get; }

        /// <summary>How packed bodies are laid out.</summary>
        public Packing Packing { get; }

        internal (Id Id, Func<IMessage> Create) Find(Type type) =>
            _types.TryGetValue(type, out (Id, Func<IMessage>) found)
                ? found
                : throw new ArgumentException($"{type} is not among the messages that this protocol sends to clients");
    }
}
