//! One shard's part of every room: its members, and the log of what they have yet to be sent.
//!
//! Each log entry has a stamp from one counter, and each session remembers the stamp up to which
//! it is *settled*: has taken what is meant for it. A session is settled before anything else is
//! queued for it and before its rooms change. That one rule gives every order that is promised.

mod log;
mod topic;

pub(crate) use log::Chunks;
pub(crate) use topic::Topic;

use crate::core::{Deadlines, Session, Sessions};
use crate::mail::{Cargo, Node, Presence};
use framewire_proto::{Codec, Time};
use log::Log;
use slab::Slab;
use smallvec::SmallVec;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

/// A log this long has nothing more to gain from waiting, and is flushed ahead of all budgets.
const URGENT_BYTES: usize = 256 * 1024;
const MAX_SPARE_BYTES: usize = 4 << 20;
const MAX_SPARE_LOGS: usize = 4096;

/// A session's side of its memberships.
#[derive(Default)]
pub(crate) struct Cursor {
    settled: u64,
    rooms: SmallVec<[Membership; 2]>,
}

#[derive(Clone, Copy)]
struct Membership {
    room: u32,
    /// The session's index among the room's members.
    index: u32,
}

struct Member {
    slot: u32,
    /// The room's index among the session's memberships.
    position: u32,
    join: u64,
}

struct Room {
    topic: Arc<[u8]>,
    presence: Option<Presence>,
    members: Vec<Member>,
    last_join: u64,
    /// Only while there is something to flush.
    log: Option<Box<Log>>,
    window: Duration,
    /// When the log is due, or with no log, the earliest time at which the next may be.
    due: Time,
}

pub(crate) struct Router {
    node: Arc<Node>,
    shard: u8,
    by_topic: HashMap<Arc<[u8]>, u32>,
    rooms: Slab<Room>,
    stamp: u64,
    due: Deadlines<u32>,
    urgent: Vec<u32>,
    #[allow(clippy::vec_box, reason = "the boxes move into rooms")]
    spare_logs: Vec<Box<Log>>,
    spare_bytes: usize,
    merged: Vec<(u64, u32, usize)>,
    pub chunks: Chunks,
}

impl Router {
    pub fn new(node: Arc<Node>, shard: u8) -> Self {
        Self {
            chunks: Chunks::new(node.wire.layout().is_none()),
            node,
            shard,
            by_topic: HashMap::new(),
            rooms: Slab::new(),
            stamp: 0,
            due: Deadlines::default(),
            urgent: Vec::new(),
            spare_logs: Vec::new(),
            spare_bytes: 0,
            merged: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.rooms.len()
    }

    #[inline]
    pub fn find(&self, topic: &[u8]) -> Option<u32> {
        self.by_topic.get(topic).copied()
    }

    /// Where `room` is among the session's memberships. It searches the shorter of the two lists.
    #[inline]
    fn position(&self, session: &Session, room: u32) -> Option<usize> {
        let (members, rooms) = (&self.rooms[room as usize].members, &session.cursor.rooms);
        if members.len() < rooms.len() {
            let member = members.iter().find(|member| member.slot == session.slot());
            member.map(|member| member.position as usize)
        } else {
            rooms.iter().position(|membership| membership.room == room)
        }
    }

    /// Whether the session is in the room already, or in fewer than `max` plain rooms.
    pub fn may_join(&self, session: &Session, topic: &[u8], max: usize) -> bool {
        let topics = session
            .cursor
            .rooms
            .iter()
            .map(|membership| &*self.rooms[membership.room as usize].topic);
        let plain = topics.filter(|topic| Topic::name(topic).is_some());
        session.cursor.rooms.len() < max
            || plain.count() < max
            || self.find(topic).is_some_and(|room| self.position(session, room).is_some())
    }

    pub fn presence(&self, room: u32) -> Option<&Presence> {
        self.rooms[room as usize].presence.as_ref()
    }

    pub fn members(&self, room: u32) -> impl ExactSizeIterator<Item = u32> {
        self.rooms[room as usize].members.iter().map(|member| member.slot)
    }

    /// Returns the number of the join, unless the session was a member already.
    pub fn join(
        &mut self,
        session: &mut Session,
        topic: &[u8],
        window: impl FnOnce() -> Duration,
        codec: &mut Codec,
    ) -> Option<u64> {
        let key = self.find(topic).unwrap_or_else(|| self.open(topic.into(), window()));
        if self.position(session, key).is_some() {
            return None;
        }
        self.settle(session, codec);
        let room = &mut self.rooms[key as usize];
        room.last_join = self.node.directory.next_join();
        let position = session.cursor.rooms.len() as u32;
        session.cursor.rooms.push(Membership { room: key, index: room.members.len() as u32 });
        room.members.push(Member { slot: session.slot(), position, join: room.last_join });
        Some(room.last_join)
    }

    fn open(&mut self, topic: Arc<[u8]>, window: Duration) -> u32 {
        let presence =
            Topic::is_listed(&topic).then(|| self.node.directory.enter(&topic, self.shard));
        let (members, due) = (Vec::new(), Time::ZERO);
        let room =
            Room { topic: topic.clone(), presence, members, last_join: 0, log: None, window, due };
        let key = self.rooms.insert(room) as u32;
        self.by_topic.insert(topic, key);
        key
    }

    /// Leaves one room, or with `None` all. The session still gets what was broadcast before.
    pub fn leave(
        &mut self,
        sessions: &mut Sessions,
        slot: u32,
        room: Option<u32>,
        codec: &mut Codec,
    ) {
        self.settle(&mut sessions[slot], codec);
        sessions.mark_dirty(slot);
        let positions = match room {
            Some(room) => self.position(&sessions[slot], room).map_or(0..0, |at| at..at + 1),
            None => 0..sessions[slot].cursor.rooms.len(),
        };
        positions.rev().for_each(|position| self.unlink(sessions, slot, position));
    }

    /// Removes a membership from both lists, and mends the links of what takes its place in each.
    fn unlink(&mut self, sessions: &mut Sessions, slot: u32, position: usize) {
        let memberships = &mut sessions[slot].cursor.rooms;
        let Membership { room: key, index } = memberships.swap_remove(position);
        if let Some(moved) = memberships.get(position) {
            self.rooms[moved.room as usize].members[moved.index as usize].position =
                position as u32;
        }
        let members = &mut self.rooms[key as usize].members;
        members.swap_remove(index as usize);
        if let Some(moved) = members.get(index as usize) {
            sessions[moved.slot].cursor.rooms[moved.position as usize].index = index;
        } else if members.is_empty() {
            let room = self.rooms.remove(key as usize);
            self.by_topic.remove(&room.topic);
            if room.presence.is_some() {
                self.node.directory.exit(&room.topic, self.shard);
            }
        }
    }

    /// Gives a session the log entries that it has not had, in the order of their stamps.
    #[inline]
    pub fn settle(&mut self, session: &mut Session, codec: &mut Codec) {
        if session.cursor.settled != self.stamp {
            self.catch_up(session, codec);
        }
    }

    fn catch_up(&mut self, session: &mut Session, codec: &mut Codec) {
        let Self { rooms, merged, chunks, .. } = self;
        let settled = std::mem::replace(&mut session.cursor.settled, self.stamp);
        let mut pending = session.cursor.rooms.iter().filter_map(|membership| {
            let log = rooms[membership.room as usize].log.as_deref()?;
            Some((membership.room, log, log.after(settled)))
                .filter(|(.., entries)| !entries.is_empty())
        });
        let Some(first) = pending.next() else { return };
        let second = pending.next();
        let only = second.is_none().then(|| (first.0, first.2.clone()));
        merged.clear();
        if only.is_none() {
            for (room, log, entries) in [first].into_iter().chain(second).chain(pending) {
                merged.extend(entries.map(|index| (log.stamp(index), room, index)));
            }
            merged.sort_unstable();
        }
        let runs = merged
            .chunk_by(|a, b| a.1 == b.1)
            .map(|run| (run[0].1, run[0].2..run[0].2 + run.len()));
        for (room, entries) in only.into_iter().chain(runs) {
            if let Some(log) = &mut rooms[room as usize].log {
                log.deliver(entries, &mut session.endpoint, codec, chunks);
            }
        }
    }

    /// Queues a message for the members who joined by `last_join`, and returns how many they are.
    #[inline]
    pub fn broadcast(
        &mut self,
        key: u32,
        cargo: Cargo<'_>,
        skip: Skip,
        sessions: &mut Sessions,
        codec: &mut Codec,
        now: Time,
    ) -> usize {
        if let Some(latest_key) = cargo.latest_key {
            return self.broadcast_latest(key, cargo, latest_key, skip, sessions, codec);
        }
        let room = &self.rooms[key as usize];
        let mut skipped = SmallVec::<[u32; 4]>::new();
        if room.last_join > skip.joined_after {
            skipped.extend(
                room.members.iter().filter(|member| skip.covers(member)).map(|member| member.slot),
            );
        } else {
            let is_member = |slot: &u32| self.position(&sessions[*slot], key).is_some();
            skipped.extend(skip.slot.filter(is_member));
        }
        let recipients = room.members.len() - skipped.len();
        if recipients == 0 {
            return 0;
        }
        // To skip a member, settle it and step its cursor over the new entry.
        for slot in skipped {
            let session = &mut sessions[slot];
            self.settle(session, codec);
            session.cursor.settled += 1;
            session.awaits_room_flush = true;
        }
        self.stamp += 1;
        let room = &mut self.rooms[key as usize];
        let log = room.log.get_or_insert_with(|| {
            // A quiet room is flushed at once. A busy one waits out its window, to share sends.
            room.due = room.due.max(now);
            self.due.push(room.due, key);
            let log = self.spare_logs.pop().unwrap_or_default();
            self.spare_bytes -= log.capacity();
            log
        });
        if (URGENT_BYTES.saturating_sub(cargo.frame.len())..URGENT_BYTES).contains(&log.len()) {
            self.urgent.push(key);
        }
        log.append(self.stamp, cargo.frame);
        recipients
    }

    fn broadcast_latest(
        &mut self,
        key: u32,
        cargo: Cargo<'_>,
        latest_key: u64,
        skip: Skip,
        sessions: &mut Sessions,
        codec: &mut Codec,
    ) -> usize {
        let (frame, mut recipients) = (self.chunks.copy(cargo.frame), 0);
        for index in 0..self.rooms[key as usize].members.len() {
            let member = &self.rooms[key as usize].members[index];
            if let (slot, false) = (member.slot, skip.covers(member)) {
                self.settle(&mut sessions[slot], codec);
                sessions[slot].endpoint.push_latest((cargo.id, latest_key), frame.clone());
                sessions.mark_dirty(slot);
                recipients += 1;
            }
        }
        recipients
    }

    pub fn deadline(&self) -> Time {
        if self.urgent.is_empty() { self.due.next() } else { Time::ZERO }
    }

    /// A room to flush. The caller settles each member, then calls [`flushed`](Self::flushed).
    pub fn next_due(&mut self, now: Time, only_urgent: bool) -> Option<u32> {
        loop {
            let (due, key) = match self.urgent.pop() {
                Some(key) => (None, key),
                None if only_urgent => return None,
                None => self.due.pop(now).map(|(due, key)| (Some(due), key))?,
            };
            let is_current =
                |room: &Room| room.log.is_some() && due.is_none_or(|due| due == room.due);
            if self.rooms.get(key as usize).is_some_and(is_current) {
                return Some(key);
            }
        }
    }

    pub fn flushed(&mut self, key: u32, now: Time) {
        let Some(room) = self.rooms.get_mut(key as usize) else { return };
        room.due = now + room.window;
        let has_room = |log: &Log| self.spare_bytes + log.capacity() <= MAX_SPARE_BYTES;
        if let Some(mut log) =
            room.log.take().filter(|log| has_room(log) && self.spare_logs.len() < MAX_SPARE_LOGS)
        {
            log.clear();
            self.spare_bytes += log.capacity();
            self.spare_logs.push(log);
        }
    }

    pub fn shrink(&mut self) {
        (self.spare_logs, self.spare_bytes, self.merged) = Default::default();
    }

    pub fn shrink_tables(&mut self) {
        self.rooms.shrink_to_fit();
        self.by_topic.shrink_to_fit();
        self.due.shrink();
        self.node.directory.shrink();
    }
}

/// The members that a broadcast is not for.
#[derive(Clone, Copy)]
pub(crate) struct Skip {
    pub slot: Option<u32>,
    pub joined_after: u64,
}

impl Skip {
    fn covers(self, member: &Member) -> bool {
        Some(member.slot) == self.slot || member.join > self.joined_after
    }
}
