//! Closed loops of echoes, from messages that are encoded beforehand.

use super::Run;
use super::body::{Bodies, Stamp};
use super::meter::Meter;
use super::player::Sink;
use super::shape::{Pace, Shape};
use super::tape::Tape;
use anyhow::{Result, ensure};
use framewire::proto::{Frame, Id, Time};
use std::collections::VecDeque;
use std::ops::Range;

/// Bytes of bodies to prepare. A load that needs more encodes as it goes.
const MAX_PREPARED: usize = 64 << 20;

/// One player's messages. It has twice as many as may be in flight and goes round them, so that
/// no message that is out can be taken for another.
struct Cycle {
    requests: Tape,
    replies: Tape,
    len: usize,
    /// The message that is due back.
    next: usize,
    in_flight: usize,
    /// When each batch that is out was sent, and how many of it are left.
    batches: VecDeque<(Time, usize)>,
}

impl Cycle {
    /// `count` messages from `start`, as far as they go before the cycle starts over.
    fn span(&self, start: usize, count: usize) -> Range<usize> {
        start..self.len.min(start + count)
    }

    fn top_up(&mut self, run: &mut Run, player: usize) {
        let count = self.len / 2 - self.in_flight;
        if count > 0 {
            let first = self.span((self.next + self.in_flight) % self.len, count);
            let wrapped = 0..count - first.len();
            run.swarm.push(player, self.requests.slice(first));
            run.swarm.push(player, self.requests.slice(wrapped));
            self.batches.push_back((run.swarm.now(), count));
            self.in_flight += count;
        }
    }

    fn settle(&mut self, mut count: usize, now: Time, meter: &mut Meter) {
        (self.next, self.in_flight) = ((self.next + count) % self.len, self.in_flight - count);
        while count > 0
            && let Some((sent, left)) = self.batches.front_mut()
        {
            let taken = count.min(*left);
            meter.record_many(*sent, now, taken as u64);
            (*left, count) = (*left - taken, count - taken);
            if *left == 0 {
                self.batches.pop_front();
            }
        }
    }
}

struct Checker<'a> {
    player: u32,
    id: Id,
    cycle: &'a mut Cycle,
    bodies: &'a Bodies,
    meter: &'a mut Meter,
}

impl Sink for Checker<'_> {
    fn deliver(&mut self, frame: Frame<'_>, now: Time) -> Result<()> {
        let stamp = self.bodies.read_frame(self.id, frame)?;
        stamp.expect(Stamp { who: self.player, number: self.cycle.next as u32 })?;
        ensure!(self.cycle.in_flight > 0, "a message arrived that was never sent");
        self.cycle.settle(1, now, self.meter);
        Ok(())
    }

    fn expected(&self) -> &[u8] {
        self.cycle.replies.slice(self.cycle.span(self.cycle.next, 1))
    }

    fn recognise(&mut self, bytes: &[u8], now: Time) -> Result<usize> {
        let (cycle, mut taken) = (&mut *self.cycle, 0);
        loop {
            let due = cycle.span(cycle.next, cycle.in_flight);
            let found = cycle.replies.leading(due, &bytes[taken..]);
            if found.is_empty() {
                return Ok(taken);
            }
            cycle.settle(found.len(), now, self.meter);
            taken += cycle.replies.slice(found).len();
        }
    }
}

/// How many messages each player needs, if `shape` is a load for this module.
pub fn cycle_len(shape: &Shape) -> Option<usize> {
    let (Pace::InFlight(limit), None) = (shape.pace, shape.room_size) else { return None };
    let len = 2 * limit as usize;
    (len.saturating_mul(shape.size).saturating_mul(shape.connections) <= MAX_PREPARED)
        .then_some(len)
}

/// Sends for the warm-up and the duration, then waits for what is missing.
pub fn flow(run: &mut Run, len: usize) -> Result<()> {
    let (id, mut server) = (run.id(), run.swarm.server_codec());
    let mut cycles = Vec::new();
    for who in 0..run.shape.connections as u32 {
        let (mut requests, mut replies, batches) = <(Tape, Tape, _)>::default();
        for number in 0..len as u32 {
            let frame = Frame::new(id, run.bodies.write(Stamp { who, number }));
            requests.push(run.swarm.codec(), &frame)?;
            replies.push(&mut server, &frame)?;
        }
        cycles.push(Cycle { requests, replies, len, next: 0, in_flight: 0, batches });
    }
    run.meter.start(run.swarm.now());
    for (player, cycle) in cycles.iter_mut().enumerate() {
        cycle.top_up(run, player);
        run.swarm.flush(player)?;
    }
    let mut missing = cycles.len() * len / 2;
    while missing > 0 {
        let now = run.swarm.now();
        let is_running = run.meter.is_running(now)?;
        run.meter.check_patience(now, missing as u64)?;
        if let Some(ready) = run.swarm.wait(Time::NEVER)? {
            let (Run { swarm, bodies, meter, .. }, player) = (&mut *run, ready.player);
            let cycle = &mut cycles[player];
            missing -= cycle.in_flight;
            swarm.read(ready, Checker { player: player as u32, id, cycle, bodies, meter })?;
            if is_running {
                cycle.top_up(run, player);
            }
            missing += cycle.in_flight;
            run.swarm.flush(player)?;
        }
    }
    Ok(())
}
