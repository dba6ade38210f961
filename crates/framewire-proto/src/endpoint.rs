//! One end of one session, on any wire and in either role.

use crate::buffer::Pool;
use crate::codec::Framer;
use crate::layout::LayoutSession;
use crate::native::{Farewell, Handshake, Hello, NativeSession, Resume, ResumeError, Ticket};
use crate::outbox::Outbox;
use crate::{
    CloseKind, CloseReason, Codec, Frame, Id, Inbox, Incoming, Kind, LatestKey, Outgoing,
    SendError, Time, Transform,
};
use bytes::Bytes;
use std::io::{self, IoSlice};
use std::time::Duration;

/// Whether an endpoint has a connection. Its owner drops the socket once it has not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// It has one.
    Attached,
    /// It has none, but can be resumed.
    Detached,
    /// It will never have one again. The inbox may still hold messages.
    Gone,
}

enum Protocol {
    Layout(LayoutSession),
    Native(Box<NativeSession>),
}

/// One end of one session. Its owner feeds it with [`receive`](Self::receive), takes messages
/// with [`next`](Self::next), writes while [`wants_transmit`](Self::wants_transmit) holds, and
/// calls [`handle_timeout`](Self::handle_timeout) at the [`deadline`](Self::deadline).
///
/// Every call takes a [`Codec`] with the wire and role of the one that made the endpoint.
pub struct Endpoint {
    inbox: Inbox,
    outbox: Outbox,
    protocol: Protocol,
    /// Why no more messages will come, once the inbox is empty.
    ended: Option<Box<CloseReason>>,
    /// When a session that is detached or closing is given up.
    expiry: Time,
    /// When a connection that is closing is aborted.
    close_deadline: Time,
    link: Link,
    is_closing: bool,
    saw_eof: bool,
}

impl Endpoint {
    /// The server's end of a new connection.
    pub fn server(codec: &Codec, now: Time) -> Self {
        let protocol = match codec.wire().layout() {
            Some(_) => Protocol::Layout(LayoutSession::new(codec, now)),
            None => Protocol::Native(Box::new(NativeSession::new(&codec.limits, now))),
        };
        Self {
            inbox: Inbox::default(),
            outbox: Outbox::default(),
            protocol,
            ended: None,
            expiry: Time::NEVER,
            close_deadline: Time::NEVER,
            link: Link::Attached,
            is_closing: false,
            saw_eof: false,
        }
    }

    /// The client's end of a new connection. Only the native wire sends `hello`.
    pub fn client(codec: &mut Codec, hello: Hello, now: Time) -> Self {
        let mut endpoint = Self::server(codec, now);
        if let Protocol::Native(native) = &mut endpoint.protocol {
            native.greet(hello, &mut endpoint.outbox, codec);
        }
        endpoint
    }

    /// Whether it has a connection.
    #[inline]
    pub fn link(&self) -> Link {
        self.link
    }

    /// The latest round-trip time, on the native wire.
    pub fn rtt(&self) -> Option<Duration> {
        match &self.protocol {
            Protocol::Layout(_) => None,
            Protocol::Native(native) => native.rtt(),
        }
    }

    /// Whether input has ended, so that [`next`](Self::next) fails once the inbox is empty.
    #[inline]
    pub fn has_ended(&self) -> bool {
        self.ended.is_some()
    }

    /// Bytes that are unsent or unacknowledged.
    #[inline]
    pub fn backlog(&self) -> usize {
        self.outbox.backlog()
    }

    /// The backlog without the latest-wins values, which are never acknowledged.
    pub fn unconfirmed(&self) -> usize {
        (self.outbox.end() - self.outbox.start()) as usize + self.outbox.lead.len()
    }

    /// Bytes of input that have not been handled.
    #[inline]
    pub fn unhandled(&self) -> usize {
        self.inbox.queue.len()
    }

    /// Bytes of buffers that it holds and shares with no other endpoint.
    #[inline]
    pub fn buffered(&self) -> usize {
        self.inbox.queue.capacity() + self.outbox.own_capacity()
    }

    /// Frees the buffers that a burst left behind.
    pub fn shrink(&mut self) {
        self.inbox.queue.shrink();
        self.outbox.shrink();
    }

    fn end(&mut self, reason: CloseReason) {
        self.ended.get_or_insert_with(|| Box::new(reason));
    }
}

/// Input.
impl Endpoint {
    /// Takes bytes from the connection.
    #[inline]
    pub fn receive(&mut self, codec: &mut Codec, now: Time, bytes: &[u8]) -> Option<Handshake> {
        let discards = self.is_closing && codec.is_server();
        let mut handshake = None;
        match &mut self.protocol {
            _ if self.link != Link::Attached => {}
            Protocol::Layout(_) if discards || self.ended.is_some() => {}
            Protocol::Layout(layout) => {
                layout.heard();
                self.inbox.queue.tail(&mut codec.pool).extend_from_slice(bytes);
            }
            Protocol::Native(native) => {
                self.inbox.queue.tail(&mut codec.pool).extend_from_slice(bytes);
                let result =
                    native.receive(&mut self.inbox, &mut self.outbox, codec, now, &mut handshake);
                if discards {
                    native.discard(&mut self.inbox);
                }
                self.inbox.queue.recycle(&mut codec.pool);
                if let Err(reason) = result {
                    self.end(reason);
                }
            }
        }
        if matches!(handshake, Some(Handshake::Resumed)) && !self.is_closing {
            self.expiry = Time::NEVER;
        }
        handshake.filter(|_| !discards)
    }

    /// Counts `len` bytes as received and handled, for an owner that has recognised them by sight.
    /// They must be whole frames of [`Kind::Message`], and nothing may be [unhandled](Self::unhandled).
    #[doc(hidden)]
    #[inline]
    pub fn skip(&mut self, now: Time, len: usize) {
        if let (Protocol::Native(native), 1..) = (&mut self.protocol, len) {
            native.skip(now, len);
        }
    }

    /// The peer has closed its half of the connection.
    pub fn receive_eof(&mut self, now: Time) {
        self.saw_eof = true;
        match self.protocol {
            Protocol::Layout(_) => self.end(CloseKind::Closed.because("")),
            Protocol::Native(_) => {
                self.cut(now, CloseKind::ConnectionLost.because("the peer closed the connection"));
            }
        }
    }

    /// The next message. An `Err` says why there will be no more; answer it with [`close`](Self::close).
    #[inline]
    pub fn next<'a>(
        &'a mut self,
        codec: &'a mut Codec,
        now: Time,
    ) -> Result<Option<Incoming<'a>>, CloseReason> {
        self.inbox.queue.recycle(&mut codec.pool);
        let Self { protocol, outbox, ended, inbox, .. } = self;
        protocol.next(inbox, outbox, ended.as_deref(), codec, now)
    }

    /// Takes the inbox out, so that the endpoint can be used while a message is borrowed from it.
    /// Until it is returned, only send, and call [`next_from`](Self::next_from).
    #[inline]
    pub fn lend_inbox(&mut self) -> Inbox {
        std::mem::take(&mut self.inbox)
    }

    /// Like [`next`](Self::next), from an inbox that has been lent.
    #[inline]
    pub fn next_from<'a>(
        &mut self,
        inbox: &'a mut Inbox,
        codec: &'a mut Codec,
        now: Time,
    ) -> Result<Option<Incoming<'a>>, CloseReason> {
        self.protocol.next(inbox, &mut self.outbox, self.ended.as_deref(), codec, now)
    }

    /// Removes from a lent inbox the `len` bytes that a [`Run`](crate::Run) has taken.
    #[inline]
    pub fn took(&mut self, inbox: &mut Inbox, now: Time, len: usize) {
        inbox.queue.advance(len);
        match &mut self.protocol {
            _ if len == 0 => {}
            Protocol::Layout(layout) => layout.took_frames(),
            Protocol::Native(native) => {
                inbox.scanned -= len;
                native.count_handled(now, len);
            }
        }
    }

    /// Puts back what [`lend_inbox`](Self::lend_inbox) took.
    #[inline]
    pub fn return_inbox(&mut self, inbox: Inbox, codec: &mut Codec) {
        self.inbox = inbox;
        if self.is_closing && codec.is_server() {
            self.discard_input();
        }
        self.inbox.queue.recycle(&mut codec.pool);
    }

    fn discard_input(&mut self) {
        match &mut self.protocol {
            Protocol::Layout(_) => self.inbox = Inbox::default(),
            Protocol::Native(native) => native.discard(&mut self.inbox),
        }
    }
}

impl Protocol {
    #[inline]
    fn next<'a>(
        &mut self,
        inbox: &'a mut Inbox,
        outbox: &mut Outbox,
        ended: Option<&CloseReason>,
        codec: &'a mut Codec,
        now: Time,
    ) -> Result<Option<Incoming<'a>>, CloseReason> {
        match self {
            Self::Layout(layout) => layout.next(inbox, outbox, ended, codec, now),
            Self::Native(native) => match native.next(inbox, codec, now) {
                Ok(None) => ended.cloned().map_or(Ok(None), Err),
                Ok(incoming) => Ok(incoming),
                Err(violation) => Err(violation.into()),
            },
        }
    }
}

/// Output.
impl Endpoint {
    /// Whether what is sent now can still reach the peer.
    #[inline]
    pub fn is_open(&self) -> bool {
        !self.is_closing && self.link != Link::Gone
    }

    /// Queues a message, unless the endpoint is no longer [open](Self::is_open).
    /// Returns its id and the size of its frame.
    #[inline(always)]
    pub fn send(
        &mut self,
        codec: &mut Codec,
        kind: Kind,
        message: &(impl Outgoing + ?Sized),
    ) -> Result<(Id, usize), SendError> {
        // Taken apart, as copying a whole frame that was just written stalls the processor.
        let Frame { id, extras, body } = codec.bodies.frame(message)?;
        if self.is_open() && codec.framer.repeats(kind, id, body) {
            return Ok((id, codec.framer.repeat(body, self.outbox.tail(&mut codec.pool))));
        }
        let frame = Frame { id, extras, body };
        Ok((id, self.send_afresh(&mut codec.framer, &mut codec.pool, kind, frame)?))
    }

    #[inline(never)]
    fn send_afresh(
        &mut self,
        framer: &mut Framer,
        pool: &mut Pool,
        kind: Kind,
        frame: Frame<'_>,
    ) -> Result<usize, SendError> {
        // Even a closed endpoint says what its wire cannot carry.
        let mut aside = Vec::new();
        let is_streamed = self.is_open() && !matches!(kind, Kind::Latest(_));
        let out = if is_streamed { self.outbox.tail(pool) } else { &mut aside };
        let start = out.len();
        framer.encode(kind, frame, out)?;
        let len = out.len() - start;
        if let Kind::Latest(key) = kind {
            self.push_latest((frame.id, key), aside.into());
        }
        Ok(len)
    }

    /// Queues whole frames from [`Codec::encode`], none of them latest-wins.
    #[inline]
    pub fn push(&mut self, codec: &mut Codec, frames: &[u8]) {
        if self.is_open() {
            self.outbox.tail(&mut codec.pool).extend_from_slice(frames);
        }
    }

    /// Like [`push`](Self::push), without a copy.
    #[inline]
    pub fn push_shared(&mut self, frames: Bytes) {
        if self.is_open() && !frames.is_empty() {
            self.outbox.splice(frames);
        }
    }

    /// Queues one latest-wins frame, in place of an unwritten one with the same key.
    pub fn push_latest(&mut self, key: LatestKey, frame: Bytes) {
        if self.is_open() {
            self.outbox.set_latest(key, frame);
        }
    }

    /// Applies `transform` to what is sent and handled from now on. Returns false, and does
    /// nothing, unless the wire is a layout with a `custom` step.
    pub fn set_transform(&mut self, codec: &mut Codec, transform: Box<dyn Transform>) -> bool {
        let has_step = codec.wire().layout().is_some_and(|layout| layout.has_custom_step());
        if let (Protocol::Layout(layout), true) = (&mut self.protocol, has_step)
            && let Err(reason) = layout.set_transform(transform, &mut self.outbox, codec)
        {
            self.fail(reason);
        }
        has_step
    }

    /// Like [`abort`](Self::abort), and gives `reason` as the end of input unless there is one.
    pub fn fail(&mut self, reason: CloseReason) {
        self.end(reason);
        self.abort();
    }

    /// Whether there is something to write now.
    #[inline]
    pub fn wants_transmit(&self, codec: &Codec, now: Time) -> bool {
        self.link == Link::Attached
            && match &self.protocol {
                Protocol::Layout(layout) => layout.wants_transmit(&self.outbox, codec, now),
                Protocol::Native(native) => native.wants_transmit(&self.outbox, codec),
            }
    }

    /// Offers output to `write` once, and returns how much it took.
    #[inline]
    pub fn transmit(
        &mut self,
        codec: &mut Codec,
        now: Time,
        write: impl FnOnce(&[IoSlice<'_>]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        match &mut self.protocol {
            Protocol::Layout(layout) => match layout.prepare(&mut self.outbox, codec) {
                Ok(()) => layout.transmit(&mut self.outbox, codec, now, write),
                Err(reason) => {
                    self.fail(reason);
                    Ok(0)
                }
            },
            Protocol::Native(native) => {
                native.prepare(&mut self.outbox, codec, now);
                self.outbox.write(None, &mut codec.pool, write)
            }
        }
    }
}

/// Opening and resuming, on the native wire.
impl Endpoint {
    /// Server: answers a [`Handshake::Hello`]. `address` is where to resume, or empty.
    pub fn accept(&mut self, codec: &mut Codec, now: Time, ticket: Ticket, address: &str) {
        if let (Protocol::Native(native), false) = (&mut self.protocol, self.is_closing) {
            native.accept(ticket, address, &mut self.outbox, codec, now);
        }
    }

    /// Server: takes the connection on which `request` came, in place of any that it has.
    /// Returns whether that also establishes the session.
    pub fn resume(
        &mut self,
        codec: &mut Codec,
        now: Time,
        request: &Resume,
    ) -> Result<bool, ResumeError> {
        let (Protocol::Native(native), false) = (&mut self.protocol, self.link == Link::Gone)
        else {
            return Err(ResumeError::WrongToken);
        };
        let result = native.resume(request, &mut self.inbox, &mut self.outbox, codec, now);
        match &result {
            Ok(_) => {
                self.link = Link::Attached;
                match self.is_closing {
                    true => self.close_deadline = now + codec.limits.close_timeout,
                    false => self.expiry = Time::NEVER,
                }
            }
            Err(ResumeError::Impossible(violation)) => self.fail(violation.clone().into()),
            Err(_) => {}
        }
        result
    }

    /// Server: answers a [`Handshake::Resume`] with "try again", at `address` unless it is empty.
    pub fn redirect(&mut self, codec: &mut Codec, now: Time, address: &str) {
        self.finish(codec, now, Farewell::Retry(address.into()));
    }

    /// Client: starts to resume on a new connection, while [`Link::Detached`].
    pub fn reconnect(&mut self, codec: &mut Codec, now: Time) {
        if let (Protocol::Native(native), Link::Detached) = (&mut self.protocol, self.link) {
            self.link = Link::Attached;
            native.reconnect(&mut self.outbox, codec, now);
        }
    }
}

/// Ending, and time.
impl Endpoint {
    /// Sends what is queued, then ends the session. A server discards further input.
    pub fn close(&mut self, codec: &mut Codec, now: Time, reason: CloseReason) {
        self.finish(codec, now, Farewell::Close(reason));
    }

    /// Like [`close`](Self::close), but drops what is queued: for a peer that does not read.
    pub fn abandon(&mut self, codec: &mut Codec, now: Time, reason: CloseReason) {
        match &mut self.protocol {
            Protocol::Layout(_) => self.abort(),
            Protocol::Native(native) => native.abandon(&mut self.outbox),
        }
        self.close(codec, now, reason);
    }

    /// Drops the connection and all output, for good.
    pub fn abort(&mut self) {
        (self.link, self.outbox) = (Link::Gone, Outbox::default());
    }

    fn finish(&mut self, codec: &mut Codec, now: Time, farewell: Farewell) {
        if std::mem::replace(&mut self.is_closing, true) {
            return;
        }
        self.close_deadline = now + codec.limits.close_timeout;
        let mut expiry = self.close_deadline;
        if let Protocol::Native(native) = &mut self.protocol {
            native.say_farewell(farewell);
            if codec.is_server() {
                // Stays as a tombstone, so that a client that was cut still learns the reason.
                expiry = expiry.max(now + native.resume_window().unwrap_or_default());
            }
        }
        self.expiry = self.expiry.min(expiry);
        if codec.is_server() {
            self.discard_input();
        }
    }

    /// Whether everything has been written, so that the owner should half-close the connection.
    #[inline]
    pub fn is_done_sending(&self, codec: &Codec) -> bool {
        match &self.protocol {
            Protocol::Layout(_) => self.is_closing && self.outbox.backlog() == 0,
            Protocol::Native(native) => {
                native.is_done_sending(codec) && !self.outbox.is_mid_round()
            }
        }
    }

    /// Whether the peer of a layout has half-closed, so that there is nothing more to read.
    #[inline]
    pub fn saw_eof(&self) -> bool {
        self.saw_eof && matches!(self.protocol, Protocol::Layout(_))
    }

    /// The connection is gone. Unless the session can be resumed, `reason` is why it ends.
    pub fn cut(&mut self, now: Time, reason: CloseReason) {
        if self.link != Link::Attached {
            return;
        }
        if let Protocol::Native(native) = &mut self.protocol {
            native.cut(&mut self.inbox, &mut self.outbox);
            if let Some(window) = native.resume_window() {
                (self.link, self.close_deadline) = (Link::Detached, Time::NEVER);
                self.expiry = self.expiry.min(now + window);
                return;
            }
        }
        self.fail(reason);
    }

    #[inline]
    fn is_reading(&self) -> bool {
        !self.is_closing && self.ended.is_none()
    }

    /// When [`handle_timeout`](Self::handle_timeout) must next be called.
    #[inline]
    pub fn deadline(&self, codec: &Codec) -> Time {
        let connection = match &self.protocol {
            _ if self.link == Link::Gone => return Time::NEVER,
            _ if self.link == Link::Detached => return self.expiry,
            Protocol::Layout(layout) => {
                layout.deadline(&self.inbox, &self.outbox, codec, self.is_reading())
            }
            Protocol::Native(native) => native.deadline(&self.inbox, &codec.limits),
        };
        connection.min(self.close_deadline).min(self.expiry)
    }

    /// Acts on whatever is due. It is harmless to call early.
    pub fn handle_timeout(&mut self, codec: &mut Codec, now: Time) {
        let slow_close = |codec: &Codec| {
            let limit = codec.limits.close_timeout;
            CloseKind::TimedOut
                .because(format!("closing took more than the close_timeout of {limit:?}"))
        };
        let is_reading = self.is_reading();
        match &mut self.protocol {
            _ if self.link == Link::Gone => {}
            _ if self.expiry <= now && self.is_closing => self.fail(slow_close(codec)),
            _ if self.expiry <= now => {
                self.fail(
                    CloseKind::SessionLost.because("it was not resumed within the resume window"),
                );
            }
            _ if self.link == Link::Detached => {}
            _ if self.close_deadline <= now => self.cut(now, slow_close(codec)),
            Protocol::Layout(layout) => {
                if let Err(reason) =
                    layout.handle_timeout(&self.inbox, &mut self.outbox, codec, now, is_reading)
                {
                    self.end(reason);
                }
            }
            Protocol::Native(native) => {
                if let Err(reason) = native.handle_timeout(&self.inbox, &codec.limits, now) {
                    self.cut(now, reason);
                }
            }
        }
    }
}
