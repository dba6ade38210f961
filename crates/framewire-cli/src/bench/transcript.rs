//! A room's latest broadcasts, as the first member to get them decoded and checked them.
//!
//! Other members nearly always get the same bytes in the same order. Those that do not, decode.

use super::body::Stamp;
use super::tape::Tape;
use anyhow::Result;
use framewire::proto::{Codec, Frame};

#[derive(Default)]
pub struct Transcript {
    tape: Tape,
    stamps: Vec<Stamp>,
    /// How many older broadcasts have been dropped.
    forgotten: usize,
}

/// Each `position` is the number of broadcasts that a member has had.
impl Transcript {
    /// Keeps a broadcast if it is news, and drops the older half once past `max_size` bytes.
    pub fn note(
        &mut self,
        position: usize,
        (stamp, frame): (Stamp, &Frame<'_>),
        server: &mut Codec,
        max_size: usize,
    ) -> Result<()> {
        if position == self.forgotten + self.stamps.len() {
            if self.tape.size() > max_size {
                let count = self.stamps.len().div_ceil(2);
                self.tape.advance(count);
                self.stamps.drain(..count);
                self.forgotten += count;
            }
            self.tape.push(server, frame)?;
            self.stamps.push(stamp);
        }
        Ok(())
    }

    fn index(&self, position: usize) -> Option<usize> {
        position.checked_sub(self.forgotten).filter(|index| *index < self.stamps.len())
    }

    pub fn frame(&self, position: usize) -> &[u8] {
        self.index(position).map_or(&[], |index| self.tape.slice(index..index + 1))
    }

    /// The broadcasts from `position` on that `bytes` starts with, and their length.
    pub fn recognise(&self, position: usize, bytes: &[u8]) -> (&[Stamp], usize) {
        let Some(index) = self.index(position) else { return (&[], 0) };
        let found = self.tape.leading(index..self.stamps.len(), bytes);
        (&self.stamps[found.clone()], self.tape.slice(found).len())
    }
}
