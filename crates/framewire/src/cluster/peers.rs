//! The other nodes: which rooms they have members in, and the bytes to and from each.

use super::protocol::Notice;
use crate::router::Topic;
use smallvec::SmallVec;
use std::collections::{BTreeMap, HashMap};

#[derive(Default)]
pub(super) struct Peer {
    /// The start of a notice whose end has yet to come.
    pub input: Vec<u8>,
    pub output: Vec<u8>,
    /// The last join of this node that came before whatever the peer now broadcasts.
    pub acknowledged: u64,
}

#[derive(Default)]
pub(super) struct Peers {
    pub by_id: BTreeMap<u32, Peer>,
    interested: HashMap<Box<[u8]>, SmallVec<[u32; 4]>>,
}

impl Peers {
    pub fn remove(&mut self, node: u32) -> bool {
        self.interested.retain(|_, nodes| {
            nodes.retain(|other| *other != node);
            !nodes.is_empty()
        });
        self.by_id.remove(&node).is_some()
    }

    pub fn set_interest(&mut self, node: u32, topic: &[u8], has_members: bool) {
        let nodes = self.interested.entry(topic.into()).or_default();
        nodes.retain(|other| *other != node);
        nodes.extend(has_members.then_some(node));
        if nodes.is_empty() {
            self.interested.remove(topic);
        }
    }

    pub fn tell(&mut self, node: u32, notice: &Notice<'_>) {
        self.by_id.get_mut(&node).into_iter().for_each(|peer| notice.write(&mut peer.output));
    }

    pub fn tell_all(&mut self, notice: &Notice<'_>) {
        self.by_id.values_mut().for_each(|peer| notice.write(&mut peer.output));
    }

    /// Every node counts as having members of "everyone".
    pub fn tell_interested(&mut self, topic: &[u8], notice: &Notice<'_>) {
        if Topic::name(topic).is_none() {
            return self.tell_all(notice);
        }
        for node in self.interested.get(topic).into_iter().flatten() {
            self.by_id.get_mut(node).into_iter().for_each(|peer| notice.write(&mut peer.output));
        }
    }

    /// The last join that all of them have acknowledged.
    pub fn acknowledged(&self) -> u64 {
        self.by_id.values().map(|peer| peer.acknowledged).min().unwrap_or(u64::MAX)
    }
}
