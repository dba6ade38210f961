//! The native wire: sessions that outlive their connections. `docs/native-wire.md` specifies it.

mod compressor;
mod control;
mod dissect;
mod frame;
mod intake;
mod session;

pub use control::{Hello, Resume, Ticket};
pub use session::{Handshake, ResumeError};

pub(crate) use compressor::Compressor;
pub(crate) use dissect::{content, frame_len, parts};
pub(crate) use frame::{check_id, encode_message, measure_plain, small_header};
pub(crate) use session::{Farewell, NativeSession};

/// What each end sends first. The outer bytes are neither text nor a plausible small length.
pub(crate) const MAGIC: [u8; 4] = [0xf7, b'F', b'W', 0xf7];
pub(crate) const VERSION: u8 = 1;

/// Why a request was not handled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Failure {
    /// The handler failed. The cause is in the server's log.
    Internal = 0,
    /// No request handler has that id.
    NoHandler = 1,
}

impl Failure {
    /// A code from a newer peer reads as `Internal`.
    pub fn from_code(code: i64) -> Self {
        if code == Self::NoHandler as i64 { Self::NoHandler } else { Self::Internal }
    }
}
