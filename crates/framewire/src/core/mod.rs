//! A shard without its sockets: sessions, the application's handlers, stateful rooms and timers.

mod batch;
mod dispatch;
mod handlers;
mod host;
mod jobs;
pub(crate) mod lifecycle;
pub(crate) mod outage;
pub(crate) mod seating;
mod session;
mod sessions;
mod tasks;
mod timers;

pub(crate) use batch::Batch;
pub(crate) use dispatch::{Dispatcher, Progress};
pub(crate) use host::Host;
pub(crate) use jobs::conclude;
pub(crate) use session::{Chore, Session, Stage};
pub(crate) use sessions::Sessions;
pub(crate) use tasks::{Task, Tasks, contain, contain_async};
pub(crate) use timers::{Deadlines, Timers, next_beat};

use crate::cluster::Errand;
use crate::mail::{Cargo, Envelope, Node, Target};
use crate::router::{Router, Skip, Topic};
use crate::stats::Stats;
use crate::{Fault, RoomId, SessionId};
use framewire_proto::{Codec, Kind, Limits, Outgoing, SendError, Time};
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

/// Handlers reach the core through this. It is never borrowed while one of them runs.
pub(crate) type SharedCore = Rc<RefCell<Core>>;

/// Everything that a handler can act on, and the routing of what it sends.
pub(crate) struct Core {
    pub node: Arc<Node>,
    pub shard: u8,
    pub now: Time,
    pub codec: Codec,
    pub sessions: Sessions,
    pub router: Router,
    pub timers: Timers,
    pub stats: Stats,
    /// Tasks that the shard has yet to adopt.
    pub spawned: Vec<Task>,
    /// Disconnect hooks that are running. A shutdown waits for these whatever happens.
    pub farewells: usize,
    /// How many seats in stateful rooms this shard's sessions have.
    pub seats: usize,
    /// A mailbox was past its mark when it was last posted to.
    pub saw_congestion: bool,
    /// What may still be sent before a run of messages must end. Whatever could hold or end a
    /// session sets it to 0.
    pub run_allowance: usize,
    /// How far ahead of now a session's broadcasts may be paid for before it is paused.
    pub burst: Duration,
    frame: Vec<u8>,
}

impl Core {
    pub fn new(node: Arc<Node>, shard: u8) -> Self {
        Self {
            shard,
            now: Time::ZERO,
            codec: node.codec(),
            sessions: Sessions::new(node.id, shard),
            router: Router::new(node.clone(), shard),
            timers: Timers::default(),
            stats: Stats::default(),
            spawned: Vec::new(),
            farewells: 0,
            seats: 0,
            saw_congestion: false,
            run_allowance: 0,
            burst: time_to_earn(node.limits.broadcast_burst, &node.limits),
            frame: Vec::new(),
            node,
        }
    }

    #[inline]
    pub fn advance(&mut self, now: Time) {
        self.now = now;
        self.timers.advance(now);
    }

    pub fn here(&self) -> Target {
        Target { node: self.node.id, shards: 1 << self.shard }
    }

    pub fn spawn(&mut self, task: impl Future<Output = ()> + 'static) {
        self.spawned.push(Box::pin(task));
    }

    /// Encodes straight into the outbox of a session of this shard.
    #[inline(always)]
    pub fn send(
        &mut self,
        id: SessionId,
        kind: Kind,
        message: &(impl Outgoing + ?Sized),
    ) -> Result<(), SendError> {
        let Some(session) = self.sessions.open_here(id) else { return Ok(()) };
        self.router.settle(session, &mut self.codec);
        let (sent, len) = session.endpoint.send(&mut self.codec, kind, message)?;
        if !session.is_dirty {
            self.sessions.mark_dirty(id.0.slot);
        }
        self.stats.sent.count(Some(sent), 1, len);
        self.run_allowance = self.run_allowance.saturating_sub(len);
        Ok(())
    }

    /// Encodes a message once, lets `route` address it, and returns its size.
    #[inline]
    pub fn ship(
        &mut self,
        message: &(impl Outgoing + ?Sized),
        route: impl FnOnce(&mut Self, Cargo<'_>),
    ) -> Result<usize, SendError> {
        self.frame.clear();
        let id = self.codec.encode(Kind::of(message), message, &mut self.frame)?;
        let frame = std::mem::take(&mut self.frame);
        route(self, Cargo { id, latest_key: message.latest_key(), frame: &frame });
        self.frame = frame;
        self.run_allowance = self.run_allowance.saturating_sub(self.frame.len());
        Ok(self.frame.len())
    }

    /// Sends to a session anywhere, and returns the size.
    pub fn send_to(
        &mut self,
        session: SessionId,
        message: &(impl Outgoing + ?Sized),
    ) -> Result<usize, SendError> {
        self.ship(message, |core, cargo| {
            core.post(session.0.target(), Envelope::Send { session, cargo })
        })
    }

    /// Sends to a plain room or to everyone, on whichever shards have members.
    pub fn broadcast(&mut self, topic: &[u8], except: Option<SessionId>, cargo: Cargo<'_>) {
        let last_join = self.node.directory.last_join();
        let room = self.router.find(topic);
        let presence = room.and_then(|room| self.router.presence(room));
        let shards = presence
            .map_or_else(|| self.node.directory.shards(topic), |presence| presence.shards());
        let others = Target { node: self.node.id, shards: shards & !self.here().shards };
        let envelope = || Envelope::Broadcast { topic, except, last_join, cargo };
        self.saw_congestion |= self.node.ask_gateway(|| Errand::Publish(envelope()));
        self.saw_congestion |= self.node.post(others, &envelope());
        if let Some(room) = room {
            self.append(room, except, last_join, cargo);
        }
    }

    fn append(
        &mut self,
        room: u32,
        except: Option<SessionId>,
        joined_after: u64,
        cargo: Cargo<'_>,
    ) {
        let slot = except.and_then(|id| self.sessions.open(id)).map(|session| session.slot());
        let Self { router, sessions, codec, .. } = self;
        let recipients =
            router.broadcast(room, cargo, Skip { slot, joined_after }, sessions, codec, self.now);
        self.stats.sent.count(Some(cargo.id), recipients, recipients * cargo.frame.len());
    }

    /// This shard's own part takes effect at once, unless it would run a room's code.
    pub fn post(&mut self, mut target: Target, envelope: Envelope<'_>) {
        let here = self.here();
        let is_inline = target.node == here.node
            && target.shards & here.shards != 0
            && !envelope.is_for_a_room();
        if is_inline {
            target.shards &= !here.shards;
        }
        self.saw_congestion |= self.node.post(target, &envelope);
        if is_inline {
            self.deliver(envelope);
        }
    }

    /// Acts on an envelope that is not for a room.
    pub fn deliver(&mut self, envelope: Envelope<'_>) {
        match envelope {
            Envelope::Send { session, cargo } => self.push(session, cargo),
            Envelope::Broadcast { topic, except, last_join, cargo } => {
                if let Some(room) = self.router.find(topic) {
                    self.append(room, except, last_join, cargo);
                }
            }
            Envelope::Charge { session, bytes } => self.charge(session, bytes),
            Envelope::Confirm { session, call } => {
                let open = self.sessions.open(session).map(|_| RoomId(session.0));
                let outcome = open.ok_or(Fault::Unavailable("the session has ended".into()));
                let asker = if call.node == self.node.id { self.here() } else { call.target() };
                self.post(asker, Envelope::Answer { call, outcome });
            }
            Envelope::Kick { session, reason } => lifecycle::close(self, session, reason),
            Envelope::Seat { session, room, kind } => seating::seat(self, session, room, kind),
            Envelope::Seated { session, room } => seating::confirm(self, session, room),
            Envelope::Unseat { session, room, departure } => {
                seating::unseat(self, session, room, departure)
            }
            Envelope::Synced { session } => seating::synced(self, session),
            Envelope::Answer { call, .. } if call.node != self.node.id => {
                self.post(call.target(), envelope)
            }
            Envelope::Joined { session } => self.complete_join(session),
            Envelope::Missed { topic } => outage::close_members(self, topic),
            Envelope::NodeLost { node } => outage::lose_node(self, node),
            Envelope::Answer { call, outcome } => self.node.calls.answer(call, outcome),
            Envelope::Open { .. }
            | Envelope::Named { .. }
            | Envelope::Probe { .. }
            | Envelope::ToRoom { .. } => {}
        }
    }

    fn push(&mut self, id: SessionId, cargo: Cargo<'_>) {
        let Some(session) = self.sessions.open(id) else { return };
        self.router.settle(session, &mut self.codec);
        match cargo.latest_key {
            Some(key) => {
                session.endpoint.push_latest((cargo.id, key), self.router.chunks.copy(cargo.frame))
            }
            None => session.endpoint.push(&mut self.codec, cargo.frame),
        }
        self.stats.sent.count(Some(cargo.id), 1, cargo.frame.len());
        self.sessions.mark_dirty(id.0.slot);
    }

    pub fn join(&mut self, id: SessionId, topic: &[u8]) {
        self.run_allowance = 0;
        if let Some(session) = self.sessions.open(id) {
            let window = || self.node.routes.window(Topic::name(topic));
            let join = self.router.join(session, topic, window, &mut self.codec);
            if let (Some(border), Some(join), Some(_)) =
                (&self.node.border, join, Topic::name(topic))
            {
                session.attach().pending_joins += 1;
                border.ask(&Errand::Join { session: id, join });
            }
        }
    }

    fn complete_join(&mut self, id: SessionId) {
        if let Some(session) = self.sessions.open(id) {
            session.attach().pending_joins -= 1;
            self.sessions.mark_dirty(id.0.slot);
            self.sessions.mark_ready(id.0.slot);
        }
    }

    pub fn leave(&mut self, id: SessionId, topic: &[u8]) {
        if let (Some(_), Some(room)) = (self.sessions.open(id), self.router.find(topic)) {
            self.router.leave(&mut self.sessions, id.0.slot, Some(room), &mut self.codec);
        }
    }

    /// Charges a session for bytes that it has caused to be sent to others.
    #[inline]
    pub fn charge(&mut self, id: SessionId, bytes: usize) {
        let cost = time_to_earn(bytes, &self.node.limits);
        if let Some(session) = self.sessions.open(id) {
            session.paid_until = session.paid_until.max(self.now) + cost;
            session.has_produced = true;
            if session.paid_until - self.now > self.burst || self.saw_congestion {
                self.run_allowance = 0;
            }
        }
    }

    pub fn shrink(&mut self) {
        self.codec.shrink();
        self.router.shrink();
        self.frame = Vec::new();
    }
}

#[inline]
fn time_to_earn(bytes: usize, limits: &Limits) -> Duration {
    Duration::from_nanos((bytes as f64 * 1e9 / limits.broadcast_rate as f64) as u64)
}
