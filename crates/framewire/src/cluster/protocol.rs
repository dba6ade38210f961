//! What nodes say to each other, and the checks on what they hear.

use super::Advertised;
use crate::mail::{Envelope, MAX_SHARDS, Node, RoomEvent};
use crate::router::Topic;
use serde::{Deserialize, Serialize};

/// Far above any message, and small enough to buffer.
const MAX_NOTICE: usize = 64 << 20;

/// Bytes from another node that make no sense. Nothing after them can be trusted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a malformed envelope: {0}")]
pub struct Malformed(pub(super) &'static str);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Profile {
    pub shards: usize,
    pub takes_rooms: bool,
    pub addresses: Advertised,
}

/// On a stream, each follows its length in four bytes.
#[derive(Serialize, Deserialize)]
pub(super) enum Notice<'a> {
    /// The first one ends the greeting, which lists the sender's interests.
    Profile(Profile),
    Interest {
        #[serde(with = "serde_bytes")]
        topic: &'a [u8],
        has_members: bool,
    },
    /// The sender's joins up to this number have begun, and their interests have been told.
    Barrier(u64),
    /// The broadcasts that follow came after the receiver's joins up to this number.
    Acknowledge(u64),
    Mail {
        shards: u64,
        envelope: Envelope<'a>,
    },
}

impl<'a> Notice<'a> {
    pub fn write(&self, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend([0; 4]);
        postcard::to_io(self, &mut *out).expect("every notice can be written to a vector");
        let len = u32::try_from(out.len() - start - 4).unwrap_or(u32::MAX);
        out[start..start + 4].copy_from_slice(&len.to_le_bytes());
    }

    /// Takes one notice off `bytes`, if all of it is there.
    pub fn read(bytes: &mut &'a [u8]) -> Result<Option<Self>, Malformed> {
        let Some((len, rest)) = bytes.split_first_chunk() else { return Ok(None) };
        let len = u32::from_le_bytes(*len) as usize;
        if len > MAX_NOTICE {
            return Err(Malformed("it is longer than 64 MiB"));
        }
        let Some((body, rest)) = rest.split_at_checked(len) else { return Ok(None) };
        *bytes = rest;
        match postcard::take_from_bytes(body) {
            Ok((notice, [])) => Ok(Some(notice)),
            _ => Err(Malformed("it does not decode")),
        }
    }

    pub fn check(&self, from: u32, node: &Node) -> Result<(), Malformed> {
        let is_kind = |kind: &usize| *kind < node.routes.rooms.len();
        let is_sound = match self {
            Self::Profile(profile) => (1..=MAX_SHARDS).contains(&profile.shards),
            Self::Interest { topic, .. } => Topic::name(topic).is_some(),
            Self::Barrier(_) => true,
            Self::Acknowledge(join) => *join <= node.directory.last_join(),
            Self::Mail { shards, envelope } => match envelope {
                Envelope::Seat { room, kind, .. } => room.0.node == from && is_kind(kind),
                Envelope::Seated { room, .. } | Envelope::Unseat { room, .. } => {
                    room.0.node == from
                }
                Envelope::Open { kind, call, .. } => {
                    is_kind(kind) && call.node == from && shards.is_power_of_two()
                }
                Envelope::Probe { call, .. }
                | Envelope::Confirm { call, .. }
                | Envelope::ToRoom { event: RoomEvent::Enter { call, .. }, .. } => {
                    call.node == from
                }
                Envelope::ToRoom { session, .. } => session.0.node == from,
                Envelope::Send { .. }
                | Envelope::Broadcast { .. }
                | Envelope::Charge { .. }
                | Envelope::Kick { .. }
                | Envelope::Synced { .. }
                | Envelope::Answer { .. }
                | Envelope::Missed { .. } => true,
                Envelope::Named { .. } | Envelope::Joined { .. } | Envelope::NodeLost { .. } => {
                    false
                }
            },
        };
        is_sound.then_some(()).ok_or(Malformed("it says what its sender cannot"))
    }
}

/// What all nodes must agree on, one thing a line.
pub(super) fn terms(node: &Node) -> String {
    let wire = node.wire.layout().map_or("native".into(), |layout| format!("{:?}", layout.spec()));
    let rooms: Vec<_> = node.routes.rooms.iter().map(|kind| kind.name).collect();
    format!("version: {}\nwire: {wire}\nroom types: {rooms:?}", env!("CARGO_PKG_VERSION"))
}
