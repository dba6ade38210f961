using System;
using System.Collections.Generic;
using Framewire.Bodies;

namespace Framewire.Sessions
{
    /// <summary>
    /// Who listens to each id. The arrays are never changed, only replaced, so listeners can come and go
    /// during a dispatch: one that is added hears the next message, and one that is removed hears no more.
    /// </summary>
    internal sealed class Listeners
    {
        private readonly Dictionary<Id, Listener[]> _byId = new Dictionary<Id, Listener[]>();
        private readonly Packing _packing;
        private readonly Action<Exception> _report;

        public Listeners(Packing packing, Action<Exception> report) => (_packing, _report) = (packing, report);

        public IDisposable Add(Id id, Action<Frame> action) => Add(new RawListener { Action = action }, id);

        public IDisposable Add<T>(Id id, Func<IMessage> create, bool reuse, Action<T> action) where T : class, IMessage =>
            Add(new TypedListener<T> { Action = action, Create = create, Reused = reuse ? create() : null }, id);

        /// <summary>Returns whether anyone listens.</summary>
        /// <exception cref="BodyException">The body is not the message that a listener expects.</exception>
        public bool Dispatch(ref Frame frame)
        {
            if (!_byId.TryGetValue(frame.Id, out Listener[] listeners))
            {
                return false;
            }
            foreach (Listener listener in listeners)
            {
                if (listener.Owner == null)
                {
                    continue;
                }
                // Each listener gets its own object, so that none sees what another has changed.
                IMessage message = listener.Reused ?? listener.Create?.Invoke();
                message?.Decode(frame.Body, _packing);
                try
                {
                    listener.Call(ref frame, message);
                }
                catch (Exception error)
                {
                    _report(error);
                }
            }
            return true;
        }

        private Listener Add(Listener listener, Id id)
        {
            (listener.Owner, listener.Id) = (this, id);
            _byId.TryGetValue(id, out Listener[] listeners);
            Array.Resize(ref listeners, (listeners?.Length ?? 0) + 1);
            listeners[listeners.Length - 1] = listener;
            _byId[id] = listeners;
            return listener;
        }

        private void Remove(Listener listener)
        {
            Listener[] rest = Array.FindAll(_byId[listener.Id], other => other != listener);
            _byId.Remove(listener.Id);
            if (rest.Length > 0)
            {
                _byId.Add(listener.Id, rest);
            }
        }

        private abstract class Listener : IDisposable
        {
            public Listeners Owner;
            public Id Id;
            public Func<IMessage> Create;
            public IMessage Reused;

            public abstract void Call(ref Frame frame, IMessage message);

            public void Dispose()
            {
                Owner?.Remove(this);
                Owner = null;
            }
        }

        private sealed class RawListener : Listener
        {
            public Action<Frame> Action;

            public override void Call(ref Frame frame, IMessage message) => Action(frame);
        }

        private sealed class TypedListener<T> : Listener where T : class, IMessage
        {
            public Action<T> Action;

            public override void Call(ref Frame frame, IMessage message) => Action((T)message);
        }
    }
}
