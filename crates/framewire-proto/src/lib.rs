//! The wires of framewire as state machines: no sockets, no clock, no threads.

pub mod body;
mod message;

pub use message::{Extras, Frame, Id, Message, Outgoing, Request};
