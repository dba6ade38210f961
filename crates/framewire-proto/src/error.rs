//! Errors, split by whose fault they are.

use crate::body::BodyError;
use crate::{Id, Stranger};

/// The peer sent bytes that the wire does not allow.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Violation {
    #[error("the length field is {length}, but must not be negative")]
    NegativeLength { length: i64 },
    #[error("the length field is {length}, but must be at least {min}")]
    LengthTooShort { length: u64, min: u64 },
    #[error("the length field is {length}, past the limit of {max}")]
    LengthTooLong { length: u64, max: u64 },
    #[error("the body has {len} bytes, past the limit of {max}")]
    BodyTooLong { len: usize, max: usize },
    #[error("no delimiter within the limit of {max} bytes")]
    NoDelimiter { max: usize },
    #[error("the frame ends inside its {field} field")]
    FrameTooShort { field: &'static str },
    #[error("the varint of the {field} field does not end within {max} bytes")]
    EndlessVarint { field: &'static str, max: usize },
    #[error("the constant field is {found}, expected {expected}")]
    WrongConstant { found: String, expected: String },
    #[error("the checksum field is {found:#x}, but the frame's checksum is {computed:#x}")]
    WrongChecksum { found: u64, computed: u64 },
    #[error("the payload is not valid {format}: {cause}")]
    Corrupt { format: &'static str, cause: String },
    #[error("the payload inflates past the limit of {max} bytes")]
    InflatesTooFar { max: usize },
    #[error("the connection's transform refused the payload: {0}")]
    Transform(String),
    #[error("the stream ended {0} bytes into a frame")]
    Truncated(usize),
    #[error("the peer speaks {0}")]
    Stranger(Stranger),
    #[error("the peer is not on the native wire: its first bytes are {0}")]
    WrongMagic(String),
    #[error("the peer speaks version {found} of the native wire, and this end version {ours}")]
    WrongVersion { found: u8, ours: u8 },
    #[error("a frame of type {0:#04x} is not allowed here")]
    UnexpectedFrame(u8),
    #[error("the {field} field is {found}, outside the possible {min}..={max}")]
    Impossible { field: &'static str, found: u64, min: u64, max: u64 },
    #[error("the resume count {0} is not at the end of a frame")]
    MisalignedCount(u64),
    #[error("the peer sent past the window of {0} bytes")]
    WindowExceeded(usize),
    #[error("unhandled latest-wins messages passed the backlog limit of {0} bytes")]
    TooManyLatest(usize),
}

/// A message that the wire cannot carry. Nothing of it was sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum SendError {
    #[error("the message has {len} bytes, past the limit of {max}")]
    TooLong { len: usize, max: usize },
    #[error("the message has {len} bytes, but this wire needs at least {min}")]
    TooShort { len: usize, min: usize },
    #[error("{value} does not fit the {field} field, which holds {min}..={max}")]
    OutOfRange { field: &'static str, value: i128, min: i128, max: i128 },
    #[error("id {id} cannot be sent, as this wire has no {field} field")]
    NoField { id: Id, field: &'static str },
    #[error("the message contains the delimiter")]
    ContainsDelimiter,
    #[error("the message ends in bytes that the receiver would drop as padding")]
    EndsInPadding,
    #[error("the body cannot be encoded: {0}")]
    Body(#[from] BodyError),
}
