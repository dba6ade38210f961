//! How shards and handles reach each other.
//!
//! Each shard has one first-in, first-out mailbox, and senders write straight into it. So whatever
//! was posted before a cause arrives before its effect, whichever way the news travelled.

mod calls;
mod directory;
mod envelope;
mod ids;
mod mailbox;
mod names;
mod node;

pub use ids::{Place, RoomId, SessionId};
pub use names::{Name, Names};

pub(crate) use calls::Call;
pub(crate) use directory::Presence;
pub(crate) use envelope::{Cargo, Envelope, RoomEvent, read_all, write};
pub(crate) use ids::Target;
pub(crate) use mailbox::{Mail, Mailbox, Parcel};
pub(crate) use names::LocalNames;
pub(crate) use node::{MAX_SHARDS, Node, Phase};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Nothing guarded in this crate is left half-changed by a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
