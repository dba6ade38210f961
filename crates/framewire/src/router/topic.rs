//! The key of a room. Its first byte keeps the three kinds apart, whatever peers call a room.

use crate::RoomId;
use smallvec::SmallVec;

const EVERYONE: u8 = 0;
const NAMED: u8 = 1;
const STATEFUL: u8 = 2;

pub(crate) struct Topic(SmallVec<[u8; 64]>);

impl Topic {
    #[inline]
    fn new(kind: u8, key: &[u8]) -> Self {
        let mut bytes = SmallVec::from_slice(&[kind]);
        bytes.extend_from_slice(key);
        Self(bytes)
    }

    pub fn everyone() -> Self {
        Self::new(EVERYONE, &[])
    }

    #[inline]
    pub fn named(name: &[u8]) -> Self {
        Self::new(NAMED, name)
    }

    pub fn stateful(room: RoomId) -> Self {
        Self::new(STATEFUL, &room.0.to_bytes())
    }

    pub fn name(topic: &[u8]) -> Option<&[u8]> {
        topic.strip_prefix(&[NAMED])
    }

    /// Whether senders find its members' shards in the directory. A stateful room knows its own.
    pub fn is_listed(topic: &[u8]) -> bool {
        topic.first() != Some(&STATEFUL)
    }
}

impl std::ops::Deref for Topic {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}
