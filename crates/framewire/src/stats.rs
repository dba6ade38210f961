//! What a server counts. [`Handle::stats`](crate::Handle::stats) takes a snapshot.

use framewire_proto::{CloseKind, Id};
use std::collections::BTreeMap;
use std::time::Duration;

/// The state of one server, and its totals since it started.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// Sessions that have begun and not ended, suspended ones included.
    pub sessions: usize,
    /// Sessions that are waiting to be resumed.
    pub suspended: usize,
    /// Open sockets.
    pub connections: usize,
    /// Plain rooms that have members.
    pub rooms: usize,
    /// Stateful rooms that have their home here.
    pub stateful_rooms: usize,
    /// Bytes that are unsent or unacknowledged, added up over sessions.
    pub backlog: usize,
    /// Bytes of buffers, which `max_buffered` limits.
    pub buffered: usize,
    /// Successful resumes.
    pub resumes: u64,
    /// Sessions and connections that have ended, by reason.
    pub closes: BTreeMap<CloseKind, u64>,
    /// Messages received, with the bytes of their bodies.
    pub received: ById,
    /// Messages queued, once for each recipient, with the bytes of their frames.
    pub sent: ById,
    /// The time of every async handler, and of one in 64 of the others.
    pub handler_time: Histogram,
    /// How long after their time ticks have started.
    pub tick_lateness: Histogram,
}

impl Stats {
    pub(crate) fn add(&mut self, other: Self) {
        self.sessions += other.sessions;
        self.suspended += other.suspended;
        self.connections += other.connections;
        self.rooms += other.rooms;
        self.stateful_rooms += other.stateful_rooms;
        self.backlog += other.backlog;
        self.buffered += other.buffered;
        self.resumes += other.resumes;
        other.closes.into_iter().for_each(|(kind, n)| *self.closes.entry(kind).or_default() += n);
        for (mine, theirs) in [(&mut self.received, other.received), (&mut self.sent, other.sent)] {
            // Not capped again, or an id could move between its own row and the rest.
            theirs.iter().for_each(|(id, traffic)| mine.row(id, usize::MAX).add(traffic));
        }
        self.handler_time.add(&other.handler_time);
        self.tick_lateness.add(&other.tick_lateness);
    }
}

/// A count of messages and of their bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// How many messages.
    pub messages: u64,
    /// How many bytes.
    pub bytes: u64,
}

impl Traffic {
    #[inline]
    fn add(&mut self, other: Self) {
        self.messages += other.messages;
        self.bytes += other.bytes;
    }
}

/// Traffic for each of the first 256 ids that a shard has seen, and for the rest together.
/// Ids that nothing handles belong to the rest, so peers cannot use up the rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ById {
    rows: Vec<(Id, Traffic)>,
    last: usize,
    rest: Traffic,
}

impl ById {
    const MAX_ROWS: usize = 256;

    /// The rows in the order of their ids, then the rest under `None`.
    pub fn iter(&self) -> impl Iterator<Item = (Option<Id>, Traffic)> {
        self.rows.iter().map(|(id, traffic)| (Some(*id), *traffic)).chain([(None, self.rest)])
    }

    #[inline(always)]
    pub(crate) fn count(&mut self, id: Option<Id>, messages: usize, bytes: usize) {
        let traffic = Traffic { messages: messages as u64, bytes: bytes as u64 };
        match self.rows.get_mut(self.last) {
            Some((last, row)) if id.is_some_and(|id| id == *last) => row.add(traffic),
            _ => self.count_elsewhere(id, messages, bytes),
        }
    }

    #[inline(never)]
    fn count_elsewhere(&mut self, id: Option<Id>, messages: usize, bytes: usize) {
        self.row(id, Self::MAX_ROWS)
            .add(Traffic { messages: messages as u64, bytes: bytes as u64 });
    }

    fn row(&mut self, id: Option<Id>, max_rows: usize) -> &mut Traffic {
        let Some(id) = id else { return &mut self.rest };
        self.last = match self.rows.binary_search_by_key(&id, |(id, _)| *id) {
            Ok(index) => index,
            Err(_) if self.rows.len() >= max_rows => return &mut self.rest,
            Err(index) => {
                self.rows.insert(index, (id, Traffic::default()));
                index
            }
        };
        &mut self.rows[self.last].1
    }
}

/// Durations, counted in buckets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Histogram {
    counts: [u64; Self::BOUNDS_MICROS.len() + 1],
    sum: Duration,
}

impl Histogram {
    const BOUNDS_MICROS: [u64; 13] = [
        10, 100, 500, 1_000, 2_000, 5_000, 10_000, 20_000, 50_000, 100_000, 500_000, 2_000_000,
        10_000_000,
    ];

    /// Each bucket's upper bound and its own count. The last bound is `Duration::MAX`.
    pub fn buckets(&self) -> impl Iterator<Item = (Duration, u64)> {
        let bounds = Self::BOUNDS_MICROS.into_iter().map(Duration::from_micros);
        bounds.chain([Duration::MAX]).zip(self.counts)
    }

    /// All the durations added up.
    pub fn sum(&self) -> Duration {
        self.sum
    }

    pub(crate) fn record(&mut self, span: Duration) {
        self.counts
            [Self::BOUNDS_MICROS.partition_point(|bound| Duration::from_micros(*bound) < span)] +=
            1;
        self.sum += span;
    }

    fn add(&mut self, other: &Self) {
        self.counts.iter_mut().zip(other.counts).for_each(|(mine, theirs)| *mine += theirs);
        self.sum += other.sum;
    }
}
