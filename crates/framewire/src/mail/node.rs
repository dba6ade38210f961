//! What the shards and handles of one server share.

use super::calls::Calls;
use super::directory::Directory;
use super::names::{LocalNames, Names};
use super::{Envelope, Mailbox, Parcel, Target};
use crate::app::Routes;
use crate::cluster::{Border, Errand};
use crate::shard::Census;
use framewire_proto::{Codec, Direction, Limits, Wire};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Waker;
use std::time::Duration;
use tokio::sync::watch;

/// Sets of shards are 64-bit masks.
pub(crate) const MAX_SHARDS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Serving,
    Draining,
    /// The shards have stopped, and the gateway has yet to.
    Leaving,
    Stopped,
}

pub(crate) struct Node {
    /// 0 for a server that stands alone.
    pub id: u32,
    pub wire: Wire,
    pub limits: Limits,
    pub routes: Routes,
    pub mailboxes: Vec<Mailbox>,
    /// The way to other nodes, in a cluster.
    pub border: Option<Arc<Border>>,
    pub directory: Directory,
    pub names: Arc<dyn Names>,
    pub calls: Calls,
    pub census: Arc<Census>,
    /// Encodes for every `Handle`. Posting under its lock gives their messages one order.
    pub handle_codec: Mutex<(Codec, Vec<u8>)>,
    pub phase: watch::Sender<Phase>,
    /// Why the server stopped by itself, if it did.
    pub failure: OnceLock<String>,
    next_home: AtomicUsize,
    shards_with_matches: AtomicUsize,
    /// The shards, and the gateway if there is one.
    parts_running: AtomicUsize,
}

impl Node {
    /// With one shard for each bell.
    pub fn new(
        routes: Routes,
        wire: Wire,
        limits: Limits,
        bells: Vec<Waker>,
        cluster: Option<(Border, Arc<dyn Names>)>,
    ) -> Self {
        let (border, names) = cluster.map(|(border, names)| (Arc::new(border), names)).unzip();
        let codec = Codec::new(wire.clone(), Direction::ToClient, limits.clone());
        Self {
            id: border.as_ref().map_or(0, |border| border.id),
            wire,
            limits,
            routes,
            directory: Directory::new(border.clone()),
            names: names.unwrap_or_else(|| Arc::new(LocalNames::default())),
            calls: Calls::default(),
            census: Arc::default(),
            handle_codec: Mutex::new((codec, Vec::new())),
            phase: watch::Sender::new(Phase::Serving),
            failure: OnceLock::new(),
            next_home: AtomicUsize::new(0),
            shards_with_matches: AtomicUsize::new(bells.len()),
            parts_running: AtomicUsize::new(bells.len() + usize::from(border.is_some())),
            border,
            mailboxes: bells.into_iter().map(Mailbox::new).collect(),
        }
    }

    pub fn codec(&self) -> Codec {
        Codec::new(self.wire.clone(), Direction::ToClient, self.limits.clone())
    }

    pub fn all_shards(&self) -> Target {
        Target { node: self.id, shards: u64::MAX }
    }

    /// The mailboxes that mail for `target` goes into, be they the shards' or the gateway's.
    pub fn way_to(&self, target: Target) -> impl Iterator<Item = &Mailbox> {
        let border = self.border.iter().filter(move |_| target.node != self.id);
        self.mailboxes_of(target).chain(border.map(|border| &border.mailbox))
    }

    pub fn mailboxes_of(&self, target: Target) -> impl Iterator<Item = &Mailbox> {
        let mut shards = if target.node == self.id { target.shards } else { 0 };
        std::iter::from_fn(move || {
            let mailbox = self.mailboxes.get(shards.trailing_zeros() as usize)?;
            shards &= shards - 1;
            Some(mailbox)
        })
    }

    /// Always enqueues, and returns whether the producer should now wait.
    #[inline]
    pub fn post(&self, target: Target, envelope: &Envelope<'_>) -> bool {
        if target.node != self.id {
            return self.ask_gateway(|| Errand::Post(target, envelope.clone()));
        }
        self.mailboxes_of(target).fold(false, |is_full, mailbox| {
            mailbox.post(envelope);
            is_full | mailbox.is_full()
        })
    }

    /// Like [`post`](Self::post). It does nothing on a server that stands alone.
    #[inline]
    pub fn ask_gateway<'a>(&self, errand: impl FnOnce() -> Errand<'a>) -> bool {
        self.border.as_ref().is_some_and(|border| border.ask(&errand()))
    }

    pub fn all_mailboxes(&self) -> impl Iterator<Item = &Mailbox> {
        self.mailboxes.iter().chain(self.border.iter().map(|border| &border.mailbox))
    }

    pub fn is_congested(&self) -> bool {
        self.all_mailboxes().any(Mailbox::is_full)
    }

    /// Whether it belongs to a cluster, and may not serve for now.
    #[inline]
    pub fn is_cut_off(&self) -> bool {
        self.border.as_ref().is_some_and(|border| !border.has_lease())
    }

    /// Where a new stateful room goes: to this node if `stays_near` and it is not draining.
    pub fn next_home(&self, stays_near: bool) -> Target {
        let takes_rooms = !self.is_draining();
        let border = self.border.as_ref().filter(|_| !(stays_near && takes_rooms));
        border.and_then(|border| border.next_home(takes_rooms)).unwrap_or_else(|| Target {
            node: self.id,
            shards: 1 << (self.next_home.fetch_add(1, Relaxed) % self.mailboxes.len()),
        })
    }

    pub fn is_draining(&self) -> bool {
        *self.phase.borrow() != Phase::Serving
    }

    /// A second call can only bring the deadline nearer.
    pub fn drain(&self, deadline: Duration) {
        self.phase.send_modify(|phase| *phase = Phase::Draining.max(*phase));
        self.mailboxes.iter().for_each(|mailbox| mailbox.send(Parcel::Drain(deadline)));
        self.border.iter().for_each(|border| border.mailbox.ring());
    }

    /// Sessions are closed only when every shard's rooms have had their last word.
    pub fn shard_has_drained(&self) {
        if self.shards_with_matches.fetch_sub(1, SeqCst) == 1 {
            self.stop();
        }
    }

    /// Stops what is left of a server that has lost a shard, so that its sessions are still saved.
    pub fn fail(&self, cause: String) {
        self.failure.get_or_init(|| cause);
        self.drain(Duration::ZERO);
        self.stop();
    }

    fn stop(&self) {
        self.calls.close();
        self.mailboxes.iter().for_each(|mailbox| mailbox.send(Parcel::Stop));
    }

    pub fn part_has_stopped(&self) {
        match (self.parts_running.fetch_sub(1, SeqCst) - 1, &self.border) {
            (0, _) => self.phase.send_modify(|phase| *phase = Phase::Stopped),
            (1, Some(border)) => {
                self.phase.send_modify(|phase| *phase = Phase::Leaving.max(*phase));
                border.mailbox.ring();
            }
            _ => {}
        }
    }
}
