//! Bytes that have arrived and have not been handled.

use crate::buffer::Queue;
use crate::layout::Quick;
use crate::wire::Format;
use crate::{Codec, Frame, native};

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

    /// The ordinary messages at the front, as far as they need nothing undone. Taking them this way
    /// is several times cheaper; follow it with [`Endpoint::took`](crate::Endpoint::took).
    #[inline(always)]
    pub fn run<'a>(&'a self, codec: &'a Codec) -> Run<'a> {
        let framer = &codec.framer;
        let (bytes, quick) = match &framer.wire.0 {
            Format::Native { .. } => (&self.queue.bytes()[..self.scanned], None),
            Format::Layout(layout) => match &layout.plan(framer.direction.reverse()).quick {
                Some(quick) => (self.queue.bytes(), Some(quick)),
                None => (&[][..], None),
            },
        };
        Run { bytes, len: bytes.len(), quick, max_message: framer.max_message }
    }
}

/// See [`Inbox::run`].
#[derive(Debug)]
pub struct Run<'a> {
    bytes: &'a [u8],
    len: usize,
    quick: Option<&'a Quick>,
    max_message: usize,
}

impl<'a> Run<'a> {
    /// Takes the next message, if it is plain and `pick` has a use for it.
    #[inline(always)]
    pub fn take<T>(&mut self, pick: impl FnOnce(crate::Id) -> Option<T>) -> Option<(T, Frame<'a>)> {
        let (id, body, len) = match self.quick {
            Some(quick) => quick.measure(self.bytes, self.max_message)?,
            None => native::measure_plain(self.bytes, self.max_message)?,
        };
        let (frame, rest) = self.bytes.split_at_checked(len)?;
        let picked = (pick(id)?, Frame::new(id, frame.get(body..)?));
        self.bytes = rest;
        Some(picked)
    }

    /// The bytes of the frames that have been taken.
    #[inline(always)]
    pub fn taken(&self) -> usize {
        self.len - self.bytes.len()
    }
}
