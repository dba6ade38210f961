//! The Rust client, for async code and for game loops.
//!
//! ```no_run
//! use framewire::client::{Client, Event};
//! use framewire::Frame;
//!
//! let client = Client::builder().start("tcp://127.0.0.1:7000");
//! client.send(&Frame::new(1, "hello"))?;
//! // Once a frame:
//! while let Some(event) = client.poll() {
//!     if let Event::Message(packet) = event {
//!         println!("{}: {:?}", packet.id, packet.body);
//!     }
//! }
//! # Ok::<(), framewire::client::Error>(())
//! ```

mod builder;
mod driver;
mod event;
mod requests;
mod session;

pub use builder::Builder;
pub use event::{Error, Event, Packet};
pub use framewire_proto::native::Failure;
pub use requests::Reply;

pub(crate) use session::Session;

use driver::{Shared, State};
use framewire_proto::{CloseReason, Kind, Link, Message, Outgoing, Request, Transform};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

/// As long as a server lets an async handler run by default.
pub(crate) const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// One session with a server. Clones share it, and dropping the last one closes it.
///
/// A background task owns the socket. It merges small messages into one write, and on the native
/// wire it answers pings, reconnects and resumes whether or not events are being taken.
#[derive(Clone)]
pub struct Client(Arc<Owner>);

struct Owner {
    shared: Arc<Shared>,
    request_timeout: Duration,
}

impl Drop for Owner {
    fn drop(&mut self) {
        let mut state = self.shared.lock();
        state.session.finish(self.shared.clock.now(), true);
        state.wake_driver();
    }
}

impl Client {
    /// Starts with the default settings.
    pub fn builder() -> Builder {
        Builder::default()
    }

    fn new(shared: Arc<Shared>, request_timeout: Duration) -> Self {
        Self(Arc::new(Owner { shared, request_timeout }))
    }

    fn change<T>(&self, change: impl FnOnce(&mut Session) -> T) -> T {
        let mut state = self.0.shared.lock();
        let result = change(&mut state.session);
        state.wake_driver();
        result
    }

    async fn wait<T>(&self, mut check: impl FnMut(&mut State) -> Option<T>) -> T {
        let shared = &self.0.shared;
        loop {
            let changed = pin!(shared.changed.notified());
            if let Some(result) = check(&mut shared.lock()) {
                return result;
            }
            changed.await;
        }
    }

    /// Queues a message.
    pub fn send(&self, message: &(impl Outgoing + ?Sized)) -> Result<(), Error> {
        self.change(|session| session.send(Kind::of(message), message))
    }

    /// Queues a request. Its answer does not pass a full window of events that nobody takes.
    pub fn request<R: Request>(&self, request: &R) -> Reply<R::Response> {
        self.request_within(self.0.request_timeout, request)
    }

    /// Like [`request`](Self::request), with a time-out of its own.
    pub fn request_within<R: Request>(&self, timeout: Duration, request: &R) -> Reply<R::Response> {
        self.change(|session| session.request(request, self.0.shared.clock.now() + timeout))
    }

    /// Applies `transform` to the messages that are sent and taken from now on.
    pub fn set_transform(&self, transform: impl Transform) -> Result<(), Error> {
        self.change(|session| session.set_transform(Box::new(transform)))
    }

    /// The next event, if there is one. It never waits for the network.
    #[inline]
    pub fn poll(&self) -> Option<Event> {
        self.take_event(&mut self.0.shared.lock())
    }

    #[inline]
    fn take_event(&self, state: &mut State) -> Option<Event> {
        let mut has_dispatched = false;
        let event = state.session.next_event(|| {
            has_dispatched = true;
            self.0.shared.clock.now()
        });
        if has_dispatched {
            state.wake_driver();
        }
        event
    }

    /// Waits for the next event. After the end, it is always [`Event::Closed`]. Cancel safe.
    pub async fn next_event(&self) -> Event {
        self.wait(|state| {
            self.take_event(state).or_else(|| state.session.closed().cloned().map(Event::Closed))
        })
        .await
    }

    /// Waits for the next message, through any reconnects. Cancel safe.
    pub async fn next_packet(&self) -> Result<Packet, Error> {
        loop {
            // A waiting event is taken without the cost of a future.
            let event = match self.poll() {
                Some(event) => event,
                None => self.next_event().await,
            };
            match event {
                Event::Message(packet) => return Ok(packet),
                Event::Closed(reason) => return Err(Error::Closed(reason)),
                _ => {}
            }
        }
    }

    /// Waits for the next message, which must be an `M`. Cancel safe.
    pub async fn recv<M: Message>(&self) -> Result<M, Error> {
        self.next_packet().await?.decode()
    }

    /// The latest round-trip time, on the native wire.
    pub fn rtt(&self) -> Option<Duration> {
        self.0.shared.lock().session.endpoint().rtt()
    }

    /// Waits until the send queue has room, or the session has ended.
    pub async fn ready(&self) {
        self.wait(|state| {
            (state.session.has_room() || !state.session.endpoint().is_open()).then_some(())
        })
        .await;
    }

    /// Waits until everything queued has been written, and on the native wire handled, or the
    /// connection has gone for good.
    pub async fn flush(&self) {
        self.wait(|state| {
            let endpoint = state.session.endpoint();
            (endpoint.link() == Link::Gone || (endpoint.unconfirmed() == 0 && state.is_flushed))
                .then_some(())
        })
        .await;
    }

    /// Closes after what is queued. Events go on until [`Event::Closed`], so replies still arrive.
    pub fn finish(&self) {
        self.change(|session| session.finish(self.0.shared.clock.now(), false));
    }

    /// Closes after what is queued, drops further events, and waits for the end.
    /// The reason is [`Closed`](crate::CloseKind::Closed) if all went well.
    pub async fn close(self) -> CloseReason {
        self.change(|session| session.finish(self.0.shared.clock.now(), true));
        self.wait(|state| state.session.closed().filter(|_| state.is_stopped).cloned()).await
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").finish_non_exhaustive()
    }
}
