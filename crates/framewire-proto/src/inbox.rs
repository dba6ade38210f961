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

    /// The ordinary messages at the front, within `max_bytes`, that need nothing undone. Taking them this way
    /// is several times cheaper; follow it with [`Endpoint::took`](crate::Endpoint::took).
    #[inline(always)]
    pub fn run<'a>(&'a self, codec: &'a Codec, max_bytes: usize) -> Run<'a> {
        let framer = &codec.framer;
        let (bytes, quick) = match &framer.wire.0 {
            Format::Native { .. } => (&self.queue.bytes()[..self.scanned], None),
            Format::Layout(layout) => match &layout.plan(framer.direction.reverse()).quick {
                Some(quick) => (self.queue.bytes(), Some(quick)),
                None => (&[][..], None),
            },
        };
        let bytes = &bytes[..bytes.len().min(max_bytes)];
        let (len, max_message) = (bytes.len(), framer.max_message);
        Run { bytes, len, quick, max_message, last: Shape::default() }
    }
}

/// See [`Inbox::run`].
#[derive(Debug)]
pub struct Run<'a> {
    bytes: &'a [u8],
    len: usize,
    quick: Option<&'a Quick>,
    max_message: usize,
    last: Shape,
}

/// A frame that has been taken. Another with the same header bytes has the same id and size.
#[derive(Clone, Copy, Debug, Default)]
struct Shape {
    id: crate::Id,
    header: u128,
    header_bits: u128,
    body: usize,
    len: usize,
}

impl<'a> Run<'a> {
    /// Takes the next message, if it is plain and `pick` has a use for it.
    #[inline]
    pub fn take<T>(&mut self, pick: impl FnOnce(crate::Id) -> Option<T>) -> Option<(T, Frame<'a>)> {
        let (id, body, len) = match self.quick {
            Some(quick) => quick.measure(self.bytes, self.max_message)?,
            None => native::measure_plain(self.bytes, self.max_message)?,
        };
        let picked = pick(id)?;
        let header_bits = !u128::MAX.unbounded_shl(8 * body as u32);
        let header = self.leading_bits().unwrap_or_default() & header_bits;
        self.last = Shape { id, header, header_bits, body, len };
        Some((picked, Frame::new(id, self.take_body()?)))
    }

    /// Takes the next body, if its message has the id of the one that [`take`](Self::take) gave.
    #[inline(always)]
    pub fn take_same(&mut self) -> Option<&'a [u8]> {
        if self.leading_bits().is_some_and(|bits| bits & self.last.header_bits == self.last.header)
        {
            return self.take_body();
        }
        self.take_resized()
    }

    #[inline(never)]
    fn take_resized(&mut self) -> Option<&'a [u8]> {
        let last = self.last.id;
        self.take(|id| (id == last).then_some(())).map(|((), frame)| frame.body)
    }

    #[inline(always)]
    fn leading_bits(&self) -> Option<u128> {
        self.bytes.first_chunk().copied().map(u128::from_le_bytes)
    }

    #[inline(always)]
    fn take_body(&mut self) -> Option<&'a [u8]> {
        self.bytes.split_off(..self.last.len)?.get(self.last.body..)
    }

    /// The bytes of the frames that have been taken.
    #[inline(always)]
    pub fn taken(&self) -> usize {
        self.len - self.bytes.len()
    }
}
