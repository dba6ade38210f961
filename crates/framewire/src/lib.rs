//! A networking layer for game servers.

pub mod client;
pub mod transport;

mod clock;

pub use client::Client;
pub use framewire_proto as proto;
pub use framewire_proto::native::Hello;
pub use framewire_proto::{
    CloseKind, CloseReason, Direction, Extras, Frame, Id, Limits, Message, Outgoing, Request,
    SendError, Transform, Wire, body, include_schema, layout,
};
