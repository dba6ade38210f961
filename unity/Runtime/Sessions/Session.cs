using System;
using System.Collections.Generic;
using System.Threading;
using Framewire.Layouts;
using Framewire.Native;
using Framewire.Transports;

namespace Framewire.Sessions
{
    /// <summary>
    /// Joins an endpoint to one connection after another. It is pumped by the game's thread and, where there
    /// are threads, by the connection's and by a timekeeper, so that pings and resumes go on without a poll.
    /// </summary>
    internal sealed class Session
    {
        /// <summary>Enough for a healthy socket to take the last write, and too short to hang a quitting game.</summary>
        private const long AbortTimeout = 100 * Time.Millisecond;

        private readonly object _gate = new object();
        private readonly ClientOptions _options;
        private readonly Endpoint _endpoint;
        private readonly Dialer _dialer;
        private readonly ByteBuffer _output = new ByteBuffer();
        private readonly List<ClientState> _changes = new List<ClientState>();
        private Status _status = Status.Connecting;
        private bool _isOver;
        private bool _wantsFlush;
        private long _expiry = Time.Never;
        private long _closeDeadline = Time.Never;
        private long _timekeeperWakes;
        private CloseReason _lastCut;

        private IConnection _connection;
        private bool _hasOpened;
        private bool _isHalfClosed;

        /// <summary>Until the connection is established, when to give it up.</summary>
        private long _handshakeDeadline;

        public Session(Protocol protocol, Address address, ClientOptions options)
        {
            _options = options;
            _endpoint = protocol.Layout == null
                ? new NativeEndpoint(options, Time.Now(options))
                : (Endpoint)new LayoutEndpoint(protocol.Layout, options);
            _dialer = new Dialer(address, options, Pump);
            Pump();
            if (Dialer.HasThreads && options.Clock == null)
            {
                new Thread(KeepTime) { IsBackground = true, Name = "framewire timekeeper" }.Start();
            }
        }

        public TimeSpan? Rtt
        {
            get
            {
                lock (_gate)
                {
                    return _endpoint.Rtt is long rtt ? Time.ToSpan(rtt) : (TimeSpan?)null;
                }
            }
        }

        public int Backlog
        {
            get
            {
                lock (_gate)
                {
                    return _endpoint.Backlog;
                }
            }
        }

        public void Send(in Frame frame)
        {
            if (frame.Body.Count > _options.MaxMessage)
            {
                throw SendException.TooLong(frame.Body.Count, _options.MaxMessage);
            }
            lock (_gate)
            {
                if (_endpoint.Backlog + frame.Body.Count > _options.Backlog)
                {
                    throw new SendException($"the backlog is at its limit of {_options.Backlog} bytes", SendFailure.Full);
                }
                // The game cannot know of an end that it has not polled yet, so that is no error.
                if (_endpoint.Ended == null)
                {
                    _endpoint.Send(frame);
                }
            }
        }

        /// <summary>Takes the next message, or else the next change of state. Closed comes last, and for ever.</summary>
        public bool Next(ref Frame frame, out ClientState? change, long now)
        {
            change = null;
            lock (_gate)
            {
                if (_changes.Count > 0)
                {
                    change = _changes[0];
                    _changes.RemoveAt(0);
                    return false;
                }
                try
                {
                    if (_status != Status.Connecting && _endpoint.Next(ref frame, now))
                    {
                        return true;
                    }
                }
                catch (Violation violation)
                {
                    Fail(violation.Reason);
                }
                if (_endpoint.Ended != null)
                {
                    change = new ClientState(Status.Closed, _endpoint.Ended);
                }
                return false;
            }
        }

        public void SetTransform(ITransform transform)
        {
            lock (_gate)
            {
                ((LayoutEndpoint)_endpoint).Transform = transform;
            }
        }

        public void Flush()
        {
            lock (_gate)
            {
                _wantsFlush = true;
                Pump();
            }
        }

        public void Probe()
        {
            lock (_gate)
            {
                _dialer.Hurry();
                if (_connection != null && _handshakeDeadline == Time.Never)
                {
                    _endpoint.Probe(Time.Now(_options));
                }
                Pump();
            }
        }

        public void Close()
        {
            lock (_gate)
            {
                _endpoint.Close();
                _closeDeadline = Math.Min(_closeDeadline, Time.Now(_options) + Time.Of(_options.CloseTimeout));
                if (_status == Status.Connecting && _endpoint.Backlog == 0)
                {
                    Finish(new CloseReason(CloseKind.Closed, "closed while connecting"));
                }
                Pump();
            }
        }

        public void Fail(CloseReason reason)
        {
            lock (_gate)
            {
                _endpoint.Fail(reason);
                Flush();
            }
        }

        /// <summary>Says goodbye if that is quick, and lets every thread go.</summary>
        public void Abort()
        {
            lock (_gate)
            {
                Close();
                long giveUp = Time.Now(_options) + AbortTimeout;
                bool canWait = Dialer.HasThreads && _options.Clock == null;
                while (canWait && _connection?.IsWriting == true && Time.Now(_options) < giveUp)
                {
                    Monitor.Wait(_gate, 1);
                }
                Finish(new CloseReason(CloseKind.Closed, ""));
            }
        }

        /// <summary>Moves bytes both ways, and acts on whatever is due. It never blocks or throws.</summary>
        public void Pump()
        {
            lock (_gate)
            {
                if (_isOver)
                {
                    return;
                }
                long now = Time.Now(_options);
                try
                {
                    Advance(now);
                }
                catch (Exception error)
                {
                    Finish(new CloseReason(CloseKind.ConnectionLost, error.Message));
                }
                if (_timekeeperWakes > 0 && Deadline(now) < _timekeeperWakes)
                {
                    Monitor.PulseAll(_gate);
                }
            }
        }

        private void Advance(long now)
        {
            if (_connection != null && (Read(now) ?? CheckTimers(now)) is CloseReason reason)
            {
                Cut(reason, now);
            }
            if (_endpoint.Ended != null)
            {
                _closeDeadline = Math.Min(_closeDeadline, now + Time.Of(_options.CloseTimeout));
            }
            if (_closeDeadline <= now || (_endpoint.Ended != null && _connection == null))
            {
                Finish(Endpoint.TimedOut("closing took more than the CloseTimeout", Time.Of(_options.CloseTimeout)));
            }
            else if (_expiry <= now)
            {
                Finish(new CloseReason(CloseKind.SessionLost, $"it was not resumed within the resume window; last, {_lastCut}"));
            }
            else if (_connection == null && _dialer.NextAttempt <= now)
            {
                _connection = _dialer.Dial();
                (_hasOpened, _isHalfClosed, _handshakeDeadline) = (false, false, now + Time.Of(_options.ConnectTimeout));
            }
            else if (_connection != null && _hasOpened && !_isHalfClosed && !_connection.IsWriting)
            {
                Write(now);
            }
        }

        /// <summary>A reason means that the connection is gone.</summary>
        private CloseReason Read(long now)
        {
            // Taken first, so that no bytes can arrive between the last read and the end.
            ConnectionState state = _connection.State;
            if (state == ConnectionState.Opening)
            {
                return null;
            }
            if (!_hasOpened && state != ConnectionState.Failed)
            {
                _hasOpened = true;
                Note(_endpoint.Opened(now));
            }
            while (_hasOpened && _endpoint.WantsInput && _endpoint.Ended == null && _connection.Read(_endpoint.Input))
            {
                Progress progress = _endpoint.Received(now);
                Note(progress);
                if (progress == Progress.Retry)
                {
                    return new CloseReason(CloseKind.ConnectionLost, "the server asked for another attempt");
                }
            }
            if (state == ConnectionState.Open || (!_endpoint.WantsInput && _endpoint.Ended == null))
            {
                return null;
            }
            // After the server's half-close, the last write may still be wanted.
            bool isSayingGoodbye = _endpoint.Ended != null && (!_isHalfClosed || _connection.IsWriting);
            return state != ConnectionState.Ended ? new CloseReason(CloseKind.ConnectionLost, _connection.Error)
                : isSayingGoodbye ? null
                : _endpoint.EndOfInput();
        }

        private CloseReason CheckTimers(long now) =>
            _endpoint.Ended != null ? null
            : _handshakeDeadline == Time.Never ? _endpoint.Tick(now)
            : _handshakeDeadline > now ? null
            : Endpoint.TimedOut($"{_dialer.Address} did not answer within the ConnectTimeout", Time.Of(_options.ConnectTimeout));

        private void Write(long now)
        {
            _output.Clear();
            _endpoint.Transmit(_output, _wantsFlush, now);
            // What the window held back goes as soon as an ack allows; anything else waits for the next flush.
            _wantsFlush &= _endpoint.IsHeldBack;
            if (_output.Length > 0)
            {
                _connection.Write(_output.Bytes);
            }
            if (_endpoint.IsDoneSending)
            {
                _isHalfClosed = true;
                _connection.FinishWriting();
            }
        }

        private void Note(Progress progress)
        {
            _dialer.Follow(_endpoint.NamedAddress);
            _endpoint.NamedAddress = null;
            if (progress is Progress.Established or Progress.Resumed)
            {
                _handshakeDeadline = _expiry = Time.Never;
                _dialer.Succeeded();
                Report(new ClientState(progress == Progress.Resumed ? Status.Resumed : Status.Connected));
            }
        }

        private void Report(ClientState state)
        {
            _status = state.Status;
            // A link that flaps while nobody polls is reported as one outage, which bounds the list.
            int last = _changes.Count - 1;
            if (last >= 1 && _changes[last].Status == Status.Resumed && _changes[last - 1].Status == Status.Reconnecting)
            {
                _changes.RemoveAt(last);
            }
            else
            {
                _changes.Add(state);
            }
        }

        private void Cut(CloseReason reason, long now)
        {
            if (!(_endpoint.ResumeWindow is long window))
            {
                Finish(reason);
                return;
            }
            Disconnect();
            _endpoint.Detach();
            _dialer.Failed(now);
            (_expiry, _lastCut) = (Math.Min(_expiry, now + window), reason);
            if (_status != Status.Reconnecting)
            {
                Report(new ClientState(Status.Reconnecting, reason));
            }
        }

        private void Finish(CloseReason reason)
        {
            _endpoint.Ended ??= reason;
            _isOver = true;
            Disconnect();
            if (_timekeeperWakes > 0)
            {
                Monitor.PulseAll(_gate);
            }
        }

        private void Disconnect()
        {
            IConnection connection = _connection;
            _connection = null;
            connection?.Dispose();
        }

        private long Deadline(long now)
        {
            long next = _connection == null ? _dialer.NextAttempt
                : _endpoint.Ended != null ? Time.Never
                : Math.Min(_handshakeDeadline, _hasOpened ? _endpoint.Deadline : Time.Never);
            // What is due but waits for a stalled write must not spin the timekeeper.
            next = next <= now ? now + 100 * Time.Millisecond : next;
            return Math.Min(next, Math.Min(_expiry, _closeDeadline));
        }

        private void KeepTime()
        {
            lock (_gate)
            {
                for (Pump(); !_isOver; Pump())
                {
                    long now = Time.Now(_options);
                    _timekeeperWakes = Deadline(now);
                    Monitor.Wait(_gate, (int)Math.Clamp((_timekeeperWakes - now) / Time.Millisecond + 1, 1, int.MaxValue));
                }
            }
        }
    }
}
