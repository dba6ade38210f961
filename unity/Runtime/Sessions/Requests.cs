using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;
using System.Threading.Tasks;

namespace Framewire.Sessions
{
    /// <summary>
    /// The requests of one session that await an answer. The native wire matches them by number. A layout matches
    /// them in order, so there one that has timed out keeps its place, or the next would get its late answer.
    /// </summary>
    internal sealed class Requests
    {
        private readonly Dictionary<ulong, Pending> _byNumber = new Dictionary<ulong, Pending>();
        private readonly Dictionary<Id, Queue<ulong>> _inOrder;
        private long _nextDeadline = Time.Never;

        public Requests(bool matchesInOrder) => _inOrder = matchesInOrder ? new Dictionary<Id, Queue<ulong>>() : null;

        public int Count => _byNumber.Count;

        /// <summary>The number that the next request will get.</summary>
        public ulong NextNumber { get; private set; } = 1;

        public Task<T> Add<T>(Id reply, Func<Frame, T> read, long now, long timeout)
        {
            // Continuations are left to run inline, which puts them inside the poll that completes the task.
            var source = new TaskCompletionSource<T>();
            _byNumber.Add(NextNumber, new Pending
            {
                Succeed = frame =>
                {
                    // A body that cannot be read leaves the request to fail with the session.
                    T response = read(frame);
                    _byNumber.Remove(frame.Number);
                    source.TrySetResult(response);
                },
                Fail = error => source.TrySetException(error),
                Deadline = now + timeout,
                Timeout = timeout,
            });
            if (_inOrder != null)
            {
                _inOrder.TryAdd(reply, new Queue<ulong>());
                _inOrder[reply].Enqueue(NextNumber);
            }
            NextNumber++;
            _nextDeadline = Math.Min(_nextDeadline, now + timeout);
            return source.Task;
        }

        /// <summary>Returns whether the frame is an answer, and so not for listeners.</summary>
        /// <exception cref="BodyException">The body is not the response.</exception>
        public bool Answer(ref Frame frame)
        {
            if (frame.Kind is Kind.Message or Kind.Latest)
            {
                if (_inOrder == null || Count == 0 || !_inOrder.TryGetValue(frame.Id, out Queue<ulong> queue) || queue.Count == 0)
                {
                    return false;
                }
                (frame.Kind, frame.Number) = (Kind.Response, queue.Dequeue());
            }
            if (!_byNumber.TryGetValue(frame.Number, out Pending pending))
            {
                return true;
            }
            if (frame.Kind == Kind.Response)
            {
                pending.Succeed(frame);
            }
            else
            {
                _byNumber.Remove(frame.Number);
                string text = Encoding.UTF8.GetString(frame.Body);
                pending.Fail(frame.Kind == Kind.Rejected
                    ? new RequestException(RequestFailure.Rejected, text, frame.Id.Main)
                    : new RequestException(frame.Id.Main == 1 ? RequestFailure.NoHandler : RequestFailure.HandlerFailed, text));
            }
            return true;
        }

        public void Expire(long now)
        {
            if (_nextDeadline <= now)
            {
                ExpireDue(now);
            }
        }

        public void FailAll(CloseReason reason)
        {
            foreach (KeyValuePair<ulong, Pending> entry in InOrder())
            {
                entry.Value.Fail(new RequestException(RequestFailure.OutcomeUnknown, $"the session ended first: {reason}"));
            }
            _byNumber.Clear();
        }

        private void ExpireDue(long now)
        {
            _nextDeadline = Time.Never;
            foreach ((ulong number, Pending pending) in InOrder())
            {
                if (pending.Deadline > now)
                {
                    _nextDeadline = Math.Min(_nextDeadline, pending.Deadline);
                    continue;
                }
                pending.Deadline = Time.Never;
                if (_inOrder == null)
                {
                    _byNumber.Remove(number);
                }
                pending.Fail(new RequestException(RequestFailure.TimedOut, $"no answer within {Time.Show(pending.Timeout)}"));
            }
        }

        /// <summary>A copy, as a continuation may make another request.</summary>
        private List<KeyValuePair<ulong, Pending>> InOrder() => _byNumber.OrderBy(entry => entry.Key).ToList();

        private sealed class Pending
        {
            public Action<Frame> Succeed;
            public Action<Exception> Fail;
            public long Deadline;
            public long Timeout;
        }
    }
}
