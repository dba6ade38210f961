//! Frames as they travel, so that a run of them can be sent with one copy, or checked with one
//! comparison. Decoding each would cost the load more than the server spends on it.

use anyhow::Result;
use framewire::proto::{Codec, Frame, Kind};
use std::ops::Range;

pub struct Tape {
    bytes: Vec<u8>,
    /// Where each frame starts, and then where the last ends.
    starts: Vec<usize>,
}

impl Default for Tape {
    fn default() -> Self {
        Self { bytes: Vec::new(), starts: vec![0] }
    }
}

impl Tape {
    pub fn push(&mut self, codec: &mut Codec, frame: &Frame<'_>) -> Result<()> {
        codec.encode(Kind::Message, frame, &mut self.bytes)?;
        self.starts.push(self.bytes.len());
        Ok(())
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Forgets the first `count` frames.
    pub fn advance(&mut self, count: usize) {
        let cut = self.starts[count];
        self.bytes.drain(..cut);
        self.starts.drain(..count);
        self.starts.iter_mut().for_each(|start| *start -= cut);
    }

    #[inline]
    pub fn slice(&self, frames: Range<usize>) -> &[u8] {
        &self.bytes[self.starts[frames.start]..self.starts[frames.end]]
    }

    /// As many of `frames` as fit in `bytes`, if `bytes` starts with them; otherwise none.
    #[inline]
    pub fn leading(&self, frames: Range<usize>, bytes: &[u8]) -> Range<usize> {
        let limit = self.starts[frames.start] + bytes.len();
        let ends = &self.starts[frames.start + 1..=frames.end];
        let fitting = frames.start..frames.start + ends.partition_point(|end| *end <= limit);
        if bytes.starts_with(self.slice(fitting.clone())) { fitting } else { 0..0 }
    }
}
