//! The table of a shard's sessions, and which of them need a turn.

use super::{Chore, Deadlines, Session, Stage};
use crate::SessionId;
use crate::mail::Place;
use framewire_proto::{Endpoint, Time};
use slab::Slab;
use std::collections::VecDeque;
use std::net::SocketAddr;

pub(crate) struct Sessions {
    table: Slab<Session>,
    /// The node and shard, and the last generation.
    last: Place,
    ready: VecDeque<u32>,
    dirty: VecDeque<u32>,
    deadlines: Deadlines<u32>,
}

impl Sessions {
    pub fn new(node: u32, shard: u8) -> Self {
        let last = Place { node, shard, slot: 0, generation: 0 };
        let (table, ready, dirty, deadlines) = Default::default();
        Self { table, last, ready, dirty, deadlines }
    }

    pub fn insert(&mut self, endpoint: Endpoint, peer: SocketAddr) -> &mut Session {
        let entry = self.table.vacant_entry();
        self.last.slot = entry.key() as u32;
        self.last.generation = self.last.generation.wrapping_add(1);
        entry.insert(Session::new(SessionId(self.last), endpoint, peer))
    }

    pub fn remove(&mut self, slot: u32) -> Session {
        self.table.remove(slot as usize)
    }

    pub fn shrink_tables(&mut self) {
        self.table.shrink_to_fit();
        self.ready.shrink_to_fit();
        self.dirty.shrink_to_fit();
        self.deadlines.shrink();
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Session> {
        self.table.iter().map(|(_, session)| session)
    }

    pub fn slots(&self) -> Vec<u32> {
        self.iter().map(Session::slot).collect()
    }

    /// The session at any stage, tombstones included.
    #[inline]
    pub fn get(&mut self, id: SessionId) -> Option<&mut Session> {
        self.table.get_mut(id.0.slot as usize).filter(|session| session.id == id)
    }

    /// The session, unless it has been closed.
    #[inline]
    pub fn open(&mut self, id: SessionId) -> Option<&mut Session> {
        self.get(id).filter(|session| session.stage < Stage::Ending)
    }

    /// Like [`open`](Self::open), for an id that is known to be from this shard.
    #[inline(always)]
    pub fn open_here(&mut self, id: SessionId) -> Option<&mut Session> {
        let session = self.table.get_mut(id.0.slot as usize)?;
        (session.id.0.generation == id.0.generation && session.stage < Stage::Ending)
            .then_some(session)
    }

    pub fn add_chore(&mut self, slot: u32, chore: Chore) {
        self[slot].attach().chores.push_back(chore);
        self.mark_ready(slot);
    }

    /// It may have input to read or handle.
    #[inline]
    pub fn mark_ready(&mut self, slot: u32) {
        let session = self.table.get_mut(slot as usize);
        if session.is_some_and(|session| !std::mem::replace(&mut session.is_ready, true)) {
            self.ready.push_back(slot);
        }
    }

    /// It has output that no room's flush will take along.
    #[inline]
    pub fn mark_dirty(&mut self, slot: u32) {
        if !std::mem::replace(&mut self[slot].is_dirty, true) {
            self.dirty.push_back(slot);
        }
    }

    pub fn ready_count(&self) -> usize {
        self.ready.len()
    }

    /// Takes one entry from the queue, which may have gone stale.
    #[inline]
    pub fn pop_ready(&mut self) -> Option<u32> {
        let slot = self.ready.pop_front()?;
        std::mem::take(&mut self.table.get_mut(slot as usize)?.is_ready).then_some(slot)
    }

    #[inline]
    pub fn pop_dirty(&mut self) -> Option<u32> {
        let is_dirty =
            |slot: &u32| self.table.get(*slot as usize).is_some_and(|session| session.is_dirty);
        std::iter::from_fn(|| self.dirty.pop_front()).find(is_dirty)
    }

    /// Makes sure that the session is marked ready no later than `at`.
    #[inline]
    pub fn arm(&mut self, slot: u32, at: Time) {
        if at < self[slot].armed {
            self[slot].armed = at;
            self.deadlines.push(at, slot);
        }
    }

    pub fn wake_due(&mut self, now: Time) {
        while let Some((at, slot)) = self.deadlines.pop(now) {
            if let Some(session) =
                self.table.get_mut(slot as usize).filter(|session| session.armed == at)
            {
                session.armed = Time::NEVER;
                self.mark_ready(slot);
            }
        }
    }

    pub fn deadline(&self) -> Time {
        if self.ready.is_empty() && self.dirty.is_empty() {
            self.deadlines.next()
        } else {
            Time::ZERO
        }
    }
}

impl std::ops::Index<u32> for Sessions {
    type Output = Session;

    #[inline]
    fn index(&self, slot: u32) -> &Session {
        &self.table[slot as usize]
    }
}

impl std::ops::IndexMut<u32> for Sessions {
    #[inline]
    fn index_mut(&mut self, slot: u32) -> &mut Session {
        &mut self.table[slot as usize]
    }
}
