//! Turns a node's mail into streams of bytes for other nodes, and back.

use super::joins::Joins;
use super::peers::{Peer, Peers};
use super::protocol::{self, Notice, Profile};
use super::recipients::Recent;
use super::{Border, Errand, Malformed, Recipients};
use crate::mail::{Envelope, Mail, Node, Phase, RoomEvent, Target, lock, read_all};
use crate::router::Topic;
use crate::shard::Shard;
use crate::{Fault, Handle};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How often a node that gives up its lease looks whether its sessions have been saved.
const VACANCY_POLL: Duration = Duration::from_millis(10);

/// A node's side of its cluster. It does no I/O.
///
/// A [`Cluster`](super::Cluster) takes a lease, [adds](Self::add_peer) every node that has one, and
/// [opens](Self::open) the gateway once those have [greeted](Self::is_greeted) it. If the lease
/// ends or a stream loses bytes, it calls [`abandon`](Self::abandon), and may then start again.
/// The server has not stopped until this is dropped.
pub struct Gateway {
    node: Arc<Node>,
    border: Arc<Border>,
    peers: Peers,
    joins: Joins,
    recent: Recent,
    /// The memory of the last errands, to be used again.
    spare: Vec<u8>,
    is_open: bool,
    /// What the peers have been told.
    takes_rooms: bool,
}

/// Membership.
impl Gateway {
    pub(crate) fn of(node: &Arc<Node>) -> Option<Self> {
        let (peers, joins, recent, spare, is_open, takes_rooms) = Default::default();
        let (border, node) = (node.border.clone()?, node.clone());
        Some(Self { node, border, peers, joins, recent, spare, is_open, takes_rooms })
    }

    /// This node's id, which is random and never 0.
    pub fn id(&self) -> u32 {
        self.node.id
    }

    /// What all nodes must agree on, as lines of `what: value`. Add no peer whose terms differ.
    pub fn terms(&self) -> String {
        protocol::terms(&self.node)
    }

    /// Starts a stream in each direction with a node that has a lease.
    pub fn add_peer(&mut self, node: u32) {
        if node == self.id() || self.peers.by_id.contains_key(&node) {
            return;
        }
        // The peer says nothing of its own until it has read this greeting.
        let mut peer = Peer { acknowledged: self.node.directory.last_join(), ..Peer::default() };
        for topic in self.node.directory.topics().iter().filter(|t| Topic::name(t).is_some()) {
            Notice::Interest { topic, has_members: true }.write(&mut peer.output);
        }
        self.profile().write(&mut peer.output);
        self.peers.by_id.insert(node, peer);
        self.border.mailbox.ring();
    }

    /// Forgets a node whose lease has ended, and tells the sessions and rooms that depended on it.
    pub fn lose_peer(&mut self, node: u32) {
        if self.peers.remove(node) {
            lock(&self.border.profiles).remove(&node);
            self.node.post(self.node.all_shards(), &Envelope::NodeLost { node });
            self.node.calls.fail(node);
            self.complete_joins();
        }
    }

    /// Whether every peer has said which rooms it has members in.
    pub fn is_greeted(&self) -> bool {
        lock(&self.border.profiles).len() == self.peers.by_id.len()
    }

    /// Lets the node serve until `lease_ends`, when it closes every session and room by itself.
    pub fn open(&mut self, lease_ends: Instant) {
        self.run_errands();
        self.is_open = true;
        for recipients in self.recent.take() {
            match recipients {
                Recipients::Session(session) => {
                    let reason = crate::core::outage::missed();
                    self.forward(session.0.target(), Envelope::Kick { session, reason });
                }
                Recipients::Topic(topic) => {
                    let envelope = Envelope::Missed { topic: &topic };
                    self.peers
                        .tell_interested(&topic, &Notice::Mail { shards: u64::MAX, envelope });
                }
            }
        }
        self.border.begin_lease(lease_ends);
        self.border.mailbox.ring();
    }

    /// Moves the end of the lease, unless that has passed.
    pub fn renew(&mut self, lease_ends: Instant) {
        self.border.extend_lease(lease_ends);
        if self.has_lease() {
            self.recent.lease_renewed(lease_ends);
        }
    }

    /// Whether it is open, with a lease that has not ended.
    pub fn has_lease(&self) -> bool {
        self.border.has_lease()
    }

    /// Ends the lease and loses every peer. Returns when all sessions have been closed and saved.
    pub async fn abandon(&mut self) {
        self.border.end_lease();
        (self.is_open, self.takes_rooms) = (false, false);
        while let Some((&node, _)) = self.peers.by_id.first_key_value() {
            self.lose_peer(node);
        }
        self.run_errands();
        let handle = Handle::new(self.node.clone());
        // Before the first lease there is nothing to close, and no shard to ask.
        while self.border.term() > 0 && handle.inspect(Shard::has_players).await.contains(&true) {
            self.run_errands();
            tokio::time::sleep(VACANCY_POLL).await;
        }
    }

    /// Whether the shards have stopped. Deliver the last output, give up the lease, and drop this.
    pub fn is_leaving(&self) -> bool {
        *self.node.phase.borrow() >= Phase::Leaving
    }

    fn profile(&self) -> Notice<'static> {
        let (shards, addresses) = (self.node.mailboxes.len(), self.border.addresses.clone());
        Notice::Profile(Profile { shards, takes_rooms: self.takes_rooms, addresses })
    }

    fn complete_joins(&mut self) {
        if !self.joins.is_empty() {
            self.joins.complete(self.peers.acknowledged(), &self.node);
        }
    }
}

/// Output.
impl Gateway {
    /// Waits until [`transmit`](Self::transmit) has work, or the node is leaving. Cancel safe.
    pub async fn changed(&self) {
        self.border.bell.0.notified().await;
    }

    /// Gives `send` the next bytes for each peer. While this is not called, producers are paused.
    pub fn transmit(&mut self, mut send: impl FnMut(u32, Vec<u8>)) {
        self.run_errands();
        if self.takes_rooms != (self.is_open && !self.node.is_draining()) {
            self.takes_rooms ^= true;
            self.peers.tell_all(&self.profile());
        }
        for (&node, peer) in self.peers.by_id.iter_mut().filter(|(_, p)| !p.output.is_empty()) {
            send(node, std::mem::take(&mut peer.output));
        }
    }

    fn run_errands(&mut self) {
        let mut mail = Mail { envelopes: std::mem::take(&mut self.spare), ..Mail::default() };
        self.border.mailbox.set_awake(false);
        self.border.mailbox.swap(&mut mail);
        read_all(&mail.envelopes).for_each(|errand| self.run(errand));
        mail.envelopes.clear();
        self.spare = mail.envelopes;
        self.complete_joins();
    }

    fn run(&mut self, errand: Errand<'_>) {
        match errand {
            Errand::Post(target, envelope) => self.forward(target, envelope),
            Errand::Publish(envelope @ Envelope::Broadcast { topic, .. }) if self.is_open => {
                self.peers.tell_interested(topic, &Notice::Mail { shards: 0, envelope });
            }
            Errand::Publish(_) => {}
            Errand::Interest { topic, has_members } => {
                self.peers.tell_all(&Notice::Interest { topic, has_members });
            }
            Errand::Join { session, join } => {
                self.peers.tell_all(&Notice::Barrier(join));
                self.joins.begin(join, session);
            }
            Errand::Acknowledge { node, join } => self.peers.tell(node, &Notice::Acknowledge(join)),
            Errand::Note(recipients) => self.recent.note(recipients),
        }
    }

    fn reaches(&self, node: u32) -> bool {
        node == self.id() || self.is_open && self.peers.by_id.contains_key(&node)
    }

    /// Whoever would wait for an answer from a node that is gone gets one from here.
    fn forward(&mut self, target: Target, envelope: Envelope<'_>) {
        let gone = match envelope {
            Envelope::ToRoom { session, .. } if !self.reaches(session.0.node) => session.0.node,
            _ if !self.reaches(target.node) => target.node,
            _ => {
                let mail = Notice::Mail { shards: target.shards, envelope };
                return self.peers.tell(target.node, &mail);
            }
        };
        let (target, answer) = match envelope {
            Envelope::Open { call, .. }
            | Envelope::Probe { call, .. }
            | Envelope::Confirm { call, .. }
            | Envelope::Answer { call, .. }
            | Envelope::ToRoom { event: RoomEvent::Enter { call, .. }, .. }
                if call.node != gone =>
            {
                (call.target(), Envelope::Answer { call, outcome: Err(Fault::node_lost(gone)) })
            }
            Envelope::ToRoom { session, event: RoomEvent::Sync, .. } => {
                (session.0.target(), Envelope::Synced { session })
            }
            Envelope::Seat { session, room, .. } => {
                (room.0.target(), Envelope::ToRoom { room, session, event: RoomEvent::Leave })
            }
            _ => return,
        };
        self.node.post(target, &answer);
    }
}

/// Input.
impl Gateway {
    /// Waits while a shard has more mail than it can take. Call it between batches of input.
    pub async fn room(&self) {
        for mailbox in &self.node.mailboxes {
            mailbox.room().await;
        }
    }

    /// Takes the next bytes from a peer, however they have been split.
    pub fn receive(&mut self, from: u32, bytes: &[u8]) -> Result<(), Malformed> {
        let Some(peer) = self.peers.by_id.get_mut(&from) else { return Ok(()) };
        let mut input = std::mem::take(&mut peer.input);
        input.extend_from_slice(bytes);
        let mut rest = &input[..];
        while let Some(notice) = Notice::read(&mut rest)? {
            notice.check(from, &self.node)?;
            self.hear(from, notice);
        }
        input.drain(..input.len() - rest.len());
        if !input.is_empty() {
            self.peers.by_id.entry(from).or_default().input = input;
        }
        self.complete_joins();
        Ok(())
    }

    fn hear(&mut self, from: u32, notice: Notice<'_>) {
        let acknowledged = &mut self.peers.by_id.entry(from).or_default().acknowledged;
        match notice {
            Notice::Profile(profile) => drop(lock(&self.border.profiles).insert(from, profile)),
            Notice::Interest { topic, has_members } => {
                self.peers.set_interest(from, topic, has_members);
            }
            Notice::Barrier(join) => {
                self.border.ask(&Errand::Acknowledge { node: from, join });
            }
            Notice::Acknowledge(join) => *acknowledged = join.max(*acknowledged),
            Notice::Mail { envelope: Envelope::Broadcast { .. }, .. } if !self.is_open => {}
            Notice::Mail { mut shards, mut envelope } => {
                if let Envelope::Broadcast { topic, last_join, .. } = &mut envelope
                    && Topic::is_listed(topic)
                {
                    // Nobody waits to be admitted to "everyone", so nobody may be passed over.
                    *last_join = Topic::name(topic).map_or(u64::MAX, |_| *acknowledged);
                    shards = self.node.directory.shards(topic);
                }
                self.node.post(Target { node: self.node.id, shards }, &envelope);
            }
        }
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.border.end_lease();
        self.border.mailbox.close();
        if !self.is_leaving() {
            self.node.fail("the node's link to its cluster has stopped".into());
        }
        self.node.part_has_stopped();
    }
}

impl std::fmt::Debug for Gateway {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Gateway").field("id", &self.id()).finish_non_exhaustive()
    }
}
