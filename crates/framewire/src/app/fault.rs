//! How a handler fails.

use framewire_proto::{CloseKind, CloseReason};
use serde::{Deserialize, Serialize};
use std::fmt;

/// What every handler returns.
pub type Result<T = (), E = Fault> = std::result::Result<T, E>;

/// A handler's failure. `?` turns any error into [`Internal`](Self::Internal).
///
/// A request on the native wire is answered with it, and the session goes on. Anywhere else there
/// is no way to answer, so it closes the session: nothing fails silently.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Fault {
    /// A refusal that the client is told, such as "that name is taken".
    Rejected {
        /// A number for the client's code, typically from an enum in the schema.
        code: u32,
        /// An explanation for people.
        text: String,
    },
    /// Closes the session with this reason, even from a request.
    Close(CloseReason),
    /// A room or a name cannot be had, since the room has closed or the server is draining.
    Unavailable(String),
    /// Anything else. The text is logged, and the client is not told it.
    Internal(String),
}

impl Fault {
    /// A refusal that the client is told.
    pub fn reject(code: u32, text: impl Into<String>) -> Self {
        Self::Rejected { code, text: text.into() }
    }

    /// For errors that `?` does not convert, such as `anyhow::Error`.
    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::Internal(cause.to_string())
    }

    pub(crate) fn node_lost(node: u32) -> Self {
        Self::Unavailable(format!("node {node:08x} is not in the cluster"))
    }

    pub(crate) fn into_reason(self) -> CloseReason {
        match self {
            Self::Rejected { text, .. } => CloseKind::Refused.because(text),
            Self::Close(reason) => reason,
            Self::Unavailable(text) | Self::Internal(text) => {
                CloseKind::HandlerFailed.because(text)
            }
        }
    }
}

impl<E: std::error::Error> From<E> for Fault {
    #[cold]
    fn from(error: E) -> Self {
        Self::internal(error)
    }
}

/// Any text in it is escaped, since it may quote a peer.
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.clone().into_reason().fmt(f)
    }
}
