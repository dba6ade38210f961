//! Bytes that have arrived and have not been handled.

use crate::buffer::Queue;

/// An endpoint's unhandled input. See [`Endpoint::lend_inbox`](crate::Endpoint::lend_inbox).
#[derive(Debug, Default)]
pub struct Inbox {
    pub(crate) queue: Queue,
    /// How many bytes at the front have been looked at: whole frames on the native wire,
    /// bytes with no delimiter in them on a layout.
    pub(crate) scanned: usize,
}

impl Inbox {
    /// Whether it holds no bytes.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }
}
