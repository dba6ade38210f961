//! Why a session ended.

use crate::Violation;
use serde::{Deserialize, Serialize};
use std::fmt::{self, Write};

/// Why a session ended. The number is its code on the native wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum CloseKind {
    /// One end closed it in the ordinary way.
    Closed = 0,
    /// The application kicked it.
    Kicked = 1,
    /// Another session claimed its account.
    Replaced = 2,
    /// The server is draining or shutting down.
    Restarting = 3,
    /// Its backlog passed the limit.
    SlowConsumer = 4,
    /// One end sent something that the wire or the schema does not allow.
    Violation = 5,
    /// A handler returned an error or panicked.
    HandlerFailed = 6,
    /// A deadline passed.
    TimedOut = 7,
    /// The server did not accept its hello, or it did not log in.
    Refused = 8,
    /// The server reached a limit on connections or memory.
    Overloaded = 9,
    /// It could not be resumed.
    SessionLost = 10,
    /// The connection could not be made, or broke on a wire with no resume.
    ConnectionLost = 11,
    /// The cluster could no longer keep its promises to it.
    ClusterFailed = 12,
}

impl CloseKind {
    const NAMES: [(Self, &'static str); 13] = [
        (Self::Closed, "closed"),
        (Self::Kicked, "kicked"),
        (Self::Replaced, "replaced"),
        (Self::Restarting, "restarting"),
        (Self::SlowConsumer, "slow consumer"),
        (Self::Violation, "violation"),
        (Self::HandlerFailed, "handler failed"),
        (Self::TimedOut, "timed out"),
        (Self::Refused, "refused"),
        (Self::Overloaded, "overloaded"),
        (Self::SessionLost, "session lost"),
        (Self::ConnectionLost, "connection lost"),
        (Self::ClusterFailed, "cluster failed"),
    ];

    /// Its name in logs and metrics.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    /// A code from a newer peer reads as `Closed`.
    pub(crate) fn from_code(code: u64) -> Self {
        let known = Self::NAMES.iter().find(|(kind, _)| *kind as u64 == code);
        known.map_or(Self::Closed, |(kind, _)| *kind)
    }

    /// A reason of this kind.
    pub fn because(self, detail: impl fmt::Display) -> CloseReason {
        CloseReason { kind: self, detail: detail.to_string() }
    }
}

/// Why a session ended, for programs and for people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CloseReason {
    /// What happened.
    pub kind: CloseKind,
    /// The particulars. It may be the peer's own text, which `Display` escapes.
    pub detail: String,
}

impl From<Violation> for CloseReason {
    fn from(violation: Violation) -> Self {
        CloseKind::Violation.because(violation)
    }
}

impl fmt::Display for CloseReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.name())?;
        if !self.detail.is_empty() {
            f.write_str(": ")?;
        }
        self.detail.chars().try_for_each(|c| match c {
            '"' | '\'' | '\\' => f.write_char(c),
            _ => write!(f, "{}", c.escape_debug()),
        })
    }
}

impl std::error::Error for CloseReason {}
