//! The state machine of a native session, for both ends.

use super::control::{Control, Hello, Resume, Ticket, Timing};
use super::frame::Header;
use super::intake::{Found, Intake, Scan};
use super::{MAGIC, VERSION};
use crate::buffer::Pool;
use crate::outbox::Outbox;
use crate::{CloseKind, CloseReason, Codec, Inbox, Incoming, Limits, Time, Violation};
use std::time::Duration;
use subtle::ConstantTimeEq;

/// A lead this short, such as a handshake frame, is extended into a full round and not sent alone.
const SMALL_LEAD: usize = 256;

/// A step in opening a connection that the endpoint's owner must know of.
#[derive(Debug)]
pub enum Handshake {
    /// Server: a client wants a session. Call `accept` or `close`.
    Hello(Hello),
    /// Server: this connection is for another endpoint. Call `resume` on that one.
    Resume(Resume),
    /// The session has begun at both ends. A client is told the server's own address, if it has one.
    Established(Option<String>),
    /// Client: the session goes on. The replay follows.
    Resumed,
    /// Client: drop this connection and try again, at this address if there is one.
    Retry(Option<String>),
}

/// Why a session did not take a connection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ResumeError {
    /// The token is not this session's. The session is untouched.
    WrongToken,
    /// A later attempt has already been made. The session is untouched.
    Superseded,
    /// The client's count cannot be true, so the session has ended.
    Impossible(Violation),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    AwaitingHello,
    /// The server's owner has yet to answer the hello.
    Deciding,
    /// The welcome has been sent, but may not have arrived.
    Provisional,
    AwaitingWelcome,
    Resuming,
    Open,
}

/// The last frame that this end sends on a connection.
#[derive(Clone, Debug)]
pub(crate) enum Farewell {
    Close(CloseReason),
    Retry(String),
    /// A client's receipt for the server's close.
    Bye,
}

#[derive(Debug)]
pub(crate) struct NativeSession {
    phase: Phase,
    intake: Intake,
    ticket: Option<Ticket>,
    attempt: u64,
    peer_window: u64,
    /// The furthest that any round has reached, on any connection.
    high_water: u64,
    timing: Timing,
    rtt: Option<Duration>,
    last_heard: Time,
    /// The handshake's deadline, and after it the next ping's time.
    next_beat: Time,
    ping_due: bool,
    /// Only a pong that was asked for is worth a pass over the latest-wins slots.
    awaits_pong: bool,
    pong_due: Option<u64>,
    preface_sent: bool,
    farewell: Option<Box<Farewell>>,
    farewell_sent: bool,
    /// Nothing is left to resume: the close has been received, or the peer broke the rules.
    is_over: bool,
    is_deaf: bool,
}

impl NativeSession {
    pub fn new(limits: &Limits, now: Time) -> Self {
        let Limits { heartbeat, silence, resume_window, .. } = *limits;
        Self {
            phase: Phase::AwaitingHello,
            intake: Intake::new(),
            ticket: None,
            attempt: 0,
            peer_window: 0,
            high_water: 0,
            timing: Timing { heartbeat, silence, resume_window },
            rtt: None,
            last_heard: now,
            next_beat: now + limits.handshake_timeout,
            ping_due: false,
            awaits_pong: false,
            pong_due: None,
            preface_sent: false,
            farewell: None,
            farewell_sent: false,
            is_over: false,
            is_deaf: false,
        }
    }

    pub fn rtt(&self) -> Option<Duration> {
        self.rtt
    }

    /// For how long after a cut the session can be resumed, if it can.
    pub fn resume_window(&self) -> Option<Duration> {
        (self.ticket.is_some() && !self.is_over).then_some(self.timing.resume_window)
    }

    #[inline]
    fn is_streaming(&self) -> bool {
        matches!(self.phase, Phase::Provisional | Phase::Open)
    }

    fn send(&mut self, control: &Control, outbox: &mut Outbox, pool: &mut Pool) {
        let lead = outbox.lead.tail(pool);
        if !std::mem::replace(&mut self.preface_sent, true) {
            lead.extend_from_slice(&MAGIC);
            lead.push(VERSION);
        }
        control.write(lead);
    }

    fn enter(&mut self, phase: Phase, now: Time) {
        (self.phase, self.last_heard) = (phase, now);
        self.next_beat = now + self.timing.heartbeat;
    }

    pub fn greet(&mut self, hello: Hello, outbox: &mut Outbox, codec: &mut Codec) {
        self.phase = Phase::AwaitingWelcome;
        self.send(
            &Control::Hello { window: codec.limits.window as u64, hello },
            outbox,
            &mut codec.pool,
        );
    }

    pub fn accept(
        &mut self,
        ticket: Ticket,
        address: &str,
        outbox: &mut Outbox,
        codec: &mut Codec,
        now: Time,
    ) {
        self.ticket = Some(ticket);
        self.enter(Phase::Provisional, now);
        let (window, timing) = (codec.limits.window as u64, self.timing);
        self.send(
            &Control::Welcome { ticket, window, timing, address: address.into() },
            outbox,
            &mut codec.pool,
        );
    }

    pub fn cut(&mut self, inbox: &mut Inbox, outbox: &mut Outbox) {
        self.intake.cut(inbox);
        outbox.end_round();
        (self.preface_sent, self.farewell_sent) = (false, false);
        (self.ping_due, self.pong_due) = (false, None);
    }

    pub fn reconnect(&mut self, outbox: &mut Outbox, codec: &mut Codec, now: Time) {
        let Some(ticket) = self.ticket else { return };
        self.attempt += 1;
        (self.phase, self.next_beat) = (Phase::Resuming, now + codec.limits.handshake_timeout);
        let resume = Resume { ticket, attempt: self.attempt, received: self.intake.received };
        self.send(&Control::Resume(resume), outbox, &mut codec.pool);
    }

    /// Returns whether this resume is also what establishes the session.
    pub fn resume(
        &mut self,
        request: &Resume,
        inbox: &mut Inbox,
        outbox: &mut Outbox,
        codec: &mut Codec,
        now: Time,
    ) -> Result<bool, ResumeError> {
        let matches = |ticket: Ticket| bool::from(ticket.token.ct_eq(&request.ticket.token));
        if self.is_over || !self.ticket.is_some_and(matches) {
            return Err(ResumeError::WrongToken);
        } else if request.attempt <= self.attempt {
            return Err(ResumeError::Superseded);
        }
        self.attempt = request.attempt;
        self.cut(inbox, outbox);
        self.rewind(request.received, outbox).map_err(ResumeError::Impossible)?;
        self.intake.skip_preface();
        let establishes = self.phase == Phase::Provisional;
        self.enter(Phase::Open, now);
        self.send(&Control::Resumed { received: self.intake.received }, outbox, &mut codec.pool);
        Ok(establishes)
    }

    fn rewind(&mut self, received: u64, outbox: &mut Outbox) -> Result<(), Violation> {
        let (min, max) = (outbox.start(), self.high_water);
        if !(min..=max).contains(&received) {
            return Err(Violation::Impossible { field: "resume count", found: received, min, max });
        } else if frame_end(outbox, min, received) != received {
            return Err(Violation::MisalignedCount(received));
        }
        outbox.rewind(received);
        Ok(())
    }

    /// Looks through the bytes that have been added to the inbox. An `Err` is the end of input,
    /// which the owner sees after the messages before it.
    #[inline]
    pub fn receive(
        &mut self,
        inbox: &mut Inbox,
        outbox: &mut Outbox,
        codec: &mut Codec,
        now: Time,
        handshake: &mut Option<Handshake>,
    ) -> Result<(), CloseReason> {
        self.last_heard = now;
        let (mut scan, mut closed) = (Scan::new(inbox), None);
        let mut result = Ok(());
        while result.is_ok() && !self.is_deaf {
            result = match self.intake.scan(
                &mut scan,
                inbox,
                &codec.limits,
                self.phase == Phase::Open,
            ) {
                Ok(Found::Nothing) => break,
                Ok(Found::Message(type_byte)) => Err(Violation::UnexpectedFrame(type_byte)),
                Ok(Found::Control(_, Control::Close(reason))) => {
                    // A client may not choose what the server's application and metrics are told.
                    let is_claim = codec.is_server() && reason.kind != CloseKind::Closed;
                    let claim =
                        |reason| CloseKind::Closed.because(format!("the client says {reason}"));
                    closed = closed.or(Some(if is_claim { claim(reason) } else { reason }));
                    self.peer_closed(outbox, codec);
                    Ok(())
                }
                Ok(Found::Control(type_byte, control)) => self
                    .obey(type_byte, control, outbox, codec, now)
                    .map(|step| *handshake = step.or(handshake.take())),
                Err(violation) => Err(violation),
            };
        }
        let result = self.intake.finish(scan, inbox, &codec.limits, now).and(result);
        if result.is_err() {
            self.condemn();
        }
        if self.is_deaf {
            inbox.queue.truncate(inbox.scanned);
        }
        closed.map_or(Ok(result?), Err)
    }

    /// The peer broke the rules, so its acks can no longer be waited for.
    pub fn condemn(&mut self) {
        (self.is_over, self.is_deaf) = (true, true);
        self.intake.frame_started = Time::NEVER;
    }

    fn peer_closed(&mut self, outbox: &mut Outbox, codec: &Codec) {
        if !codec.is_server() {
            self.abandon(outbox);
            (self.is_over, self.is_deaf) = (true, true);
            (self.farewell, self.farewell_sent) = (Some(Box::new(Farewell::Bye)), false);
        }
    }

    fn obey(
        &mut self,
        type_byte: u8,
        control: Control,
        outbox: &mut Outbox,
        codec: &mut Codec,
        now: Time,
    ) -> Result<Option<Handshake>, Violation> {
        let some_text = |text: String| Some(text).filter(|text| !text.is_empty());
        match (self.phase, control) {
            (Phase::Open | Phase::Provisional, Control::Ack(count)) => {
                let (min, max) = (outbox.start(), outbox.sent());
                if !(min..=max).contains(&count) {
                    return Err(Violation::Impossible { field: "ack", found: count, min, max });
                }
                outbox.acknowledge(count, &mut codec.pool);
                if std::mem::replace(&mut self.phase, Phase::Open) == Phase::Provisional {
                    self.rtt = Some(now + self.timing.heartbeat - self.next_beat);
                    return Ok(Some(Handshake::Established(None)));
                }
            }
            (Phase::Open, Control::Ping(stamp)) => self.pong_due = Some(stamp),
            (Phase::Open, Control::Pong(stamp)) => {
                let sent = (Time::ZERO + Duration::from_micros(stamp)).min(now);
                self.rtt = Some(now - sent);
                if std::mem::take(&mut self.awaits_pong) {
                    outbox.confirm_latest(sent);
                }
            }
            (_, Control::Bye) if self.farewell_sent && codec.is_server() => self.is_over = true,
            (Phase::AwaitingHello, Control::Hello { window, hello }) => {
                (self.phase, self.next_beat, self.peer_window) =
                    (Phase::Deciding, Time::NEVER, window);
                return Ok(Some(Handshake::Hello(hello)));
            }
            (Phase::AwaitingHello, Control::Resume(resume)) => {
                self.phase = Phase::Deciding;
                return Ok(Some(Handshake::Resume(resume)));
            }
            (Phase::AwaitingWelcome, Control::Welcome { ticket, window, timing, address }) => {
                (self.ticket, self.peer_window, self.timing) = (Some(ticket), window, timing);
                self.enter(Phase::Open, now);
                (self.intake.ack_due, self.ping_due) = (Time::ZERO, true);
                return Ok(Some(Handshake::Established(some_text(address))));
            }
            (Phase::Resuming, Control::Resumed { received }) => {
                self.rewind(received, outbox)?;
                self.enter(Phase::Open, now);
                self.ping_due = true;
                return Ok(Some(Handshake::Resumed));
            }
            (Phase::Resuming, Control::Retry { address }) => {
                return Ok(Some(Handshake::Retry(some_text(address))));
            }
            _ => return Err(Violation::UnexpectedFrame(type_byte)),
        }
        Ok(None)
    }

    #[inline(always)]
    pub fn next<'a>(
        &mut self,
        inbox: &'a mut Inbox,
        codec: &'a mut Codec,
        now: Time,
    ) -> Result<Option<Incoming<'a>>, Violation> {
        self.intake.next(inbox, codec.limits.max_message, &mut codec.decoded, now)
    }

    #[inline]
    pub fn count_handled(&mut self, now: Time, len: usize) {
        self.intake.count_handled(now, len);
    }

    pub fn skip(&mut self, now: Time, len: usize) {
        self.intake.skip(now, len);
    }

    pub fn discard(&mut self, inbox: &mut Inbox) {
        self.intake.discard(inbox);
    }

    pub fn say_farewell(&mut self, farewell: Farewell) {
        self.farewell.get_or_insert_with(|| Box::new(farewell));
    }

    /// Drops the output that the peer cannot have seen.
    pub fn abandon(&mut self, outbox: &mut Outbox) {
        outbox.drop_after(self.high_water);
    }

    /// Whether this end will write no more on this connection. A closing client still acks.
    pub fn is_done_sending(&self, codec: &Codec) -> bool {
        self.farewell_sent && (codec.is_server() || self.is_over)
    }

    /// Frames may start before this position.
    #[inline]
    fn window_end(&self, outbox: &Outbox) -> u64 {
        outbox.start().saturating_add(self.peer_window)
    }

    #[inline]
    fn farewell_is_due(&self, outbox: &Outbox) -> bool {
        let waits = match self.phase {
            _ if self.is_deaf => false,
            Phase::AwaitingHello | Phase::Deciding => false,
            Phase::AwaitingWelcome | Phase::Resuming => true,
            Phase::Provisional | Phase::Open => outbox.released() < outbox.end(),
        };
        self.farewell.is_some() && !self.farewell_sent && !waits
    }

    #[inline]
    pub fn wants_transmit(&self, outbox: &Outbox, codec: &Codec) -> bool {
        let released = outbox.released();
        let has_news = || {
            released < outbox.end().min(self.window_end(outbox))
                || outbox.has_latest_by(released)
                || self.ping_due
                || self.pong_due.is_some()
                || self.intake.ack_is_urgent(&codec.limits)
        };
        outbox.is_mid_round()
            || self.farewell_is_due(outbox)
            || (self.is_streaming() && !self.is_done_sending(codec) && has_news())
    }

    /// Starts the next round, if the last is over.
    #[inline]
    pub fn prepare(&mut self, outbox: &mut Outbox, codec: &mut Codec, now: Time) {
        let is_busy = outbox.sent() < outbox.released() || outbox.lead.len() > SMALL_LEAD;
        if is_busy || self.is_done_sending(codec) {
            return;
        }
        let pool = &mut codec.pool;
        if self.is_streaming() {
            if let Some(ack) = self.intake.take_ack() {
                self.send(&ack, outbox, pool);
            }
            if let Some(stamp) = self.pong_due.take() {
                self.send(&Control::Pong(stamp), outbox, pool);
            }
            if std::mem::take(&mut self.ping_due) {
                self.awaits_pong = true;
                self.send(&Control::Ping((now - Time::ZERO).as_micros() as u64), outbox, pool);
            }
            let end = match self.window_end(outbox) {
                limit if limit < outbox.end() => frame_end(outbox, outbox.released(), limit),
                _ => outbox.end(),
            };
            outbox.release(end, now, true, pool);
            self.high_water = self.high_water.max(end);
        }
        if outbox.sent() == outbox.released() && self.farewell_is_due(outbox) {
            let control = match self.farewell.as_deref() {
                Some(Farewell::Close(reason)) => Control::Close(reason.clone()),
                Some(Farewell::Retry(address)) => Control::Retry { address: address.clone() },
                Some(Farewell::Bye) | None => Control::Bye,
            };
            self.send(&control, outbox, pool);
            self.farewell_sent = true;
        }
    }

    fn frame_deadline(&self, inbox: &Inbox, limits: &Limits) -> Time {
        limits.frame_deadline(self.intake.frame_started, inbox.queue.len() - inbox.scanned)
    }

    #[inline]
    pub fn deadline(&self, inbox: &Inbox, limits: &Limits) -> Time {
        if !self.is_streaming() {
            return self.next_beat;
        }
        let ack = Some(self.intake.ack_due).filter(|due| *due > Time::ZERO).unwrap_or(Time::NEVER);
        let silence = self.last_heard + self.timing.silence;
        self.next_beat.min(ack).min(silence).min(self.frame_deadline(inbox, limits))
    }

    /// An `Err` means that the connection counts as cut.
    pub fn handle_timeout(
        &mut self,
        inbox: &Inbox,
        limits: &Limits,
        now: Time,
    ) -> Result<(), CloseReason> {
        let timed_out = |what, limit: Duration| {
            Err(CloseKind::TimedOut.because(format!("{what} of {limit:?}")))
        };
        if !self.is_streaming() {
            return match self.next_beat <= now {
                true => timed_out(
                    "the native hello was not complete within the handshake_timeout",
                    limits.handshake_timeout,
                ),
                false => Ok(()),
            };
        }
        if self.last_heard + self.timing.silence <= now {
            return timed_out("nothing arrived within the silence limit", self.timing.silence);
        } else if self.frame_deadline(inbox, limits) <= now {
            return Err(limits.slow_frame(inbox.queue.len() - inbox.scanned));
        }
        if self.next_beat <= now {
            (self.ping_due, self.next_beat) = (true, now + self.timing.heartbeat);
        }
        if self.intake.ack_due <= now {
            self.intake.ack_due = Time::ZERO;
        }
        Ok(())
    }
}

/// The first end of a frame at or after `target`, walking from the frame that starts at `from`.
fn frame_end(outbox: &Outbox, mut from: u64, target: u64) -> u64 {
    for mut slice in outbox.slices(from) {
        while !slice.is_empty() {
            if from >= target {
                return from;
            }
            // Only an ack for part of a frame can leave anything else here.
            let len = Header::of(slice).map_or(slice.len(), |header| header.len);
            slice = &slice[len..];
            from += len as u64;
        }
    }
    from
}
