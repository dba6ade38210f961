//! One end of a connection on a layout.

use super::column::Values;
use super::{Heartbeat, Layout};
use crate::codec::Framer;
use crate::outbox::Outbox;
use crate::{
    CloseKind, CloseReason, Codec, Frame, Inbox, Incoming, Kind, Stranger, Time, Transform,
    Violation,
};
use std::io::{self, IoSlice};
use std::time::Duration;

pub(crate) struct LayoutSession {
    transform: Option<Box<dyn Transform>>,
    /// Since when the inbox has lacked a whole frame, with no new byte. Read timers run only then,
    /// since a session whose dispatch is paused is not being read.
    starved_since: Time,
    frame_started: Time,
    /// On a server, when `send_gap` allows the next frame; on a client, the next heartbeat.
    next_send: Time,
    /// With `send_gap`, what is unwritten of the current frame.
    frame_left: u32,
    unanswered_heartbeats: u16,
    has_decoded: bool,
}

#[inline(always)]
fn layout(framer: &Framer) -> &Layout {
    framer.wire.layout().expect("an endpoint keeps the wire that it was made with")
}

#[inline]
fn send_gap(codec: &Codec) -> Option<Duration> {
    layout(&codec.framer).spec.send_gap.filter(|_| codec.is_server())
}

fn idle_timeout(codec: &Codec) -> Option<Duration> {
    let heartbeat = layout(&codec.framer).spec.heartbeat.as_ref();
    codec.limits.idle_timeout.or(heartbeat.and_then(|heartbeat| heartbeat.idle_timeout))
}

/// What a client sends by itself, and how often.
fn own_heartbeat(codec: &Codec) -> Option<(&Heartbeat, Duration)> {
    let heartbeat = layout(&codec.framer).spec.heartbeat.as_ref().filter(|_| !codec.is_server())?;
    Some((heartbeat, idle_timeout(codec)? / 3))
}

impl LayoutSession {
    pub fn new(codec: &Codec, now: Time) -> Self {
        Self {
            transform: None,
            starved_since: now,
            frame_started: Time::NEVER,
            next_send: own_heartbeat(codec).map_or(Time::ZERO, |(_, interval)| now + interval),
            frame_left: 0,
            unanswered_heartbeats: 0,
            has_decoded: false,
        }
    }

    #[inline]
    pub fn heard(&mut self) {
        self.starved_since = Time::NEVER;
    }

    /// Notes that whole frames have been taken from the inbox directly.
    #[inline]
    pub fn took_frames(&mut self) {
        (self.frame_started, self.has_decoded) = (Time::NEVER, true);
    }

    #[inline]
    pub fn next<'a>(
        &mut self,
        inbox: &'a mut Inbox,
        outbox: &mut Outbox,
        ended: Option<&CloseReason>,
        codec: &'a mut Codec,
        now: Time,
    ) -> Result<Option<Incoming<'a>>, CloseReason> {
        let framer = &codec.framer;
        let quick = layout(framer).plan(framer.direction.reverse()).quick.as_ref();
        let plain = quick.and_then(|quick| quick.measure(inbox.queue.bytes(), framer.max_message));
        let Some((id, body, len)) = plain else {
            return self.next_in_general(inbox, outbox, ended, codec, now);
        };
        self.took_frames();
        let frame = Frame::new(id, &inbox.queue.advance(len)[body..]);
        Ok(Some(Incoming { kind: Kind::Message, frame }))
    }

    fn next_in_general<'a>(
        &mut self,
        inbox: &'a mut Inbox,
        outbox: &mut Outbox,
        ended: Option<&CloseReason>,
        codec: &'a mut Codec,
        now: Time,
    ) -> Result<Option<Incoming<'a>>, CloseReason> {
        let is_server = codec.is_server();
        let Codec { framer, decoded, pool, .. } = codec;
        let layout = layout(framer);
        let plan = layout.plan(framer.direction.reverse());
        let (mut values, max) = (Values::default(), framer.max_message);
        let extent = match plan.measure(inbox.queue.bytes(), &mut inbox.scanned, max, &mut values) {
            Ok(Some(extent)) => extent,
            Ok(None) => {
                if let Some(reason) = ended {
                    return Err(self.ending(reason.clone(), inbox.queue.bytes()));
                }
                self.starved_since = self.starved_since.min(now);
                if !inbox.queue.is_empty() {
                    self.frame_started = self.frame_started.min(now);
                }
                return Ok(None);
            }
            Err(violation) => return Err(self.explain(violation.into(), inbox.queue.bytes())),
        };
        let bytes = inbox.queue.advance(extent.len);
        let frame =
            match plan.open(bytes, &extent, values, max, decoded, self.transform.as_deref_mut()) {
                Ok(frame) => frame,
                Err(violation) => return Err(self.explain(violation.into(), bytes)),
            };
        self.took_frames();

        let mut kind = Kind::Message;
        if let Some(heartbeat) = &layout.spec.heartbeat {
            let reply = heartbeat.reply.unwrap_or(heartbeat.id);
            if is_server && frame.id == heartbeat.id {
                kind = Kind::Heartbeat;
                framer.encode(kind, Frame { id: reply, ..frame }, outbox.tail(pool)).map_err(
                    |error| {
                        CloseKind::Violation
                            .because(format!("the heartbeat cannot be answered: {error}"))
                    },
                )?;
            } else if self.unanswered_heartbeats > 0 && frame.id == reply {
                kind = Kind::Heartbeat;
                self.unanswered_heartbeats -= 1;
            }
        }
        Ok(Some(Incoming { kind, frame }))
    }

    /// Why input ended, given the bytes that were left over.
    fn ending(&self, reason: CloseReason, leftover: &[u8]) -> CloseReason {
        match reason.kind {
            CloseKind::Closed if !leftover.is_empty() => {
                self.explain(Violation::Truncated(leftover.len()).into(), leftover)
            }
            _ => self.explain(reason, leftover),
        }
    }

    #[cold]
    fn explain(&self, reason: CloseReason, bytes: &[u8]) -> CloseReason {
        match Stranger::recognise(bytes).filter(|_| !self.has_decoded) {
            Some(stranger) => {
                reason.kind.because(format!("{}; {}", reason.detail, Violation::Stranger(stranger)))
            }
            None => reason,
        }
    }

    /// What was sent before keeps the transform that was in force then.
    pub fn set_transform(
        &mut self,
        transform: Box<dyn Transform>,
        outbox: &mut Outbox,
        codec: &mut Codec,
    ) -> Result<(), CloseReason> {
        self.stage(outbox, codec)?;
        self.transform = Some(transform);
        Ok(())
    }

    /// Moves all output into the lead, in its final form.
    fn stage(&mut self, outbox: &mut Outbox, codec: &mut Codec) -> Result<(), CloseReason> {
        let Codec { framer, pool, .. } = codec;
        let (staged, end) = (outbox.lead.len(), outbox.end());
        outbox.release(end, Time::ZERO, false, pool);
        outbox.copy_to_lead(end, pool);
        outbox.acknowledge(end, pool);
        let Some(transform) = self.transform.as_deref_mut() else { return Ok(()) };
        let mut shared = pool.take();
        shared.extend_from_slice(&outbox.lead.bytes()[staged..]);
        outbox.lead.truncate(staged);
        let Framer { wire, direction, max_message, scratch, .. } = framer;
        let result = wire.layout().map_or(Ok(()), |layout| {
            let out = outbox.lead.tail(pool);
            layout.plan(*direction).personalise(&shared, transform, *max_message, scratch, out)
        });
        pool.give(shared);
        result
    }

    #[inline]
    pub fn wants_transmit(&self, outbox: &Outbox, codec: &Codec, now: Time) -> bool {
        outbox.backlog() > 0 && (self.next_send <= now || !codec.is_server())
    }

    /// Starts the next round, if the last is over.
    #[inline]
    pub fn prepare(&mut self, outbox: &mut Outbox, codec: &mut Codec) -> Result<(), CloseReason> {
        if outbox.is_mid_round() {
            Ok(())
        } else if self.transform.is_some() || send_gap(codec).is_some() {
            self.stage(outbox, codec)
        } else {
            outbox.release(outbox.end(), Time::ZERO, false, &mut codec.pool);
            Ok(())
        }
    }

    #[inline]
    pub fn transmit(
        &mut self,
        outbox: &mut Outbox,
        codec: &mut Codec,
        now: Time,
        write: impl FnOnce(&[IoSlice<'_>]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let Some(gap) = send_gap(codec) else {
            let written = outbox.write(None, &mut codec.pool, write)?;
            outbox.acknowledge(outbox.sent(), &mut codec.pool);
            return Ok(written);
        };
        if self.frame_left == 0 {
            let (plan, lead) =
                (layout(&codec.framer).plan(codec.framer.direction), outbox.lead.bytes());
            let extent =
                plan.measure(lead, &mut 0, codec.limits.max_message, &mut Values::default());
            self.frame_left = extent.ok().flatten().map_or(lead.len(), |extent| extent.len) as u32;
        }
        let written = outbox.write(Some(self.frame_left as usize), &mut codec.pool, write)?;
        self.frame_left -= written as u32;
        if self.frame_left == 0 {
            self.next_send = now + gap;
        }
        Ok(written)
    }

    fn read_deadlines(&self, inbox: &Inbox, codec: &Codec) -> [Time; 2] {
        let idle = idle_timeout(codec).map_or(Time::NEVER, |idle| self.starved_since + idle);
        let started =
            if self.starved_since == Time::NEVER { Time::NEVER } else { self.frame_started };
        [idle, codec.limits.frame_deadline(started, inbox.queue.len())]
    }

    /// `reading` says whether more input is expected.
    #[inline]
    pub fn deadline(&self, inbox: &Inbox, outbox: &Outbox, codec: &Codec, reading: bool) -> Time {
        let waits_to_send = match codec.is_server() {
            true => self.next_send > Time::ZERO && outbox.backlog() > 0,
            false => self.next_send > Time::ZERO && reading,
        };
        let send = if waits_to_send { self.next_send } else { Time::NEVER };
        let [idle, frame] = self.read_deadlines(inbox, codec);
        if reading { send.min(idle).min(frame) } else { send }
    }

    pub fn handle_timeout(
        &mut self,
        inbox: &Inbox,
        outbox: &mut Outbox,
        codec: &mut Codec,
        now: Time,
        reading: bool,
    ) -> Result<(), CloseReason> {
        if self.next_send > Time::ZERO && self.next_send <= now {
            self.next_send = Time::ZERO;
            if let Some((heartbeat, interval)) = own_heartbeat(codec).filter(|_| reading) {
                let frame = Frame { id: heartbeat.id, ..Frame::new(0, &[]) };
                self.next_send = now + interval;
                self.unanswered_heartbeats = self.unanswered_heartbeats.saturating_add(1);
                codec.framer.encode(Kind::Heartbeat, frame, outbox.tail(&mut codec.pool)).map_err(
                    |error| {
                        CloseKind::Violation.because(format!("no heartbeat can be sent: {error}"))
                    },
                )?;
            }
        }
        let [idle, frame] = self.read_deadlines(inbox, codec);
        if reading && idle <= now {
            let limit = idle_timeout(codec).unwrap_or_default();
            Err(CloseKind::TimedOut
                .because(format!("nothing arrived within the idle_timeout of {limit:?}")))
        } else if reading && frame <= now {
            Err(codec.limits.slow_frame(inbox.queue.len()))
        } else {
            Ok(())
        }
    }
}
