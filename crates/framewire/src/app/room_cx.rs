//! What a stateful room's code can do.

use crate::core::{SharedCore, contain_async};
use crate::mail::{Envelope, Target};
use crate::router::Topic;
use crate::{Audience, Departure, Handle, Result, RoomId, SessionId};
use framewire_proto::{CloseKind, Outgoing};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

/// A stateful room's view of its members and of the server.
/// All members get the room's broadcasts in one order.
pub struct RoomCx {
    pub(crate) core: SharedCore,
    id: RoomId,
    pub(crate) members: Members,
    /// Former members for whom `on_leave` has yet to run.
    pub(crate) departed: VecDeque<SessionId>,
    pub(crate) is_closing: bool,
    /// The member whose message is being handled, and the bytes that it has caused to go to others.
    pub(crate) cause: Option<(SessionId, usize)>,
    pub(crate) lateness: Duration,
}

impl RoomCx {
    pub(crate) fn new(core: SharedCore, id: RoomId) -> Self {
        let (members, departed, is_closing, cause, lateness) = Default::default();
        Self { core, id, members, departed, is_closing, cause, lateness }
    }

    /// This room.
    pub fn id(&self) -> RoomId {
        self.id
    }

    /// How long after its time the latest tick began. For each whole
    /// [`TICK`](crate::Room::TICK) in that, one tick is skipped.
    pub fn lateness(&self) -> Duration {
        self.lateness
    }

    /// Its members, suspended ones included.
    pub fn members(&self) -> impl ExactSizeIterator<Item = SessionId> {
        self.members.all.iter().copied()
    }

    /// Whether `session` is a member.
    pub fn contains(&self, session: SessionId) -> bool {
        self.members.all.contains(&session)
    }

    /// Sends to any session.
    pub fn send(&mut self, session: SessionId, message: &(impl Outgoing + ?Sized)) -> Result {
        let len = self.core.borrow_mut().send_to(session, message)?;
        self.blame(len, Some(session));
        Ok(())
    }

    /// Sends to every member.
    pub fn broadcast(&mut self, message: &(impl Outgoing + ?Sized)) -> Result {
        self.send_to_members(None, message)
    }

    /// Sends to every member but one.
    pub fn broadcast_except(
        &mut self,
        session: SessionId,
        message: &(impl Outgoing + ?Sized),
    ) -> Result {
        self.send_to_members(Some(session), message)
    }

    fn send_to_members(
        &mut self,
        except: Option<SessionId>,
        message: &(impl Outgoing + ?Sized),
    ) -> Result {
        let topic = &Topic::stateful(self.id);
        let len = self.core.borrow_mut().ship(message, |core, cargo| {
            for (&node, &shards) in &self.members.shards {
                // Seats travel with the broadcasts, so they alone decide who was there in time.
                core.post(
                    Target { node, shards },
                    Envelope::Broadcast { topic, except, last_join: u64::MAX, cargo },
                );
            }
        })?;
        self.blame(len, None);
        Ok(())
    }

    /// Sends to a plain room or to everyone.
    pub fn broadcast_to<'a>(
        &mut self,
        to: impl Into<Audience<'a>>,
        message: &(impl Outgoing + ?Sized),
    ) -> Result {
        let to = to.into();
        let len = self
            .core
            .borrow_mut()
            .ship(message, |core, cargo| core.broadcast(&to.topic(), to.except, cargo))?;
        self.blame(len, None);
        Ok(())
    }

    fn blame(&mut self, len: usize, recipient: Option<SessionId>) {
        if let Some((_, bytes)) = self.cause.as_mut().filter(|(cause, _)| Some(*cause) != recipient)
        {
            *bytes += len;
        }
    }

    /// Puts a member out. Its session goes on, and `on_leave` follows.
    pub fn remove(&mut self, session: SessionId) {
        if self.contains(session) {
            self.note_departure(session);
            let unseat =
                Envelope::Unseat { session, room: self.id, departure: Some(Departure::Removed) };
            self.core.borrow_mut().post(session.0.target(), unseat);
        }
    }

    pub(crate) fn note_departure(&mut self, session: SessionId) {
        self.members.remove(session);
        self.departed.push_back(session);
    }

    /// Ends a session, after what has been sent to it.
    pub fn kick(&mut self, session: SessionId, reason: &str) {
        let reason = CloseKind::Kicked.because(reason);
        self.core.borrow_mut().post(session.0.target(), Envelope::Kick { session, reason });
    }

    /// Closes the room when the running code returns. The members' sessions go on.
    pub fn close(&mut self) {
        self.is_closing = true;
    }

    /// The server.
    pub fn handle(&self) -> Handle {
        Handle::new(self.core.borrow().node.clone())
    }

    /// Runs async code, such as opening another room or saving a result. An error is logged.
    pub fn spawn(&mut self, work: impl AsyncFnOnce(Handle) -> Result + 'static) {
        let (room, handle) = (self.id, self.handle());
        self.core.borrow_mut().spawn(async move {
            if let Err(fault) = contain_async(async { work(handle).await }).await {
                tracing::error!(%room, %fault, "a room's task failed");
            }
        });
    }
}

#[derive(Default)]
pub(crate) struct Members {
    all: BTreeSet<SessionId>,
    /// For each node, the mask of the shards that have members.
    shards: BTreeMap<u32, u64>,
}

impl Members {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn insert(&mut self, session: SessionId) {
        self.all.insert(session);
        *self.shards.entry(session.0.node).or_default() |= session.0.target().shards;
    }

    pub fn remove(&mut self, session: SessionId) {
        self.all.remove(&session);
        // Ids sort by node and shard, so any other member from there is a neighbour.
        let target = session.0.target();
        let neighbours = [self.all.range(..session).next_back(), self.all.range(session..).next()];
        if !neighbours.into_iter().flatten().any(|other| other.0.target() == target) {
            self.shards.entry(target.node).and_modify(|shards| *shards &= !target.shards);
            self.shards.retain(|_, shards| *shards != 0);
        }
    }
}
