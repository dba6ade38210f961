//! What all the endpoints of one thread share.

use crate::body::Packing;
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
    pub(crate) encoder: Encoder,
    pub(crate) limits: Limits,
    pub(crate) pool: Pool,
    /// Holds the body of the message last decoded, while the encoder stays free to answer it.
    pub(crate) decoded: Scratch,
}

#[derive(Debug)]
pub(crate) struct Encoder {
    pub wire: Wire,
    pub direction: Direction,
    pub max_message: usize,
    pub scratch: Scratch,
    packing: Packing,
    body: Vec<u8>,
    compressor: Compressor,
}

impl Codec {
    /// For endpoints that send in `direction`.
    pub fn new(wire: Wire, direction: Direction, limits: Limits) -> Self {
        let encoder = Encoder {
            packing: Packing { max_depth: limits.max_depth, ..wire.packing() },
            wire,
            direction,
            max_message: limits.max_message,
            scratch: Scratch::default(),
            body: Vec::new(),
            compressor: Compressor::default(),
        };
        Self { encoder, limits, pool: Pool::default(), decoded: Scratch::default() }
    }

    /// The wire.
    pub fn wire(&self) -> &Wire {
        &self.encoder.wire
    }

    /// The limits.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// What [`Message::decode`](crate::Message::decode) needs.
    pub fn packing(&self) -> &Packing {
        &self.encoder.packing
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
        self.encoder.encode(kind, message, out)
    }

    /// Frees the buffers that a burst left behind.
    pub fn shrink(&mut self) {
        self.pool = Pool::default();
        self.encoder.body = Vec::new();
        for scratch in [&mut self.decoded, &mut self.encoder.scratch] {
            (scratch.payload, scratch.spare) = Default::default();
        }
    }

    pub(crate) fn is_server(&self) -> bool {
        self.encoder.direction == Direction::ToClient
    }
}

impl Encoder {
    #[inline]
    pub fn encode(
        &mut self,
        kind: Kind,
        message: &(impl Outgoing + ?Sized),
        out: &mut Vec<u8>,
    ) -> Result<crate::Id, SendError> {
        self.body.clear();
        let frame = message.to_frame(&self.packing, &mut self.body)?;
        let (len, max) = (frame.body.len(), self.max_message);
        if len > max {
            return Err(SendError::TooLong { len, max });
        }
        let start = out.len();
        match &self.wire.0 {
            Format::Layout(layout) => {
                layout.plan(self.direction).encode(&frame, max, &mut self.scratch, out)
            }
            Format::Native { compress_above } => {
                let deflated = if len > *compress_above {
                    self.compressor.shrink(frame.body, &mut self.scratch)
                } else {
                    None
                };
                native::encode_message(kind, &frame, deflated, out)
            }
        }
        .inspect_err(|_| out.truncate(start))?;
        Ok(frame.id)
    }
}
