//! Which shards have members in which rooms. It lets a join take effect at once, on every shard.

use super::lock;
use crate::cluster::{Border, Errand};
use crate::router::Topic;
use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

/// A mask of the shards that have members in one room. Those shards read it with no lock.
#[derive(Clone, Default)]
pub(crate) struct Presence(Arc<AtomicU64>);

impl Presence {
    #[inline]
    pub fn shards(&self) -> u64 {
        self.0.load(SeqCst)
    }
}

pub(crate) struct Directory {
    rooms: Mutex<HashMap<Arc<[u8]>, Presence>>,
    joins: AtomicU64,
    border: Option<Arc<Border>>,
}

impl Directory {
    pub fn new(border: Option<Arc<Border>>) -> Self {
        Self { rooms: Mutex::default(), joins: AtomicU64::new(0), border }
    }

    pub fn enter(&self, topic: &Arc<[u8]>, shard: u8) -> Presence {
        let mut rooms = lock(&self.rooms);
        let presence = rooms.entry(topic.clone()).or_default();
        if presence.0.fetch_or(1 << shard, SeqCst) == 0 {
            self.announce(topic, true);
        }
        presence.clone()
    }

    pub fn exit(&self, topic: &[u8], shard: u8) {
        let (mut rooms, bit) = (lock(&self.rooms), 1 << shard);
        if rooms.get(topic).is_some_and(|presence| presence.0.fetch_and(!bit, SeqCst) == bit) {
            rooms.remove(topic);
            self.announce(topic, false);
        }
    }

    /// Called under the lock, so that other nodes hear of changes in their order.
    fn announce(&self, topic: &[u8], has_members: bool) {
        if let (Some(border), Some(_)) = (&self.border, Topic::name(topic)) {
            border.ask(&Errand::Interest { topic, has_members });
        }
    }

    pub fn shards(&self, topic: &[u8]) -> u64 {
        lock(&self.rooms).get(topic).map_or(0, Presence::shards)
    }

    pub fn shrink(&self) {
        lock(&self.rooms).shrink_to_fit();
    }

    pub fn topics(&self) -> Vec<Arc<[u8]>> {
        lock(&self.rooms).keys().cloned().collect()
    }

    /// Numbers a join, after its shard has entered the room.
    pub fn next_join(&self) -> u64 {
        self.joins.fetch_add(1, SeqCst) + 1
    }

    /// Read before the shards, so that every join up to it shows in them.
    #[inline]
    pub fn last_join(&self) -> u64 {
        self.joins.load(SeqCst)
    }
}
