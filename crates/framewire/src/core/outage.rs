//! What becomes of a shard's sessions when part of the cluster fails.

use super::{Core, lifecycle, seating};
use crate::cluster::Border;
use crate::{Departure, SessionId};
use framewire_proto::{CloseKind, CloseReason};

pub(crate) fn missed() -> CloseReason {
    CloseKind::ClusterFailed.because("messages for it from another node may have been lost")
}

fn ids(core: &Core) -> Vec<SessionId> {
    core.sessions.iter().map(|session| session.id).collect()
}

/// This node's lease has ended, so another may soon give its accounts away.
pub(crate) fn close_all(core: &mut Core) {
    ids(core).into_iter().for_each(|id| lifecycle::close(core, id, Border::cut_off()));
}

pub(super) fn close_members(core: &mut Core, topic: &[u8]) {
    let Some(room) = core.router.find(topic) else { return };
    let members: Vec<_> = core.router.members(room).map(|slot| core.sessions[slot].id).collect();
    members.into_iter().for_each(|id| lifecycle::close(core, id, missed()));
}

/// Takes sessions out of the stateful rooms that lived on `node`.
pub(super) fn lose_node(core: &mut Core, node: u32) {
    for id in ids(core) {
        let Some(session) = core.sessions.open(id) else { continue };
        let Some(attachments) = &session.attachments else { continue };
        let mut seats = attachments.seats.clone();
        seats.retain(|seat| seat.room.0.node == node);
        if attachments.unsynced.is_some_and(|(room, _)| room.0.node == node) {
            seating::synced(core, id);
        }
        for seat in seats {
            if core.node.routes.on_departure.is_some() {
                seating::unseat(core, id, seat.room, Some(Departure::NodeLost));
            } else {
                let reason = CloseKind::ClusterFailed.because("the node of its room was lost");
                lifecycle::close(core, id, reason);
            }
        }
    }
}
