//! The relay's ids, and the single exchanges with it that are not traffic.

use super::body::{Bodies, Content, Stamp};
use super::shape::Shape;
use super::swarm::{Ready, Swarm};
use anyhow::{Result, ensure};
use framewire::proto::{Frame, Id, Time, Wire};
use std::time::Duration;

pub const ECHO: Id = Id::new(1);
pub const JOIN: Id = Id::new(2);
pub const BROADCAST: Id = Id::new(3);

/// Set in the `who` of a call, which no player's number has.
const CALL: u32 = 1 << 23;
/// Calls only open the way for traffic, so they need not be as long.
const MAX_CALL: usize = 64;

/// Echoes and joins, of which a player has one out at a time.
pub struct Calls {
    bodies: Bodies,
    /// On a wire with no id, a server that broadcasts sends everybody's calls to everybody.
    pub are_overheard: bool,
    has_ids: bool,
    awaited: Vec<Option<(Id, Stamp, Time)>>,
    out: usize,
}

impl Calls {
    pub fn new(wire: &Wire, shape: &Shape) -> Self {
        let is_fixed = wire.layout().is_some_and(|layout| layout.spec().fixed.is_some());
        let size = if is_fixed { shape.size } else { shape.size.min(MAX_CALL) };
        Self {
            bodies: Bodies::new(wire, size, Content::Random),
            are_overheard: !wire.has_id() && shape.room_size.is_some(),
            has_ids: wire.has_id(),
            awaited: vec![None; shape.connections],
            out: 0,
        }
    }

    /// How many have not been answered.
    pub fn out(&self) -> usize {
        self.out
    }

    /// Joins `room`, or else asks for an echo.
    pub fn call(&mut self, swarm: &mut Swarm, player: usize, room: Option<usize>) -> Result<()> {
        let id = match room {
            _ if !self.has_ids => Id::default(),
            Some(_) => JOIN,
            None => ECHO,
        };
        let stamp = Stamp { who: CALL | room.unwrap_or(0) as u32, number: player as u32 };
        self.awaited[player] = Some((id, stamp, swarm.now()));
        self.out += 1;
        swarm.send(player, &Frame::new(id, self.bodies.write(stamp)))?;
        swarm.flush(player)
    }

    pub fn is_call(&self, body: &[u8]) -> bool {
        self.bodies.read(body).is_ok_and(|stamp| stamp.who & CALL != 0)
    }

    /// Waits for any answer, and returns its player and the time of its call.
    pub fn answer(&mut self, swarm: &mut Swarm, patience: Duration) -> Result<(usize, Time)> {
        let deadline = swarm.now() + patience;
        loop {
            ensure!(
                swarm.now() < deadline,
                "{} connections had no answer within the --patience of {patience:?}; is the server a relay on this wire and transport?",
                self.out
            );
            if let Some(ready) = swarm.wait(deadline)?
                && let Some(called) = self.read(swarm, ready)?
            {
                return Ok((ready.player, called));
            }
        }
    }

    /// Reads from a player, and returns the time of its call if that has been answered.
    pub fn read(&mut self, swarm: &mut Swarm, ready: Ready) -> Result<Option<Time>> {
        let mut answered = None;
        swarm.read(ready, |frame: Frame<'_>| {
            let found = (frame.id, self.bodies.read(frame.body)?);
            match self.awaited[ready.player].take_if(|(id, stamp, _)| (*id, *stamp) == found) {
                Some((.., called)) => (answered, self.out) = (Some(called), self.out - 1),
                None => ensure!(
                    self.are_overheard,
                    "a message arrived that it did not ask for; this workload needs a server that echoes"
                ),
            }
            Ok(())
        })?;
        swarm.flush(ready.player)?;
        Ok(answered)
    }
}
