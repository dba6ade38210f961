//! Workloads that echo or broadcast on connections that stay.

use super::Run;
use super::body::Bodies;
use super::ledger::{Account, Ledger};
use super::meter::Meter;
use super::player::Sink;
use super::relay::Calls;
use super::shape::Pace;
use super::swarm::Ready;
use super::transcript::Transcript;
use anyhow::Result;
use framewire::proto::{Codec, Frame, Id, Time};
use std::time::Duration;

/// Long enough for a server to go back to sleep, and for a room's window to close.
const LONE_GAP: Duration = Duration::from_millis(5);

/// Bytes of transcript for one room, and for all of them.
const MAX_TRANSCRIPT: usize = 4 << 20;
const MAX_TRANSCRIPTS: usize = 32 << 20;

pub struct Traffic<'a> {
    run: &'a mut Run,
    ledger: Ledger,
    /// One for each room, or none where too few would read it to repay its writing.
    transcripts: Vec<Transcript>,
    server: Codec,
    /// Deliveries to each player.
    received: Vec<usize>,
    id: Id,
    order: Vec<usize>,
    /// Messages sent by the clock, and when the next is due.
    turn: usize,
    due: Time,
    start: Time,
}

impl<'a> Traffic<'a> {
    pub fn new(run: &'a mut Run) -> Result<Self> {
        let (id, server, shape) = (run.id(), run.swarm.server_codec(), run.shape);
        let rooms =
            shape.room_size.filter(|size| *size > 2).map(|size| shape.connections.div_ceil(size));
        let transcripts = (0..rooms.unwrap_or(0)).map(|_| Transcript::default()).collect();
        let received = vec![0; shape.connections];
        let (ledger, order) = (Ledger::new(run.shape)?, run.shape.sending_order());
        let start = run.swarm.now();
        Ok(Self {
            run,
            ledger,
            transcripts,
            server,
            received,
            id,
            order,
            turn: 0,
            due: start,
            start,
        })
    }

    /// Sends for the warm-up and the duration, then waits for what is missing.
    pub fn flow(mut self) -> Result<()> {
        self.run.meter.start(self.start);
        let pace = self.run.shape.pace;
        if let Pace::InFlight(limit) = pace {
            self.due = Time::NEVER;
            for player in self.order.clone() {
                self.top_up(player, limit)?;
                self.run.swarm.flush(player)?;
            }
        }
        loop {
            let now = self.run.swarm.now();
            if !self.run.meter.is_running(now)? {
                return self.drain();
            }
            self.send_due(now)?;
            if let Some(ready) = self.run.swarm.wait(self.due)? {
                self.receive(ready)?;
                match pace {
                    Pace::InFlight(limit) => self.top_up(ready.player, limit)?,
                    Pace::Lone if self.due == Time::NEVER && self.ledger.missing() == 0 => {
                        self.due = self.run.swarm.now() + LONE_GAP;
                    }
                    _ => {}
                }
                self.run.swarm.flush(ready.player)?;
            }
        }
    }

    /// Checks that one message reaches everybody that it should.
    pub fn roll_call(mut self) -> Result<()> {
        self.send(0, self.start)?;
        self.run.swarm.flush(0)?;
        self.drain()
    }

    fn send_due(&mut self, now: Time) -> Result<()> {
        // Bounded, so that a rate beyond this program's own reach still leaves time to read.
        for _ in 0..64 {
            if self.due > now {
                break;
            }
            let player = self.order[self.turn % self.order.len()];
            self.turn += 1;
            if let Pace::Rate(rate) = self.run.shape.pace {
                self.run.meter.sent_late(self.due, now);
                self.send(player, self.due)?;
                let seconds = self.turn as f64 / (rate * self.order.len() as f64);
                self.due = self.start + Duration::from_secs_f64(seconds);
            } else {
                self.send(player, now)?;
                self.due = Time::NEVER;
            }
            self.run.swarm.flush(player)?;
        }
        Ok(())
    }

    fn top_up(&mut self, player: usize, limit: u32) -> Result<()> {
        let Some(in_flight) = self.ledger.in_flight(player) else { return Ok(()) };
        let now = self.run.swarm.now();
        (in_flight..limit).try_for_each(|_| self.send(player, now))
    }

    #[inline]
    fn send(&mut self, player: usize, sent: Time) -> Result<()> {
        let body = self.run.bodies.write(self.ledger.issue(player, sent));
        self.run.swarm.send(player, &Frame::new(self.id, body))
    }

    fn receive(&mut self, ready: Ready) -> Result<()> {
        let Run { swarm, bodies, calls, meter, shape, .. } = &mut *self.run;
        let max_transcript = MAX_TRANSCRIPT.min(MAX_TRANSCRIPTS / self.transcripts.len().max(1));
        let checker = Checker {
            id: self.id,
            account: self.ledger.account(ready.player),
            received: &mut self.received[ready.player],
            transcript: self.transcripts.get_mut(ready.player / shape.audience()),
            max_transcript,
            server: &mut self.server,
            bodies,
            calls,
            meter,
        };
        swarm.read(ready, checker)
    }

    fn drain(mut self) -> Result<()> {
        while self.ledger.missing() > 0 {
            self.run.meter.check_patience(self.run.swarm.now(), self.ledger.missing())?;
            if let Some(ready) = self.run.swarm.wait(Time::NEVER)? {
                self.receive(ready)?;
                self.run.swarm.flush(ready.player)?;
            }
        }
        Ok(())
    }
}

/// Checks what one player receives.
struct Checker<'a> {
    id: Id,
    account: Account<'a>,
    received: &'a mut usize,
    transcript: Option<&'a mut Transcript>,
    max_transcript: usize,
    server: &'a mut Codec,
    bodies: &'a Bodies,
    calls: &'a Calls,
    meter: &'a mut Meter,
}

impl Sink for Checker<'_> {
    fn deliver(&mut self, frame: Frame<'_>, now: Time) -> Result<()> {
        if self.calls.are_overheard && self.calls.is_call(frame.body) {
            return Ok(());
        }
        let stamp = self.bodies.read_frame(self.id, frame)?;
        self.meter.record(self.account.settle(stamp)?, now);
        if let Some(transcript) = &mut self.transcript {
            transcript.note(*self.received, (stamp, &frame), self.server, self.max_transcript)?;
        }
        *self.received += 1;
        Ok(())
    }

    fn expected(&self) -> &[u8] {
        self.transcript.as_ref().map_or(&[], |transcript| transcript.frame(*self.received))
    }

    fn recognise(&mut self, bytes: &[u8], now: Time) -> Result<usize> {
        let Some(transcript) = &self.transcript else { return Ok(0) };
        let (stamps, len) = transcript.recognise(*self.received, bytes);
        for stamp in stamps {
            self.meter.record(self.account.settle(*stamp)?, now);
        }
        *self.received += stamps.len();
        Ok(len)
    }
}
