//! Everything that one shard can say to another.

use super::{Call, RoomId, SessionId};
use crate::{Departure, Fault};
use framewire_proto::{CloseReason, Extras, Id};
use serde::{Deserialize, Serialize};

/// A message that has been encoded, once, for all its recipients.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Cargo<'a> {
    pub id: Id,
    pub latest_key: Option<u64>,
    #[serde(borrow, with = "serde_bytes")]
    pub frame: &'a [u8],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Envelope<'a> {
    Send {
        session: SessionId,
        #[serde(borrow)]
        cargo: Cargo<'a>,
    },
    Broadcast {
        #[serde(with = "serde_bytes")]
        topic: &'a [u8],
        except: Option<SessionId>,
        /// The last join that came before it. Later members must not get it.
        last_join: u64,
        cargo: Cargo<'a>,
    },
    /// A stateful room has sent this much more to others than the session's message was charged.
    Charge {
        session: SessionId,
        bytes: usize,
    },
    /// Asks whether the session is still open, and so has taken what was sent before.
    Confirm {
        session: SessionId,
        call: Call,
    },
    Kick {
        session: SessionId,
        reason: CloseReason,
    },
    /// The room is about to decide on the session, which must not miss what it says meanwhile.
    Seat {
        session: SessionId,
        room: RoomId,
        kind: usize,
    },
    /// The room has accepted the session.
    Seated {
        session: SessionId,
        room: RoomId,
    },
    /// With no departure, the room has refused the session.
    Unseat {
        session: SessionId,
        room: RoomId,
        departure: Option<Departure>,
    },
    /// The room has handled all that the session sent before its [`RoomEvent::Sync`].
    Synced {
        session: SessionId,
    },
    Answer {
        call: Call,
        outcome: Result<RoomId, Fault>,
    },
    Open {
        kind: usize,
        name: Option<&'a str>,
        #[serde(with = "serde_bytes")]
        params: &'a [u8],
        call: Call,
    },
    /// Who turned out to hold the name of a room that is being opened.
    Named {
        room: RoomId,
        holder: Result<RoomId, Fault>,
    },
    /// Asks whether a room is still open.
    Probe {
        room: RoomId,
        call: Call,
    },
    ToRoom {
        room: RoomId,
        session: SessionId,
        event: RoomEvent<'a>,
    },
    /// Every node knows of one of the session's joins.
    Joined {
        session: SessionId,
    },
    /// Broadcasts to this room from another node may have been lost.
    Missed {
        #[serde(with = "serde_bytes")]
        topic: &'a [u8],
    },
    /// Nothing more will come from the sessions and rooms of that node.
    NodeLost {
        node: u32,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum RoomEvent<'a> {
    Enter {
        kind: usize,
        #[serde(with = "serde_bytes")]
        guest: &'a [u8],
        call: Call,
    },
    Message {
        id: Id,
        extras: Extras,
        #[serde(with = "serde_bytes")]
        body: &'a [u8],
    },
    Sync,
    Suspend,
    Resume,
    Leave,
}

impl Envelope<'_> {
    /// Whether the application's room code acts on it. That never runs inside another handler.
    pub fn is_for_a_room(&self) -> bool {
        matches!(
            self,
            Self::Open { .. }
                | Self::Named { .. }
                | Self::Probe { .. }
                | Self::ToRoom { .. }
                | Self::NodeLost { .. }
        )
    }
}

pub(crate) fn write(item: &impl Serialize, out: &mut Vec<u8>) {
    postcard::to_io(item, out).expect("all mail can be written to a vector");
}

/// Reads what [`write`] has appended, up to the first thing that it has not.
pub(crate) fn read_all<'a, T: Deserialize<'a>>(mut bytes: &'a [u8]) -> impl Iterator<Item = T> {
    std::iter::from_fn(move || {
        let item;
        (item, bytes) = postcard::take_from_bytes(bytes).ok()?;
        Some(item)
    })
}
