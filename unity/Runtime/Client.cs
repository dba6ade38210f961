using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;
using Framewire.Layouts;
using Framewire.Sessions;
using Framewire.Transports;

namespace Framewire
{
    /// <summary>
    /// A connection to a framewire server. Use it from one thread, and call <see cref="Poll"/> every frame:
    /// listeners, events and the code after an <c>await</c> run there.
    /// </summary>
    public sealed class Client : IDisposable
    {
        /// <summary>For how long requests cannot time out while their answers may be among undispatched messages.</summary>
        private const long CatchUpTime = Time.Second;

        private readonly Protocol _protocol;
        private readonly Listeners _listeners;
        private readonly ByteBuffer _body = new ByteBuffer();
        private readonly List<Exception> _failures = new List<Exception>();
        private ClientOptions _options;
        private Session _session;

        /// <summary>The last session, whose connection may still be saying goodbye.</summary>
        private Session _ended;
        private Requests _requests;
        private Action<CloseReason> _connected;
        private Frame _frame;
        private long _behindSince = Time.Never;
        private bool _isDispatching;

        /// <summary>A client that is not yet connected.</summary>
        public Client(Protocol protocol, ClientOptions options = null)
        {
            _protocol = protocol ?? throw new ArgumentNullException(nameof(protocol));
            _listeners = new Listeners(protocol.Packing, Report);
            Options = options ?? new ClientOptions();
        }

        /// <summary>The session has connected, been cut, resumed or closed.</summary>
        public event Action<ClientState> StateChanged;

        /// <summary>A message has no listener. Otherwise it is skipped, as one from a newer server should be.</summary>
        public event Action<Frame> Unhandled;

        /// <summary>A listener threw. If nobody hears this, the poll throws instead, once it has served the others.</summary>
        public event Action<Exception> ListenerFailed;

        /// <summary>The settings for the next connect.</summary>
        public ClientOptions Options { get; }

        /// <summary>How the session stood at the last poll.</summary>
        public ClientState State { get; private set; }

        /// <summary>Whether messages are accepted: from the start of a connect until a close, also while reconnecting.</summary>
        public bool CanSend { get; private set; }

        /// <summary>The latest round-trip time, on the native wire or a layout with a heartbeat.</summary>
        public TimeSpan? Rtt => _session?.Rtt;

        /// <summary>Bytes that are unsent or unacknowledged.</summary>
        public int Backlog => _session?.Backlog ?? 0;

        /// <summary>The extra fields of the message that is being dispatched.</summary>
        public Extras ReceivedExtras => _frame.Extras;

        /// <summary>Opens a new session at a <c>tcp://</c>, <c>tls://</c>, <c>ws://</c> or <c>wss://</c> address.</summary>
        /// <returns>A task that may fail with a <see cref="ConnectException"/>.</returns>
        public Task ConnectAsync(string url)
        {
            var source = new TaskCompletionSource<bool>();
            Connect(url, failure => _ = failure == null ? source.TrySetResult(true) : source.TrySetException(new ConnectException(failure)));
            return source.Task;
        }

        /// <summary>Opens a new session. <paramref name="done"/> gets null, or the reason why it failed.</summary>
        public void Connect(string url, Action<CloseReason> done = null)
        {
            if (_session != null)
            {
                throw new InvalidOperationException($"the client is {State.Status}; close it and wait for Closed first");
            }
            var address = Address.Parse(url);
            _options = Options.CheckedCopy();
            _session = new Session(_protocol, address, _options);
            _requests = new Requests(matchesInOrder: _protocol.Layout != null);
            (_connected, State, CanSend) = (done, new ClientState(Status.Connecting), true);
        }

        /// <summary>Calls <paramref name="listener"/> with each <typeparamref name="T"/>, until the result is disposed.</summary>
        /// <param name="listener">What to call.</param>
        /// <param name="reuse">Fills the same object each time instead of allocating one. The listener must not keep it.</param>
        public IDisposable On<T>(Action<T> listener, bool reuse = false) where T : class, IMessage
        {
            (Id id, Func<IMessage> create) = _protocol.Find(typeof(T));
            return _listeners.Add(id, create, reuse, listener ?? throw new ArgumentNullException(nameof(listener)));
        }

        /// <summary>Calls <paramref name="listener"/> with the bytes of each message with this id, until the result is disposed.</summary>
        public IDisposable On(Id id, Action<Frame> listener) =>
            _listeners.Add(id, listener ?? throw new ArgumentNullException(nameof(listener)));

        /// <summary>Queues a message for the next flush. It is encoded at once, so the object can be used again.</summary>
        /// <exception cref="SendException">It was not queued.</exception>
        public void Send(IMessage message, Extras extras = default) => Queue(Kind.Message, Encode(message), 0, extras);

        /// <summary>Queues a body that the application has encoded.</summary>
        /// <exception cref="SendException">It was not queued.</exception>
        public void Send(Id id, ReadOnlySpan<byte> body, Extras extras = default) => Queue(Kind.Message, Copy(id, body), 0, extras);

        /// <summary>Queues a message in place of an unwritten one with the same id and key. On a layout, it is an ordinary send.</summary>
        /// <exception cref="SendException">It was not queued.</exception>
        public void SendLatest(IMessage message, ulong key = 0) => Queue(Kind.Latest, Encode(message), key);

        /// <summary>Like <see cref="SendLatest(IMessage, ulong)"/>, for a body that the application has encoded.</summary>
        public void SendLatest(Id id, ReadOnlySpan<byte> body, ulong key = 0) => Queue(Kind.Latest, Copy(id, body), key);

        /// <summary>Sends a request. The task gives its response, or fails with a <see cref="RequestException"/>.</summary>
        /// <exception cref="SendException">It was not queued.</exception>
        public Task<TResponse> Request<TResponse>(IRequest<TResponse> request, TimeSpan? timeout = null, Extras extras = default)
            where TResponse : class, IMessage
        {
            (Id reply, Func<IMessage> create) = _protocol.Find(typeof(TResponse));
            return Ask(Encode(request), reply, timeout, extras, frame =>
            {
                if (frame.Id != reply)
                {
                    throw new BodyException($"it answers a request whose response has id {reply}");
                }
                IMessage response = create();
                response.Decode(frame.Body, _protocol.Packing);
                return (TResponse)response;
            });
        }

        /// <summary>Sends a request that the application has encoded, and gives the response's body.</summary>
        /// <param name="id">The request's id.</param>
        /// <param name="body">The request's body.</param>
        /// <param name="reply">On a layout, the id of the response, if it is not the request's.</param>
        /// <param name="timeout">In place of <see cref="ClientOptions.RequestTimeout"/>.</param>
        /// <param name="extras">A layout's extra fields.</param>
        public Task<byte[]> Request(Id id, ReadOnlySpan<byte> body, Id? reply = null, TimeSpan? timeout = null, Extras extras = default) =>
            Ask(Copy(id, body), reply ?? id, timeout, extras, frame => frame.Body.ToArray());

        /// <summary>Applies <paramref name="transform"/> to what this session sends and dispatches from now on.</summary>
        public void SetTransform(ITransform transform)
        {
            Layout layout = _protocol.Layout;
            if (layout == null || !layout.ToServer.Steps.Concat(layout.ToClient.Steps).Any(step => step is Custom))
            {
                throw new InvalidOperationException("a transform needs a layout with { kind = \"custom\" } among its transforms");
            }
            (_session ?? throw new InvalidOperationException("a transform belongs to a session; connect first")).SetTransform(transform);
        }

        /// <summary>Dispatches what has arrived, then flushes. Returns how many messages it dispatched.</summary>
        public int Poll()
        {
            try
            {
                return Dispatch();
            }
            finally
            {
                Flush();
            }
        }

        /// <summary>The first half of a poll: runs callbacks, within the budget of messages and time.</summary>
        public int Dispatch()
        {
            if (_isDispatching)
            {
                throw new InvalidOperationException("a listener must not poll");
            }
            _isDispatching = true;
            try
            {
                int count = _session == null ? 0 : DispatchWithinBudget(_session);
                return _failures.Count == 0 ? count : throw new AggregateException("a listener threw", _failures);
            }
            finally
            {
                _isDispatching = false;
                _failures.Clear();
            }
        }

        /// <summary>The second half of a poll: hands everything that is queued to the connection, as one write.</summary>
        public void Flush()
        {
            _session?.Flush();
            _ended?.Pump();
        }

        /// <summary>Checks the connection now, or retries now. Call it when the app returns from the background.</summary>
        public void Probe() => _session?.Probe();

        /// <summary>Ends the session after what is queued. Go on polling until the state is <see cref="Status.Closed"/>.</summary>
        public void Close()
        {
            CanSend = false;
            _session?.Close();
        }

        /// <summary>
        /// Ends the session now and releases its threads, waiting at most 100 ms for the last write.
        /// Pending tasks fail, and no event is raised. The client can connect again.
        /// </summary>
        public void Dispose()
        {
            _ended?.Abort();
            if (_session != null)
            {
                _session.Abort();
                Change(new ClientState(Status.Closed, new CloseReason(CloseKind.Closed, "the client was disposed")), null);
            }
        }

        private int DispatchWithinBudget(Session session)
        {
            session.Pump();
            ClientOptions options = _options;
            long now = Time.Now(options), stop = now + Time.Of(options.PollTime);
            int count = 0;
            _behindSince = Math.Min(_behindSince, now);
            do
            {
                if (session.Next(ref _frame, out ClientState? change, now))
                {
                    count++;
                    Deliver(session);
                }
                else if (change.HasValue)
                {
                    Change(change.Value, StateChanged);
                }
                else
                {
                    _behindSince = Time.Never;
                    break;
                }
                now = Time.Now(options);
            }
            while (_session == session && count < options.PollMessages && now < stop);
            if (_session == session && (_behindSince == Time.Never || now - _behindSince > CatchUpTime))
            {
                _requests.Expire(now);
            }
            return count;
        }

        private void Deliver(Session session)
        {
            try
            {
                if (_frame.Kind == Kind.Request)
                {
                    session.Fail(new CloseReason(CloseKind.Violation, "a frame of type 0x02 is not allowed here"));
                }
                else if (_frame.Kind != Kind.Heartbeat && !_requests.Answer(ref _frame) && !_listeners.Dispatch(ref _frame))
                {
                    Raise(Unhandled, _frame);
                }
            }
            catch (Exception error)
            {
                // Only decoding can throw here, and a message written by hand may throw anything.
                session.Fail(new CloseReason(CloseKind.Violation, $"the body of message {_frame.Id} cannot be read: {error.Message}"));
            }
        }

        private void Change(ClientState state, Action<ClientState> listeners)
        {
            // Any callback may connect again, so everything of this session is taken first.
            (Action<CloseReason> connected, Requests requests) = (_connected, _requests);
            (State, _connected) = (state, null);
            if (state.Status == Status.Closed)
            {
                _ended?.Abort();
                (_ended, _session, CanSend) = (_session, null, false);
            }
            Raise(listeners, state);
            Raise(connected, state.Reason);
            if (state.Status == Status.Closed)
            {
                requests.FailAll(state.Reason);
            }
        }

        private void Raise<T>(Action<T> listeners, T value)
        {
            foreach (Delegate listener in listeners?.GetInvocationList() ?? Array.Empty<Delegate>())
            {
                try
                {
                    ((Action<T>)listener)(value);
                }
                catch (Exception error)
                {
                    Report(error);
                }
            }
        }

        private void Report(Exception error)
        {
            try
            {
                (ListenerFailed ?? _failures.Add)(error);
            }
            catch (Exception second)
            {
                _failures.Add(second);
            }
        }

        private Id Encode(IMessage message)
        {
            _body.Clear();
            try
            {
                message.Encode(_body, _protocol.Packing);
            }
            catch (BodyException error)
            {
                throw new SendException($"{message.GetType()} cannot be encoded: {error.Message}");
            }
            return message.Id;
        }

        private Id Copy(Id id, ReadOnlySpan<byte> body)
        {
            _body.Clear();
            _body.Append(body);
            return id;
        }

        /// <summary>Queues the body that <see cref="Encode"/> or <see cref="Copy"/> left.</summary>
        private void Queue(Kind kind, Id id, ulong number, Extras extras = default)
        {
            if (!CanSend)
            {
                throw new SendException($"the client is {(_session == null ? State.ToString() : "closing")}", SendFailure.Closed);
            }
            _session.Send(new Frame { Kind = kind, Id = id, Number = number, Extras = extras, Body = _body.Bytes });
        }

        private Task<T> Ask<T>(Id id, Id reply, TimeSpan? timeout, Extras extras, Func<Frame, T> read)
        {
            if (CanSend && _requests.Count >= _options.MaxRequests)
            {
                throw new SendException($"{_requests.Count} requests await answers, which is MaxRequests", SendFailure.Full);
            }
            Queue(Kind.Request, id, _requests?.NextNumber ?? 0, extras);
            return _requests.Add(reply, read, Time.Now(_options), Time.Of(timeout ?? _options.RequestTimeout));
        }
    }
}
