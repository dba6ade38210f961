//! What the shards and handles of one server share.

use super::calls::Calls;
use super::directory::Directory;
use super::names::{LocalNames, Names};
use super::{Envelope, Mailbox, Parcel, Target};
use crate::app::Routes;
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
    Stopped,
}

pub(crate) struct Node {
    /// 0 for a server that stands alone.
    pub id: u32,
    pub wire: Wire,
    pub limits: Limits,
    pub routes: Routes,
    pub mailboxes: Vec<Mailbox>,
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
    shards_running: AtomicUsize,
}

impl Node {
    /// With one shard for each bell.
    pub fn new(routes: Routes, wire: Wire, limits: Limits, bells: Vec<Waker>) -> Self {
        let codec = Codec::new(wire.clone(), Direction::ToClient, limits.clone());
        Self {
            id: 0,
            wire,
            limits,
            routes,
            directory: Directory::default(),
            names: Arc::new(LocalNames::default()),
            calls: Calls::default(),
            census: Arc::default(),
            handle_codec: Mutex::new((codec, Vec::new())),
            phase: watch::Sender::new(Phase::Serving),
            failure: OnceLock::new(),
            next_home: AtomicUsize::new(0),
            shards_with_matches: AtomicUsize::new(bells.len()),
            shards_running: AtomicUsize::new(bells.len()),
            mailboxes: bells.into_iter().map(Mailbox::new).collect(),
        }
    }

    pub fn codec(&self) -> Codec {
        Codec::new(self.wire.clone(), Direction::ToClient, self.limits.clone())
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
        self.mailboxes_of(target).fold(false, |is_full, mailbox| {
            mailbox.post(envelope);
            is_full | mailbox.is_full()
        })
    }

    pub fn is_congested(&self) -> bool {
        self.mailboxes.iter().any(Mailbox::is_full)
    }

    /// Where a new stateful room goes.
    pub fn next_home(&self) -> Target {
        Target {
            node: self.id,
            shards: 1 << (self.next_home.fetch_add(1, Relaxed) % self.mailboxes.len()),
        }
    }

    pub fn is_draining(&self) -> bool {
        *self.phase.borrow() != Phase::Serving
    }

    /// A second call can only bring the deadline nearer.
    pub fn drain(&self, deadline: Duration) {
        self.phase.send_modify(|phase| *phase = Phase::Draining.max(*phase));
        self.mailboxes.iter().for_each(|mailbox| mailbox.send(Parcel::Drain(deadline)));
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

    pub fn shard_has_stopped(&self) {
        if self.shards_running.fetch_sub(1, SeqCst) == 1 {
            self.phase.send_replace(Phase::Stopped);
        }
    }
}
