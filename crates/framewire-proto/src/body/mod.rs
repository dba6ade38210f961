//! Body encodings: how a message's fields become the bytes inside a frame.

mod error;
mod packing;

pub use error::BodyError;
pub use packing::{ByteOrder, Encoding, Packing, TextEncoding};
