//! What a session has yet to send.
//!
//! Output leaves in rounds. A round is some bytes that belong to this connection alone (the
//! lead), then a run of whole frames from the stream. A new round starts only when the last has
//! been written, so control frames never land inside another frame.

mod latest;
mod stream;

pub use latest::LatestKey;

use crate::Time;
use crate::buffer::{Pool, Queue};
use bytes::Bytes;
use latest::Latest;
use std::io::{self, IoSlice};
use stream::Stream;

/// Shared slices are at least hundreds of bytes, so this many fill a socket's buffer soon enough.
const MAX_SLICES: usize = 32;

#[derive(Debug, Default)]
pub(crate) struct Outbox {
    stream: Stream,
    pub lead: Queue,
    /// The stream has been written, or copied into the lead, up to here.
    sent: u64,
    /// The current round ends here.
    released: u64,
    latest: Option<Box<Latest>>,
}

impl Outbox {
    #[inline]
    pub fn tail(&mut self, pool: &mut Pool) -> &mut Vec<u8> {
        self.stream.tail(pool)
    }

    pub fn splice(&mut self, frames: Bytes) {
        self.stream.splice(frames);
    }

    pub fn set_latest(&mut self, key: LatestKey, frame: Bytes) {
        let position = self.end();
        self.latest.get_or_insert_default().set(key, frame, position);
    }

    pub fn confirm_latest(&mut self, written_before: Time) {
        self.latest.iter_mut().for_each(|latest| latest.confirm(written_before));
    }

    #[inline]
    pub fn start(&self) -> u64 {
        self.stream.start()
    }

    #[inline]
    pub fn released(&self) -> u64 {
        self.released
    }

    #[inline]
    pub fn end(&self) -> u64 {
        self.stream.end()
    }

    pub fn slices(&self, from: u64) -> impl Iterator<Item = &[u8]> {
        self.stream.slices(from, self.end())
    }

    #[inline]
    pub fn backlog(&self) -> usize {
        (self.end() - self.start()) as usize + self.beside_stream()
    }

    /// The memory that is not shared with other sessions, as latest-wins frames may be.
    #[inline]
    pub fn own_capacity(&self) -> usize {
        self.stream.own_capacity() + self.lead.capacity()
    }

    #[inline]
    fn beside_stream(&self) -> usize {
        self.lead.len() + self.latest.as_ref().map_or(0, |latest| latest.bytes())
    }

    #[inline]
    pub fn is_mid_round(&self) -> bool {
        self.sent < self.released || !self.lead.is_empty()
    }

    /// Whether a latest-wins value could go out with the stream up to `position`.
    #[inline]
    pub fn has_latest_by(&self, position: u64) -> bool {
        self.latest
            .as_ref()
            .and_then(|latest| latest.next_position())
            .is_some_and(|at| at <= position)
    }

    /// Extends the round to `position`, with the latest-wins values that belong before it.
    #[inline]
    pub fn release(&mut self, position: u64, now: Time, keep_latest: bool, pool: &mut Pool) {
        self.released = position;
        while let Some(at) = self.latest.as_ref().and_then(|latest| latest.next_position())
            && at <= position
        {
            self.copy_to_lead(at, pool);
            self.latest
                .iter_mut()
                .for_each(|l| l.write_next(self.lead.tail(pool), now, keep_latest));
        }
    }

    pub fn copy_to_lead(&mut self, position: u64, pool: &mut Pool) {
        for slice in self.stream.slices(self.sent, position) {
            self.lead.tail(pool).extend_from_slice(slice);
        }
        self.sent = self.sent.max(position);
    }

    /// Offers the round, or its first `max` bytes if the lead holds them, to `write`.
    #[inline]
    pub fn write(
        &mut self,
        max_lead: Option<usize>,
        pool: &mut Pool,
        write: impl FnOnce(&[IoSlice<'_>]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let lead = self.lead.bytes();
        let written = if let Some(max) = max_lead {
            write(&[IoSlice::new(&lead[..max])])?
        } else {
            let lead = Some(lead).filter(|lead| !lead.is_empty());
            let parts = lead.into_iter().chain(self.stream.slices(self.sent, self.released));
            let mut slices = [IoSlice::new(&[]); MAX_SLICES];
            let count =
                slices.iter_mut().zip(parts).map(|(to, part)| *to = IoSlice::new(part)).count();
            write(&slices[..count])?
        };
        let from_lead = written.min(self.lead.len());
        self.lead.advance(from_lead);
        self.lead.recycle(pool);
        self.sent += (written - from_lead) as u64;
        Ok(written)
    }

    /// Drops the stream before `position`, which has been sent.
    #[inline]
    pub fn acknowledge(&mut self, position: u64, pool: &mut Pool) {
        self.stream.drop_before(position, pool);
    }

    #[inline]
    pub fn sent(&self) -> u64 {
        self.sent
    }

    /// Gives up the round of a connection that is gone.
    pub fn end_round(&mut self) {
        (self.lead, self.released) = (Queue::default(), self.sent);
    }

    /// Goes on from `position` on a new connection.
    pub fn rewind(&mut self, position: u64) {
        (self.sent, self.released) = (position, position);
        let end = self.end();
        self.latest.iter_mut().for_each(|latest| latest.resend(end));
    }

    /// Drops whatever has never been part of a round.
    pub fn drop_after(&mut self, position: u64) {
        self.stream.drop_after(position);
        self.latest = None;
    }

    pub fn shrink(&mut self) {
        self.stream.shrink();
        self.lead.shrink();
        self.latest.take_if(|latest| latest.bytes() == 0);
    }
}
