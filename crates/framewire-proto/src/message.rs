//! What travels: ids, raw frames and typed messages.

use crate::body::{BodyError, Packing};
use serde::{Deserialize, Serialize};
use std::fmt;

/// Says what a message is. Both parts are 0 on a wire that does not carry them.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Id {
    /// The id, or the first of two.
    pub main: i64,
    /// The second id, on layouts with a `sub_id` field.
    pub sub: i64,
}

impl Id {
    /// An id of one part.
    pub const fn new(main: i64) -> Self {
        Self { main, sub: 0 }
    }

    /// An id of two parts.
    pub const fn pair(main: i64, sub: i64) -> Self {
        Self { main, sub }
    }
}

impl From<i32> for Id {
    fn from(main: i32) -> Self {
        Self::new(main.into())
    }
}

impl From<u32> for Id {
    fn from(main: u32) -> Self {
        Self::new(main.into())
    }
}

impl From<(i32, i32)> for Id {
    fn from((main, sub): (i32, i32)) -> Self {
        Self::pair(main.into(), sub.into())
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.sub {
            0 => write!(f, "{}", self.main),
            sub => write!(f, "{}/{sub}", self.main),
        }
    }
}

/// The values of a layout's `extra` fields, in the order in which it first names them.
pub type Extras = [u64; 4];

/// One message, with its body as bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame<'a> {
    /// What the message is.
    pub id: Id,
    /// Header fields that belong to the application.
    pub extras: Extras,
    /// The body, with every transform undone.
    pub body: &'a [u8],
}

impl<'a> Frame<'a> {
    /// A frame whose extra fields are 0.
    #[inline]
    pub fn new(id: impl Into<Id>, body: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { id: id.into(), extras: Extras::default(), body: body.as_ref() }
    }
}

/// A type that travels under a fixed id. Generate it from a schema, or implement it by hand.
pub trait Message: Sized {
    /// The id that it travels under.
    const ID: Id;
    /// Its name in logs and errors.
    const NAME: &'static str;

    /// Appends the body to `out`. Only packed bodies need `packing`.
    fn encode(&self, packing: &Packing, out: &mut Vec<u8>) -> Result<(), BodyError>;

    /// Reads a whole body.
    fn decode(body: &[u8], packing: &Packing) -> Result<Self, BodyError>;
}

/// A message that is answered.
pub trait Request: Message {
    /// The answer.
    type Response: Message;
}

/// Anything that can be sent: a [`Message`] or a raw [`Frame`].
pub trait Outgoing {
    /// The frame to send. `scratch` is empty, and may hold the body.
    fn to_frame<'a>(
        &'a self,
        packing: &Packing,
        scratch: &'a mut Vec<u8>,
    ) -> Result<Frame<'a>, BodyError>;

    /// The key under which a newer message replaces this one. See [`Latest`].
    #[inline]
    fn latest_key(&self) -> Option<u64> {
        None
    }
}

/// Sends a message as *latest wins*: `Latest(key, &snapshot)`. Until it is written, a newer one
/// with the same id and key takes its place, so a slow link gets fresh values and no backlog.
#[derive(Clone, Copy, Debug)]
pub struct Latest<'a, M: ?Sized>(pub u64, pub &'a M);

impl<M: Outgoing + ?Sized> Outgoing for Latest<'_, M> {
    #[inline]
    fn to_frame<'a>(
        &'a self,
        packing: &Packing,
        scratch: &'a mut Vec<u8>,
    ) -> Result<Frame<'a>, BodyError> {
        self.1.to_frame(packing, scratch)
    }

    #[inline]
    fn latest_key(&self) -> Option<u64> {
        Some(self.0)
    }
}

/// Sends a message with values in the layout's extra fields: `WithExtras([seq, 0, 0, 0], &message)`.
/// Where the message has a value of its own, that stays.
#[derive(Clone, Copy, Debug)]
pub struct WithExtras<'a, M: ?Sized>(pub Extras, pub &'a M);

impl<M: Outgoing + ?Sized> Outgoing for WithExtras<'_, M> {
    #[inline]
    fn to_frame<'a>(
        &'a self,
        packing: &Packing,
        scratch: &'a mut Vec<u8>,
    ) -> Result<Frame<'a>, BodyError> {
        let frame = self.1.to_frame(packing, scratch)?;
        let extras =
            std::array::from_fn(|i| if frame.extras[i] == 0 { self.0[i] } else { frame.extras[i] });
        Ok(Frame { extras, ..frame })
    }

    #[inline]
    fn latest_key(&self) -> Option<u64> {
        self.1.latest_key()
    }
}

impl<M: Message> Outgoing for M {
    #[inline(always)]
    fn to_frame<'a>(
        &'a self,
        packing: &Packing,
        scratch: &'a mut Vec<u8>,
    ) -> Result<Frame<'a>, BodyError> {
        self.encode(packing, scratch)?;
        Ok(Frame::new(M::ID, scratch))
    }
}

impl Outgoing for Frame<'_> {
    #[inline]
    fn to_frame<'a>(&'a self, _: &Packing, _: &'a mut Vec<u8>) -> Result<Frame<'a>, BodyError> {
        Ok(*self)
    }
}
