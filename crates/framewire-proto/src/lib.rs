//! The wires of framewire as state machines: no sockets, no clock, no threads.
//!
//! An [`Endpoint`] is one end of one session, on any [`Wire`] and in either role. Bytes and the
//! time go in; messages and bytes come out. Applications use the `framewire` crate instead.

pub mod body;
pub mod dissector;
pub mod layout;
pub mod native;

mod buffer;
mod close;
mod codec;
mod endpoint;
mod error;
mod inbox;
mod limits;
mod message;
mod outbox;
mod stranger;
mod time;
mod transform;
mod varint;
mod wire;

pub use close::{CloseKind, CloseReason};
pub use codec::{Codec, Incoming, Kind};
pub use endpoint::{Endpoint, Link};
pub use error::{SendError, Violation};
pub use inbox::{Inbox, Run};
pub use limits::Limits;
pub use message::{Extras, Frame, Id, Latest, Message, Outgoing, Request, WithExtras};
pub use outbox::LatestKey;
pub use stranger::Stranger;
pub use time::Time;
pub use transform::Transform;
pub use wire::{Direction, Wire};
