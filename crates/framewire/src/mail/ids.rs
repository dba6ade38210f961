//! Where sessions and stateful rooms live.

use serde::{Deserialize, Serialize};
use std::fmt;

/// Where a session or a stateful room lives. No two ever have the same place.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub(crate) node: u32,
    pub(crate) shard: u8,
    pub(crate) slot: u32,
    /// Makes a stale id miss.
    pub(crate) generation: u32,
}

/// Some of the shards of one node, as a mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Target {
    pub node: u32,
    pub shards: u64,
}

impl Place {
    #[inline]
    pub(crate) fn target(self) -> Target {
        Target { node: self.node, shards: 1u64.unbounded_shl(self.shard.into()) }
    }

    /// A form that can be stored.
    pub fn to_bytes(self) -> [u8; 16] {
        let words =
            [self.node, self.shard.into(), self.slot, self.generation].map(u32::to_le_bytes);
        std::array::from_fn(|index| words[index / 4][index % 4])
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave.
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        let shard = word(1).try_into().unwrap_or(u8::MAX);
        Self { node: word(0), shard, slot: word(2), generation: word(3) }
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.node != 0 {
            write!(f, "{:08x}.", self.node)?;
        }
        write!(f, "{}.{}", self.shard, self.generation)
    }
}

/// Names one session. Once the session has ended, whatever is sent to it goes nowhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SessionId(pub(crate) Place);

/// Names one stateful room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RoomId(pub(crate) Place);

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "s{:?}", self.0)
    }
}

impl fmt::Display for RoomId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "r{:?}", self.0)
    }
}
