//! What a client tells its application.

use framewire_proto::body::{BodyError, Packing};
use framewire_proto::native::Failure;
use framewire_proto::{CloseReason, Extras, Frame, Id, Message, SendError};

/// Something that happened to a session, in the order in which it happened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// The session has begun. Only a client from [`start`](super::Builder::start) reports it.
    Connected,
    /// A message that answers no pending request.
    Message(Packet),
    /// The connection was cut, for this reason. Sending still works.
    Reconnecting(CloseReason),
    /// The session goes on, with nothing lost.
    Resumed,
    /// The session has ended. Nothing follows.
    Closed(CloseReason),
}

/// A message that owns its body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet {
    /// What the message is.
    pub id: Id,
    /// The layout's extra fields.
    pub extras: Extras,
    /// The body.
    pub body: Vec<u8>,
    packing: Packing,
}

impl Packet {
    pub(crate) fn new(frame: Frame<'_>, packing: Packing) -> Self {
        Self { id: frame.id, extras: frame.extras, body: frame.body.into(), packing }
    }

    /// The message as a frame, which can be sent.
    pub fn frame(&self) -> Frame<'_> {
        Frame { id: self.id, extras: self.extras, body: &self.body }
    }

    /// The message as an `M`. To tell messages apart, match [`id`](Self::id) against `M::ID`.
    pub fn decode<M: Message>(&self) -> Result<M, Error> {
        if self.id != M::ID {
            return Err(Error::Unexpected { expected: M::NAME, found: self.id });
        }
        M::decode(&self.body, &self.packing).map_err(|cause| Error::Decode { name: M::NAME, cause })
    }
}

/// Why a send, a request or a receive failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The wire cannot carry the message.
    #[error(transparent)]
    Send(#[from] SendError),
    /// The message was not queued. Wait for [`ready`](super::Client::ready), and send it again.
    #[error("the send queue has reached the backlog limit of {0} bytes")]
    Full(usize),
    /// The session has ended, or is closing, so nothing was sent.
    #[error("the session has ended ({0})")]
    Closed(CloseReason),
    /// The session ended first: the server may or may not have handled the request.
    #[error("outcome unknown, as the session ended ({0})")]
    OutcomeUnknown(CloseReason),
    /// No answer came in time: the server may still handle the request.
    #[error("the request timed out")]
    TimedOut,
    /// The server's handler refused the request.
    #[error("rejected with code {code}: {text:?}")]
    Rejected {
        /// The application's code.
        code: u32,
        /// The application's explanation.
        text: String,
    },
    /// The server could not handle the request.
    #[error("the server could not handle the request ({0:?})")]
    Failed(Failure),
    /// Another message came than the one asked for.
    #[error("expected {expected}, but a message with id {found} came")]
    Unexpected {
        /// The name of the message asked for.
        expected: &'static str,
        /// The id that came.
        found: Id,
    },
    /// The body does not decode.
    #[error("{name} does not decode: {cause}")]
    Decode {
        /// The message's name.
        name: &'static str,
        /// What is wrong with it.
        cause: BodyError,
    },
    /// The wire has no place for a per-connection transform.
    #[error("a transform needs a layout with {{ kind = \"custom\" }} among its transforms")]
    NoCustomStep,
}
