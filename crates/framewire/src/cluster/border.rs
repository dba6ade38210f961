//! What a node's shards and handles share with its gateway.

use super::protocol::Profile;
use super::{Advertised, Recipients};
use crate::SessionId;
use crate::mail::{Envelope, Mailbox, Target, lock};
use crate::transport::Scheme;
use framewire_proto::{CloseKind, CloseReason};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::task::Wake;
use std::time::Instant;
use tokio::sync::Notify;

/// What the gateway is asked to do. All errands share one queue, and so keep their order.
#[derive(Serialize, Deserialize)]
pub(crate) enum Errand<'a> {
    Post(Target, #[serde(borrow)] Envelope<'a>),
    /// A broadcast for whichever nodes have members.
    Publish(Envelope<'a>),
    /// This node has gained its first member of a room, or lost its last.
    Interest {
        #[serde(with = "serde_bytes")]
        topic: &'a [u8],
        has_members: bool,
    },
    /// The session is held until every node knows of this join.
    Join {
        session: SessionId,
        join: u64,
    },
    /// Answers a barrier, behind the broadcasts that were posted before that came.
    Acknowledge {
        node: u32,
        join: u64,
    },
    /// A handle is about to send to these.
    Note(Recipients),
}

pub(crate) struct Border {
    pub id: u32,
    pub mailbox: Mailbox,
    pub addresses: Advertised,
    pub(super) bell: Arc<Bell>,
    pub(super) profiles: Mutex<BTreeMap<u32, Profile>>,
    /// In microseconds since `started`, or 0 while it has no lease.
    lease_ends: AtomicU64,
    started: Instant,
    /// How many leases it has had.
    term: AtomicU64,
    rooms_dealt: AtomicU64,
}

#[derive(Default)]
pub(super) struct Bell(pub Notify);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

impl Border {
    pub fn new(addresses: Advertised) -> std::io::Result<Self> {
        let bell = Arc::new(Bell::default());
        Ok(Self {
            id: getrandom::u32().map_err(|error| std::io::Error::other(error.to_string()))?.max(1),
            mailbox: Mailbox::new(bell.clone().into()),
            addresses,
            bell,
            profiles: Mutex::default(),
            lease_ends: AtomicU64::new(0),
            started: Instant::now(),
            term: AtomicU64::new(0),
            rooms_dealt: AtomicU64::new(0),
        })
    }

    /// Always enqueues, and returns whether the producer should now wait.
    pub fn ask(&self, errand: &Errand<'_>) -> bool {
        self.mailbox.post(errand);
        self.mailbox.is_full()
    }

    fn micros(&self, at: Instant) -> u64 {
        at.saturating_duration_since(self.started).as_micros() as u64
    }

    /// Once anyone has seen the lease as over, no renewal brings it back.
    pub fn has_lease(&self) -> bool {
        let now = self.micros(Instant::now());
        let lapse = |ends| (1..=now).contains(&ends).then_some(0);
        self.lease_ends.fetch_update(SeqCst, SeqCst, lapse).is_err_and(|ends| ends != 0)
    }

    pub fn term(&self) -> u64 {
        self.term.load(SeqCst)
    }

    pub(super) fn begin_lease(&self, until: Instant) {
        self.lease_ends.store(self.micros(until), SeqCst);
        self.term.fetch_add(1, SeqCst);
    }

    pub(super) fn extend_lease(&self, until: Instant) {
        let (now, until) = (self.micros(Instant::now()), self.micros(until));
        let _ = self.lease_ends.fetch_update(SeqCst, SeqCst, |ends| (ends > now).then_some(until));
    }

    pub(super) fn end_lease(&self) {
        self.lease_ends.store(0, SeqCst);
    }

    /// Why sessions are closed or refused while there is no lease.
    pub fn cut_off() -> CloseReason {
        CloseKind::ClusterFailed.because("this node has lost touch with its cluster")
    }

    /// Where a session of `node` may be resumed, unless that node is known to be gone.
    pub fn address_of(&self, node: u32, scheme: Scheme) -> Option<String> {
        let known = lock(&self.profiles).get(&node).map(|peer| peer.addresses.get(scheme).into());
        known.or_else(|| (node != self.id && !self.has_lease()).then(String::new))
    }

    /// Deals rooms to the other nodes that take them. With `includes_self`, this node's turn is `None`.
    pub fn next_home(&self, includes_self: bool) -> Option<Target> {
        let turn = self.rooms_dealt.fetch_add(1, SeqCst) as usize;
        let profiles = lock(&self.profiles);
        let hosts: Vec<_> = profiles.iter().filter(|(_, peer)| peer.takes_rooms).collect();
        let nodes = hosts.len() + usize::from(includes_self);
        let (node, peer) = hosts.get(turn.checked_rem(nodes)?)?;
        Some(Target { node: **node, shards: 1 << (turn / nodes % peer.shards) })
    }
}
