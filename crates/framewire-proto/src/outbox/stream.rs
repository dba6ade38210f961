//! A stream of outgoing bytes, partly its own and partly shared with other sessions.

use crate::buffer::{Pool, Queue};
use bytes::{Buf, Bytes};
use std::collections::VecDeque;

/// Positions count every byte since the session began.
#[derive(Debug, Default)]
pub(super) struct Stream {
    own: Queue,
    /// Boxed, as most sessions never have any.
    #[allow(clippy::box_collection)]
    shared: Option<Box<VecDeque<Splice>>>,
    /// How many own bytes have been dropped from the front.
    own_dropped: u64,
    /// How many shared bytes have ever been added.
    shared_added: u64,
    start: u64,
}

/// Shared bytes, and where they belong.
#[derive(Debug)]
struct Splice {
    position: u64,
    own_before: u64,
    bytes: Bytes,
}

impl Splice {
    fn end(&self) -> u64 {
        self.position + self.bytes.len() as u64
    }
}

impl Stream {
    #[inline]
    pub fn start(&self) -> u64 {
        self.start
    }

    #[inline]
    pub fn end(&self) -> u64 {
        self.own_end() + self.shared_added
    }

    #[inline]
    fn own_end(&self) -> u64 {
        self.own_dropped + self.own.len() as u64
    }

    #[inline]
    pub fn own_capacity(&self) -> usize {
        self.own.capacity()
    }

    #[inline]
    pub fn tail(&mut self, pool: &mut Pool) -> &mut Vec<u8> {
        self.own.tail(pool)
    }

    pub fn splice(&mut self, bytes: Bytes) {
        let (position, own_before) = (self.end(), self.own_end());
        self.shared_added += bytes.len() as u64;
        self.shared.get_or_insert_default().push_back(Splice { position, own_before, bytes });
    }

    #[inline]
    fn splice_at(&self, index: usize) -> Option<&Splice> {
        self.shared.as_ref()?.get(index)
    }

    /// The first splice that ends after `position`, and the offset in `own` that corresponds to it.
    #[inline]
    fn locate(&self, position: u64) -> (usize, usize) {
        let index = self
            .shared
            .as_ref()
            .map_or(0, |all| all.partition_point(|splice| splice.end() <= position));
        let own = match self.splice_at(index) {
            Some(splice) => splice.own_before - splice.position.saturating_sub(position),
            None => position - self.shared_added,
        };
        (index, (own - self.own_dropped) as usize)
    }

    /// The bytes between two positions. A frame is never split between two slices.
    #[inline]
    pub fn slices(&self, mut from: u64, to: u64) -> impl Iterator<Item = &[u8]> {
        let (mut index, offset) = self.locate(from);
        let mut own = &self.own.bytes()[offset..];
        std::iter::from_fn(move || {
            if from >= to {
                return None;
            }
            let slice = match self.splice_at(index) {
                Some(splice) if splice.position <= from => {
                    index += 1;
                    let end = splice.end().min(to);
                    &splice.bytes
                        [(from - splice.position) as usize..(end - splice.position) as usize]
                }
                next => {
                    let end = next.map_or(to, |splice| splice.position.min(to));
                    own.split_off(..(end - from) as usize)?
                }
            };
            from += slice.len() as u64;
            Some(slice)
        })
    }

    #[inline]
    pub fn drop_before(&mut self, position: u64, pool: &mut Pool) {
        let (index, offset) = self.locate(position);
        self.own.advance(offset);
        self.own.recycle(pool);
        self.own_dropped += offset as u64;
        self.start = position;
        let Some(shared) = &mut self.shared else { return };
        shared.drain(..index);
        if let Some(splice) = shared.front_mut().filter(|splice| splice.position < position) {
            splice.bytes.advance((position - splice.position) as usize);
            splice.position = position;
        }
    }

    pub fn drop_after(&mut self, position: u64) {
        let (index, offset) = self.locate(position);
        self.own.truncate(offset);
        let shared = self.shared.get_or_insert_default();
        shared.truncate(index + 1);
        if let Some(splice) = shared.get_mut(index) {
            splice.bytes.truncate(position.saturating_sub(splice.position) as usize);
        }
        shared.retain(|splice| !splice.bytes.is_empty());
        self.shared_added = position - self.own_end();
    }

    pub fn shrink(&mut self) {
        self.own.shrink();
        self.shared.take_if(|shared| shared.is_empty());
    }
}
