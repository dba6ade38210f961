//! Takes apart one direction of a connection, for tools that only watch.

use crate::buffer::{Pool, Queue};
use crate::codec::Scratch;
use crate::{Direction, Incoming, Stranger, Violation, Wire, native};
use std::ops::Range;

/// Turns the bytes that travel one way into frames, control frames included. Unlike an
/// [`Endpoint`](crate::Endpoint) it answers nothing, and it may start at any frame.
///
/// ```
/// use framewire_proto::dissector::{Content, Dissector};
/// use framewire_proto::{Direction, Wire};
///
/// let mut dissector = Dissector::new(Wire::load("len16")?, Direction::ToServer, 1024);
/// dissector.push(b"\x02\x00hi");
/// let piece = dissector.next_piece().unwrap();
/// assert!(matches!(piece.content, Content::Message(message) if message.frame.body == b"hi"));
/// assert_eq!(piece.parts()[0].name, "length");
/// # Ok::<(), framewire_proto::layout::LayoutError>(())
/// ```
#[derive(Debug)]
pub struct Dissector {
    wire: Wire,
    direction: Direction,
    max_message: usize,
    queue: Queue,
    scratch: Scratch,
    offset: u64,
    /// How far a delimiter has been looked for.
    searched: usize,
    has_ended: bool,
    is_lost: bool,
}

/// A frame, or the bytes that should have been one.
#[derive(Debug)]
pub struct Piece<'a> {
    /// How many bytes came before it.
    pub offset: u64,
    /// Its bytes as they travelled; all that had arrived, if its end is unknown.
    pub bytes: &'a [u8],
    /// What it says.
    pub content: Content<'a>,
    wire: &'a Wire,
    direction: Direction,
}

/// What a [`Piece`] says.
#[derive(Debug)]
pub enum Content<'a> {
    /// A message, with every transform undone but a connection's own.
    Message(Incoming<'a>),
    /// A frame that runs a native connection.
    Control {
        /// Its name in the specification.
        name: &'static str,
        /// Its fields, without the token and the credential, which are secrets.
        fields: Vec<(&'static str, Value)>,
    },
    /// A frame that is wrong inside. The frames after it can still be read.
    Damaged(Violation),
    /// Bytes in which no frame can be found. Nothing follows this.
    Lost(Violation),
}

/// The value of a control frame's field.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(untagged)]
pub enum Value {
    /// A count, a size or a number of milliseconds.
    Number(u64),
    /// Text, which may be the peer's own.
    Text(String),
}

/// One field of a frame as it travelled, or its payload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part<'a> {
    /// Its name in the layout or the specification.
    pub name: &'a str,
    /// Where it lies in the frame.
    pub range: Range<usize>,
    /// The number in it, if it is one.
    pub value: Option<i128>,
}

impl Dissector {
    /// For frames that travel in `direction`, with bodies of at most `max_message` bytes.
    pub fn new(wire: Wire, direction: Direction, max_message: usize) -> Self {
        Self {
            wire,
            direction,
            max_message,
            queue: Queue::default(),
            scratch: Scratch::default(),
            offset: 0,
            searched: 0,
            has_ended: false,
            is_lost: false,
        }
    }

    /// Takes the next bytes. Call [`next_piece`](Self::next_piece) until it has no more.
    pub fn push(&mut self, bytes: &[u8]) {
        if !self.is_lost {
            self.queue.tail(&mut Pool::default()).extend_from_slice(bytes);
        }
    }

    /// No more bytes will come, so an unfinished frame is [`Content::Lost`].
    pub fn end(&mut self) {
        self.has_ended = true;
    }

    /// The next frame, once it has all arrived or is known to be wrong.
    #[inline]
    pub fn next_piece(&mut self) -> Option<Piece<'_>> {
        let Self { wire, direction, max_message, queue, scratch, searched, .. } = self;
        let (offset, arrived) = (self.offset, queue.len());
        if arrived == 0 {
            return None;
        }
        let plan = wire.layout().map(|layout| layout.plan(*direction));
        let measured = match plan {
            Some(plan) => plan.frame_len(queue.bytes(), searched, *max_message),
            None => native::frame_len(queue.bytes(), offset == 0, *max_message),
        };
        let (bytes, content) = match measured {
            Ok(Some(len)) => {
                let bytes = queue.advance(len);
                let content = match plan {
                    Some(plan) => plan.content(bytes, *max_message, scratch),
                    None => native::content(bytes, *max_message, scratch),
                };
                (bytes, content.unwrap_or_else(Content::Damaged))
            }
            Ok(None) if !self.has_ended => return None,
            unfinished => {
                self.is_lost = true;
                let bytes = queue.advance(arrived);
                let violation = match Stranger::recognise(bytes) {
                    Some(stranger) if offset == 0 && plan.is_some() => {
                        Violation::Stranger(stranger)
                    }
                    _ => unfinished.err().unwrap_or(Violation::Truncated(arrived)),
                };
                (bytes, Content::Lost(violation))
            }
        };
        self.offset += bytes.len() as u64;
        Some(Piece { offset, bytes, content, wire, direction: *direction })
    }
}

impl<'a> Piece<'a> {
    /// Its fields and payload in order, as far as they can be read.
    pub fn parts(&self) -> Vec<Part<'a>> {
        let is_whole = !matches!(self.content, Content::Lost(_));
        let mut parts = match self.wire.layout() {
            Some(layout) => layout.parts(self.direction, self.bytes, is_whole),
            None => native::parts(self.bytes),
        };
        parts.retain(|part| !part.range.is_empty());
        parts
    }

    /// Where in the stream the [`culprit`](Self::culprit) starts, or else the piece itself.
    pub fn fault_offset(&self) -> u64 {
        self.offset + self.culprit().map_or(0, |part| part.range.start as u64)
    }

    /// The part to blame, if it is wrong and one part is at fault.
    pub fn culprit(&self) -> Option<Part<'a>> {
        let (Content::Damaged(violation) | Content::Lost(violation)) = &self.content else {
            return None;
        };
        let name = match violation {
            Violation::NegativeLength { .. }
            | Violation::LengthTooShort { .. }
            | Violation::LengthTooLong { .. } => "length",
            Violation::EndlessVarint { field, .. } | Violation::Impossible { field, .. } => field,
            Violation::WrongConstant { .. } => "constant",
            Violation::WrongChecksum { .. } => "checksum",
            Violation::UnexpectedFrame(_) => "type",
            Violation::WrongVersion { .. } => "version",
            Violation::BodyTooLong { .. }
            | Violation::Corrupt { .. }
            | Violation::InflatesTooFar { .. } => "payload",
            _ => return None,
        };
        // Reading stops at a wrong constant, so of several it is the last.
        self.parts().into_iter().rfind(|part| part.name == name)
    }
}

/// Names a frame's bytes from the front.
pub(crate) struct Parts<'a> {
    pub list: Vec<Part<'a>>,
}

impl<'a> Parts<'a> {
    pub fn new() -> Self {
        Self { list: Vec::with_capacity(8) }
    }

    pub fn end(&self) -> usize {
        self.list.last().map_or(0, |part| part.range.end)
    }

    pub fn add(&mut self, name: &'a str, len: usize, value: Option<i128>) {
        self.list.push(Part { name, range: self.end()..self.end() + len, value });
    }

    pub fn add_until(&mut self, name: &'a str, end: usize) {
        self.add(name, end.saturating_sub(self.end()), None);
    }
}
