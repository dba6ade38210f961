//! The broadcasts that a room has yet to flush, stored once for all its members on a shard.

use bytes::Bytes;
use framewire_proto::{Codec, Endpoint};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Default)]
pub(super) struct Log {
    bytes: Vec<u8>,
    entries: Vec<Entry>,
    /// A copy of part of `bytes`, with its offset, that members can keep after the flush.
    chunk: Option<(usize, Bytes)>,
}

struct Entry {
    stamp: u64,
    start: usize,
}

impl Log {
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn capacity(&self) -> usize {
        self.bytes.capacity()
    }

    #[inline]
    pub fn append(&mut self, stamp: u64, frame: &[u8]) {
        self.entries.push(Entry { stamp, start: self.bytes.len() });
        self.bytes.extend_from_slice(frame);
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.entries.clear();
        self.chunk = None;
    }

    /// The indexes of the entries that are newer than `stamp`.
    #[inline]
    pub fn after(&self, stamp: u64) -> Range<usize> {
        match self.entries.first() {
            Some(first) if first.stamp > stamp => 0..self.entries.len(),
            _ => self.entries.partition_point(|entry| entry.stamp <= stamp)..self.entries.len(),
        }
    }

    pub fn stamp(&self, index: usize) -> u64 {
        self.entries[index].stamp
    }

    #[inline]
    pub fn deliver(
        &mut self,
        entries: Range<usize>,
        to: &mut Endpoint,
        codec: &mut Codec,
        chunks: &Chunks,
    ) {
        let start = self.entries[entries.start].start;
        let end = self.entries.get(entries.end).map_or(self.bytes.len(), |entry| entry.start);
        if end - start < chunks.share_from {
            return to.push(codec, &self.bytes[start..end]);
        }
        // A reference never pins more than four times its own size.
        let suits = |(offset, chunk): &(usize, Bytes)| {
            *offset <= start && end <= offset + chunk.len() && chunk.len() / 4 <= end - start
        };
        self.chunk.take_if(|chunk| !suits(chunk));
        let (offset, chunk) = self.chunk.get_or_insert_with(|| {
            let from = if end / 4 <= end - start { 0 } else { start };
            (from, chunks.copy(&self.bytes[from..end]))
        });
        to.push_shared(chunk.slice(start - *offset..end - *offset));
    }
}

/// Makes the buffers that sessions share, and counts each once for as long as it lives.
pub(crate) struct Chunks {
    live_bytes: Arc<AtomicUsize>,
    share_from: usize,
}

impl Chunks {
    /// A layout's copy is written and freed while it is still in the cache, so copying is cheapest
    /// until it gets large. The native wire keeps its bytes until they are acknowledged.
    pub fn new(is_native: bool) -> Self {
        Self { live_bytes: Arc::default(), share_from: if is_native { 512 } else { 16 * 1024 } }
    }

    pub fn copy(&self, bytes: &[u8]) -> Bytes {
        self.live_bytes.fetch_add(bytes.len(), Relaxed);
        Bytes::from_owner(Chunk { bytes: bytes.into(), live_bytes: self.live_bytes.clone() })
    }

    pub fn live_bytes(&self) -> usize {
        self.live_bytes.load(Relaxed)
    }
}

struct Chunk {
    bytes: Box<[u8]>,
    live_bytes: Arc<AtomicUsize>,
}

impl AsRef<[u8]> for Chunk {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        self.live_bytes.fetch_sub(self.bytes.len(), Relaxed);
    }
}
