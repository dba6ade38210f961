//! What all the endpoints of one thread share.

use crate::body::{BodyError, Packing};
use crate::buffer::Pool;
use crate::native::Compressor;
use crate::transform::Zip;
use crate::wire::Format;
use crate::{Direction, Frame, Limits, Outgoing, SendError, Wire, native};

/// How a message is meant. A layout carries only plain messages, whatever was asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// An ordinary message.
    Message,
    /// A value that a newer one with the same id and this key replaces.
    Latest(u64),
    /// A request, with the number that its answer will carry.
    Request(u64),
    /// The answer to a request.
    Response(u64),
    /// The application's refusal of a request: the id is its code, and the body its text.
    Rejected(u64),
    /// A request that was not handled: the id is a [`native::Failure`], and the body a text.
    Failed(u64),
    /// A layout's heartbeat, which the endpoint has already dealt with.
    Heartbeat,
}

impl Kind {
    /// A plain message, or latest-wins if it says so.
    #[inline]
    pub fn of(message: &(impl Outgoing + ?Sized)) -> Self {
        message.latest_key().map_or(Self::Message, Self::Latest)
    }
}

/// A message that has arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Incoming<'a> {
    /// How it is meant.
    pub kind: Kind,
    /// The message.
    pub frame: Frame<'a>,
}

/// Room for a payload while it is being transformed.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    pub payload: Vec<u8>,
    pub spare: Vec<u8>,
    pub zip: Zip,
}

/// A wire, a role and limits, with the buffers and compressors that endpoints borrow, so that
/// an idle session needs none of its own.
#[derive(Debug)]
pub struct Codec {
    pub(crate) framer: Framer,
    pub(crate) bodies: Bodies,
    pub(crate) limits: Limits,
    pub(crate) pool: Pool,
    /// Holds the body of the message last decoded, while the framer stays free to answer it.
    pub(crate) decoded: Scratch,
}

/// Turns frames into bytes.
#[derive(Debug)]
pub(crate) struct Framer {
    pub wire: Wire,
    pub direction: Direction,
    pub max_message: usize,
    pub scratch: Scratch,
    compressor: Compressor,
    last: Header,
}

/// A header that suits every plain message with its id and size. Games send many such in a row.
#[derive(Debug)]
struct Header {
    id: crate::Id,
    body_len: usize,
    bytes: u128,
    len: usize,
}

/// Turns messages into frames.
#[derive(Debug)]
pub(crate) struct Bodies {
    packing: Packing,
    body: Vec<u8>,
}

impl Bodies {
    #[inline(always)]
    pub fn frame<'a>(
        &'a mut self,
        message: &'a (impl Outgoing + ?Sized),
    ) -> Result<Frame<'a>, BodyError> {
        self.body.clear();
        message.to_frame(&self.packing, &mut self.body)
    }
}

impl Codec {
    /// For endpoints that send in `direction`.
    pub fn new(wire: Wire, direction: Direction, limits: Limits) -> Self {
        let packing = Packing { max_depth: limits.max_depth, ..wire.packing() };
        let bodies = Bodies { packing, body: Vec::new() };
        let framer = Framer {
            wire,
            direction,
            max_message: limits.max_message,
            scratch: Scratch::default(),
            compressor: Compressor::default(),
            last: Header { id: crate::Id::default(), body_len: usize::MAX, bytes: 0, len: 0 },
        };
        Self { framer, bodies, limits, pool: Pool::default(), decoded: Scratch::default() }
    }

    /// The wire.
    #[inline]
    pub fn wire(&self) -> &Wire {
        &self.framer.wire
    }

    /// The limits.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// What [`Message::decode`](crate::Message::decode) needs.
    #[inline]
    pub fn packing(&self) -> &Packing {
        &self.bodies.packing
    }

    /// Appends a frame that suits every recipient, for [`Endpoint::push`](crate::Endpoint::push).
    /// After an error, `out` is as it was.
    #[inline]
    pub fn encode(
        &mut self,
        kind: Kind,
        message: &(impl Outgoing + ?Sized),
        out: &mut Vec<u8>,
    ) -> Result<crate::Id, SendError> {
        let frame = self.bodies.frame(message)?;
        self.framer.encode(kind, frame, out).map(|()| frame.id)
    }

    /// Frees the buffers that a burst left behind.
    pub fn shrink(&mut self) {
        self.pool = Pool::default();
        self.bodies.body = Vec::new();
        for scratch in [&mut self.decoded, &mut self.framer.scratch] {
            (scratch.payload, scratch.spare) = Default::default();
        }
    }

    #[inline]
    pub(crate) fn is_server(&self) -> bool {
        self.framer.direction == Direction::ToClient
    }
}

impl Framer {
    /// After an error, `out` is as it was.
    #[inline(always)]
    pub fn encode(
        &mut self,
        kind: Kind,
        frame: Frame<'_>,
        out: &mut Vec<u8>,
    ) -> Result<(), SendError> {
        if self.repeats(kind, frame.id, frame.body) {
            self.repeat(frame.body, out);
            return Ok(());
        }
        self.encode_afresh(kind, frame, out)
    }

    #[inline(always)]
    pub fn repeats(&self, kind: Kind, id: crate::Id, body: &[u8]) -> bool {
        matches!(kind, Kind::Message) && self.last.body_len == body.len() && self.last.id == id
    }

    /// Appends a frame for which [`repeats`](Self::repeats) holds, and returns its size.
    #[inline(always)]
    pub fn repeat(&self, body: &[u8], out: &mut Vec<u8>) -> usize {
        let body_start = out.len() + self.last.len;
        out.reserve(size_of::<u128>() + body.len());
        out.extend_from_slice(&self.last.bytes.to_le_bytes());
        out.truncate(body_start);
        out.extend_from_slice(body);
        self.last.len + body.len()
    }

    #[inline(never)]
    fn encode_afresh(
        &mut self,
        kind: Kind,
        frame: Frame<'_>,
        out: &mut Vec<u8>,
    ) -> Result<(), SendError> {
        let header = match &self.wire.0 {
            _ if frame.body.len() > self.max_message => None,
            Format::Layout(layout) => {
                layout.plan(self.direction).quick.as_ref().and_then(|quick| quick.header(&frame))
            }
            Format::Native { compress_above } => native::small_header(&frame)
                .filter(|_| kind == Kind::Message && frame.body.len() <= *compress_above),
        };
        let Some((bytes, len)) = header else { return self.encode_in_general(kind, &frame, out) };
        self.last = Header { id: frame.id, body_len: frame.body.len(), bytes, len };
        self.repeat(frame.body, out);
        Ok(())
    }

    fn encode_in_general(
        &mut self,
        kind: Kind,
        frame: &Frame<'_>,
        out: &mut Vec<u8>,
    ) -> Result<(), SendError> {
        let (len, max, start) = (frame.body.len(), self.max_message, out.len());
        match &self.wire.0 {
            _ if len > max => Err(SendError::TooLong { len, max }),
            Format::Layout(layout) => {
                layout.plan(self.direction).encode(frame, max, &mut self.scratch, out)
            }
            Format::Native { compress_above } => {
                let deflated = (len > *compress_above)
                    .then(|| self.compressor.shrink(frame.body, &mut self.scratch));
                native::encode_message(kind, frame, deflated.flatten(), out)
            }
        }
        .inspect_err(|_| out.truncate(start))
    }
}
