//! A shard on its own thread, blocking in `mio::Poll`.

use super::{Listener, Readiness, Shard};
use crate::clock::Clock;
use crate::mail::Node;
use framewire_proto::Time;
use mio::{Events, Interest, Poll, Token};
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

/// Sessions' tokens count up from 0, and listeners' down from just below this.
const BELL: Token = Token(usize::MAX);
const EVENTS: usize = 1024;

pub(crate) struct Poller {
    poll: Poll,
    listeners: Vec<Listener>,
    next_shard: usize,
}

struct Bell(mio::Waker);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if let Err(error) = self.0.wake() {
            tracing::error!(%error, "cannot wake a shard");
        }
    }
}

impl Poller {
    /// Also returns what wakes it.
    pub fn new(mut listeners: Vec<Listener>) -> io::Result<(Self, Waker)> {
        let poll = Poll::new()?;
        let bell = Arc::new(Bell(mio::Waker::new(poll.registry(), BELL)?));
        for (index, listener) in listeners.iter_mut().enumerate() {
            poll.registry().register(
                &mut listener.socket,
                Token(BELL.0 - 1 - index),
                Interest::READABLE,
            )?;
        }
        Ok((Self { poll, listeners, next_shard: 0 }, bell.into()))
    }

    fn run(&mut self, shard: &mut Shard, node: &Node) -> io::Result<()> {
        let (clock, mut events) = (Clock::start(), Events::with_capacity(EVENTS));
        while !shard.has_stopped() {
            let listeners =
                self.listeners.iter().map(|listener| listener.due).min().unwrap_or(Time::NEVER);
            let mut timeout = Some(Duration::ZERO);
            if shard.deadline().min(listeners) > Time::ZERO {
                shard.mailbox().set_awake(false);
                let deadline = shard.deadline().min(listeners);
                timeout = (deadline < Time::NEVER).then(|| deadline - clock.now());
            }
            // No session's silence is judged unheard.
            while self.gather(shard, &mut events, timeout)? {
                timeout = Some(Duration::ZERO);
            }
            for listener in self.listeners.iter_mut().filter(|listener| listener.due < Time::NEVER)
            {
                let now = clock.now();
                if listener.due <= now {
                    listener.accept(node, &mut self.next_shard, now);
                }
            }
            shard.turn(&|| clock.now());
        }
        Ok(())
    }

    /// Returns whether more events may be waiting.
    #[inline]
    fn gather(
        &mut self,
        shard: &mut Shard,
        events: &mut Events,
        timeout: Option<Duration>,
    ) -> io::Result<bool> {
        let polled = self.poll.poll(events, timeout);
        shard.mailbox().set_awake(true);
        match polled {
            // This is also how a stopped process wakes, with all its input still unseen.
            Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(true),
            polled => polled?,
        }
        let mut count = 0;
        for event in events.iter() {
            count += 1;
            let Some(index) = (BELL.0 - event.token().0).checked_sub(1) else { continue };
            if let Some(listener) = self.listeners.get_mut(index) {
                listener.due = if listener.due == Time::NEVER { Time::ZERO } else { listener.due };
                continue;
            }
            let is_broken = event.is_write_closed() || event.is_error();
            let readiness = Readiness {
                readable: event.is_readable(),
                writable: event.is_writable() || is_broken,
                hung_up: event.is_read_closed() || is_broken,
            };
            shard.notify(event.token().0 as u32, readiness);
        }
        Ok(count >= EVENTS)
    }
}

/// Starts shard `index`, inside the current tokio runtime so that its handlers can use that.
pub(crate) fn spawn(node: Arc<Node>, index: usize, mut poller: Poller) -> io::Result<()> {
    let (runtime, registry) =
        (tokio::runtime::Handle::current(), poller.poll.registry().try_clone()?);
    let thread = std::thread::Builder::new().name(format!("framewire-{index}"));
    thread.spawn(move || {
        let _runtime = runtime.enter();
        let mut shard = Shard::new(node.clone(), index, Some(registry));
        let outcome =
            crate::core::contain(|| poller.run(&mut shard, &node).map_err(crate::Fault::from))
                .flatten();
        if let Err(fault) = &outcome {
            tracing::error!(shard = index, %fault, "a shard has failed, so the server stops");
            node.fail(fault.to_string());
        }
        drop((shard, poller));
        node.part_has_stopped();
    })?;
    Ok(())
}
