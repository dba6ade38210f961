//! Workloads that echo or broadcast on connections that stay.

use super::Run;
use super::ledger::Ledger;
use super::relay::{BROADCAST, ECHO};
use super::shape::Pace;
use super::swarm::Ready;
use anyhow::{Result, ensure};
use framewire::proto::{Frame, Id, Time};
use std::time::Duration;

/// Long enough for a server to go back to sleep, and for a room's window to close.
const LONE_GAP: Duration = Duration::from_millis(5);

pub struct Traffic<'a> {
    run: &'a mut Run,
    ledger: Ledger,
    id: Id,
    order: Vec<usize>,
    /// Messages sent by the clock, and when the next is due.
    turn: usize,
    due: Time,
    start: Time,
}

impl<'a> Traffic<'a> {
    pub fn new(run: &'a mut Run) -> Result<Self> {
        let id = match run.shape.room_size {
            _ if !run.swarm.has_ids() => Id::default(),
            Some(_) => BROADCAST,
            None => ECHO,
        };
        let (ledger, order) = (Ledger::new(run.shape)?, run.shape.sending_order());
        let start = run.swarm.now();
        Ok(Self { run, ledger, id, order, turn: 0, due: start, start })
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
        let Run { swarm, bodies, calls, meter, .. } = &mut *self.run;
        let (id, mut account) = (self.id, self.ledger.account(ready.player));
        swarm.read(ready, |frame, now| {
            ensure!(frame.id == id, "a message arrived with id {} in place of {id}", frame.id);
            match bodies.read(frame.body).and_then(|stamp| account.settle(stamp)) {
                Ok(sent) => meter.record(sent, now),
                Err(_) if calls.are_overheard && calls.is_call(frame.body) => {}
                Err(error) => return Err(error),
            }
            Ok(())
        })
    }

    fn drain(mut self) -> Result<()> {
        let patience = self.run.patience;
        let deadline = self.run.swarm.now() + patience;
        while self.ledger.missing() > 0 {
            ensure!(
                self.run.swarm.now() < deadline,
                "{} deliveries were still missing {patience:?} after the last send",
                self.ledger.missing()
            );
            if let Some(ready) = self.run.swarm.wait(deadline)? {
                self.receive(ready)?;
                self.run.swarm.flush(ready.player)?;
            }
        }
        Ok(())
    }
}
