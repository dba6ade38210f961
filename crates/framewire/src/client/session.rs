//! A client's logic, with no socket and no clock.

use super::requests::{Reply, Requests};
use super::{Error, Event, Packet};
use framewire_proto::native::{Failure, Handshake, Hello};
use framewire_proto::{
    CloseKind, CloseReason, Codec, Direction, Endpoint, Incoming, Kind, Limits, Link, Outgoing,
    Request, Time, Transform, Wire,
};
use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::time::Duration;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(5);

pub(crate) struct Session {
    codec: Codec,
    endpoint: Endpoint,
    requests: Requests,
    events: VecDeque<Event>,
    /// The memory that the messages among `events` take.
    queued: usize,
    /// A transform may change after any message, so none is decoded before it is asked for.
    decodes_on_demand: bool,
    is_starved: bool,
    is_reconnecting: bool,
    discards_events: bool,
    failed_attempts: u32,
    random: fastrand::Rng,
    /// Where the server has said to resume.
    pub resume_address: Option<String>,
    closed: Option<CloseReason>,
}

impl Session {
    /// A session whose first connection is being made.
    pub fn new(wire: Wire, limits: Limits, hello: Hello, seed: u64, now: Time) -> Self {
        let decodes_on_demand = wire.layout().is_some_and(|layout| layout.has_custom_step());
        let mut codec = Codec::new(wire, Direction::ToServer, limits);
        Self {
            endpoint: Endpoint::client(&mut codec, hello, now),
            codec,
            requests: Requests::default(),
            events: VecDeque::new(),
            queued: 0,
            decodes_on_demand,
            is_starved: true,
            is_reconnecting: false,
            discards_events: false,
            failed_attempts: 0,
            random: fastrand::Rng::with_seed(seed),
            resume_address: None,
            closed: None,
        }
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    pub fn limits(&self) -> &Limits {
        self.codec.limits()
    }

    pub fn closed(&self) -> Option<&CloseReason> {
        self.closed.as_ref()
    }

    fn is_native(&self) -> bool {
        self.codec.wire().layout().is_none()
    }

    pub fn has_room(&self) -> bool {
        self.endpoint.backlog() < self.limits().backlog
    }

    pub fn send(&mut self, kind: Kind, message: &(impl Outgoing + ?Sized)) -> Result<(), Error> {
        if !self.endpoint.is_open() {
            let closing = || CloseKind::Closed.because("it is closing");
            return Err(Error::Closed(self.closed.clone().unwrap_or_else(closing)));
        } else if !self.has_room() {
            return Err(Error::Full(self.limits().backlog));
        }
        self.endpoint.send(&mut self.codec, kind, message)?;
        Ok(())
    }

    pub fn request<R: Request>(&mut self, request: &R, deadline: Time) -> Reply<R::Response> {
        match self.send(Kind::Request(self.requests.next_number()), request) {
            Ok(()) => self.requests.add(deadline, !self.is_native()),
            Err(error) => Reply::failed(error),
        }
    }

    pub fn set_transform(&mut self, transform: Box<dyn Transform>) -> Result<(), Error> {
        self.endpoint
            .set_transform(&mut self.codec, transform)
            .then_some(())
            .ok_or(Error::NoCustomStep)
    }

    /// Closes after what is queued. With `discard`, nobody will ask for further events.
    pub fn finish(&mut self, now: Time, discard: bool) {
        if discard {
            (self.discards_events, self.queued) = (true, 0);
            self.events.clear();
        }
        self.endpoint.close(&mut self.codec, now, CloseKind::Closed.because(""));
        self.dispatch(now, false);
    }

    #[inline]
    pub fn next_event(&mut self, now: impl FnOnce() -> Time) -> Option<Event> {
        // Refilling in halves keeps the cost of a call low.
        if !self.is_starved && self.queued <= self.limits().window / 2 {
            self.dispatch(now(), self.events.is_empty());
        }
        let event = self.events.pop_front()?;
        if let Event::Message(packet) = &event {
            self.queued -= size_of::<Event>() + packet.body.len();
        }
        Some(event)
    }

    #[inline]
    fn report(&mut self, event: Event) {
        if !self.discards_events && self.closed.is_none() {
            if let Event::Message(packet) = &event {
                self.queued += size_of::<Event>() + packet.body.len();
            }
            self.events.push_back(event);
        }
    }

    /// Moves messages from the endpoint to the application, as far as the window allows.
    fn dispatch(&mut self, now: Time, mut is_asked: bool) {
        self.is_starved = false;
        let (packing, is_native) = (*self.codec.packing(), self.is_native());
        while self.closed.is_none() && self.queued < self.limits().window {
            let is_wanted = is_asked || self.discards_events || !self.requests.is_empty();
            if self.decodes_on_demand && !is_wanted {
                return;
            }
            let Incoming { kind, frame } = match self.endpoint.next(&mut self.codec, now) {
                Ok(Some(incoming)) => incoming,
                Ok(None) => break,
                Err(reason) => return self.end(now, reason),
            };
            let packet = Packet::new(frame, packing);
            let number = match kind {
                Kind::Heartbeat => continue,
                Kind::Response(number) | Kind::Rejected(number) | Kind::Failed(number) => {
                    Some(number)
                }
                _ if is_native => None,
                _ => self.requests.next_answered_by(packet.id),
            };
            match number {
                Some(number) => self.requests.answer(number, answer(kind, packet)),
                None => {
                    self.report(Event::Message(packet));
                    is_asked = false;
                }
            }
        }
        self.is_starved = self.closed.is_some() || self.queued < self.limits().window;
    }

    fn end(&mut self, now: Time, reason: CloseReason) {
        self.requests.abandon(&reason);
        self.report(Event::Closed(reason.clone()));
        self.endpoint.close(&mut self.codec, now, reason.clone());
        (self.closed, self.is_starved) = (Some(reason), true);
    }

    /// A connection has been made.
    pub fn attach(&mut self, now: Time) {
        match self.is_native() {
            true => self.endpoint.reconnect(&mut self.codec, now),
            false => self.report(Event::Connected),
        }
    }

    /// Whether to read. A layout stops when the application does; the native wire never has to.
    pub fn wants_input(&self) -> bool {
        self.endpoint.link() == Link::Attached
            && !self.endpoint.saw_eof()
            && (self.is_starved || self.is_native())
    }

    /// Takes the result of a read: no bytes is the end of the stream.
    pub fn receive(&mut self, now: Time, read: io::Result<&[u8]>) {
        let lost = |cause: &dyn std::fmt::Display| CloseKind::ConnectionLost.because(cause);
        match read {
            Err(error) => return self.cut(now, lost(&error)),
            Ok([]) if self.is_native() => {
                return self.cut(now, lost(&"the server closed the connection"));
            }
            Ok([]) => self.endpoint.receive_eof(now),
            // What is left after a violation is read only so that the close is orderly.
            Ok(_) if self.closed.is_some() && !self.is_native() => {}
            Ok(bytes) => match self.endpoint.receive(&mut self.codec, now, bytes) {
                Some(Handshake::Established(address)) => {
                    self.resume_address = address;
                    self.report(Event::Connected);
                }
                Some(Handshake::Resumed) => {
                    (self.is_reconnecting, self.failed_attempts) = (false, 0);
                    self.report(Event::Resumed);
                }
                Some(Handshake::Retry(address)) => {
                    self.resume_address = address.or(self.resume_address.take());
                    return self.cut(now, lost(&"the server asked to try again"));
                }
                _ => {}
            },
        }
        self.dispatch(now, false);
    }

    pub fn cut(&mut self, now: Time, reason: CloseReason) {
        self.endpoint.cut(now, reason.clone());
        self.after_cut(now, reason);
    }

    fn after_cut(&mut self, now: Time, reason: CloseReason) {
        self.dispatch(now, false);
        if self.closed.is_some() && self.endpoint.link() == Link::Detached {
            self.endpoint.abort();
        }
        if self.endpoint.link() == Link::Detached
            && !std::mem::replace(&mut self.is_reconnecting, true)
        {
            self.report(Event::Reconnecting(reason));
        }
    }

    /// How long to wait before the next attempt to resume, and how many have failed.
    pub fn next_attempt(&mut self) -> (Duration, u32) {
        let failed = self.failed_attempts;
        self.failed_attempts += 1;
        let Some(doublings) = failed.checked_sub(1) else { return (Duration::ZERO, 0) };
        let backoff = (FIRST_BACKOFF * (1 << doublings.min(10))).min(MAX_BACKOFF);
        (backoff.mul_f64(0.5 + self.random.f64() / 2.0), failed)
    }

    pub fn wants_transmit(&self, now: Time) -> bool {
        self.endpoint.wants_transmit(&self.codec, now)
    }

    pub fn transmit(
        &mut self,
        now: Time,
        write: impl FnOnce(&[IoSlice<'_>]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        self.endpoint.transmit(&mut self.codec, now, write)
    }

    pub fn is_done_sending(&self) -> bool {
        self.endpoint.is_done_sending(&self.codec)
    }

    /// Drops a connection that has ended in both directions.
    pub fn hang_up(&mut self) {
        self.endpoint.abort();
    }

    /// Nothing will drive the session any more. What has arrived can still be taken.
    pub fn stop(&mut self, now: Time) {
        self.endpoint.fail(CloseKind::ConnectionLost.because("the client's runtime has shut down"));
        self.dispatch(now, false);
    }

    pub fn deadline(&self) -> Time {
        self.endpoint.deadline(&self.codec).min(self.requests.deadline())
    }

    pub fn handle_timeout(&mut self, now: Time) {
        self.requests.expire(now);
        self.endpoint.handle_timeout(&mut self.codec, now);
        self.after_cut(now, CloseKind::TimedOut.because("the server has gone silent"));
    }
}

fn answer(kind: Kind, packet: Packet) -> Result<Packet, Error> {
    match kind {
        Kind::Failed(_) => Err(Error::Failed(Failure::from_code(packet.id.main))),
        Kind::Rejected(_) => {
            let text = String::from_utf8_lossy(&packet.body).into();
            Err(Error::Rejected { code: packet.id.main as u32, text })
        }
        _ => Ok(packet),
    }
}
