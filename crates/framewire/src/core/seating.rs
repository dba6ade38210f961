//! A session's side of its stateful rooms.

use super::session::Seat;
use super::{Chore, Core};
use crate::mail::{Envelope, RoomEvent};
use crate::router::Topic;
use crate::{Departure, RoomId, SessionId};

/// Messages that may be on their way to a room. What they cause is charged before more follow.
const MAX_IN_FLIGHT: u32 = 16;

pub(crate) fn tell(core: &mut Core, room: RoomId, session: SessionId, event: RoomEvent<'_>) {
    core.post(room.0.target(), Envelope::ToRoom { room, session, event });
}

pub(super) fn seat(core: &mut Core, id: SessionId, room: RoomId, kind: usize) {
    let Some(session) = core.sessions.open(id) else {
        return tell(core, room, id, RoomEvent::Leave);
    };
    session.attach().seats.push(Seat { room, kind });
    core.seats += 1;
    let window = || core.node.routes.rooms.get(kind).map(|kind| kind.window).unwrap_or_default();
    core.router.join(session, &Topic::stateful(room), window, &mut core.codec);
    if session.is_suspended {
        tell(core, room, id, RoomEvent::Suspend);
    }
}

/// A session has one seat in each type of room, so a new one replaces the old.
pub(super) fn confirm(core: &mut Core, id: SessionId, room: RoomId) {
    let Some(session) = core.sessions.open(id) else { return };
    let seats = session.seats();
    let Some(index) = seats.iter().position(|seat| seat.room == room) else { return };
    if let Some(old) = seats[..index].iter().find(|old| old.kind == seats[index].kind) {
        let old = old.room;
        leave(core, id, old);
    }
}

pub(super) fn unseat(core: &mut Core, id: SessionId, room: RoomId, departure: Option<Departure>) {
    let Some(session) = core.sessions.open(id) else { return };
    let seats = &mut session.attach().seats;
    let Some(index) = seats.iter().position(|seat| seat.room == room) else { return };
    seats.remove(index);
    core.seats -= 1;
    core.sessions.mark_ready(id.0.slot);
    core.leave(id, &Topic::stateful(room));
    if let Some(departure) = departure {
        core.sessions.add_chore(id.0.slot, Chore::Departed(room, departure));
    }
}

pub(crate) fn leave(core: &mut Core, id: SessionId, room: RoomId) {
    unseat(core, id, room, None);
    tell(core, room, id, RoomEvent::Leave);
}

pub(super) fn leave_all(core: &mut Core, id: SessionId) {
    let seats = std::mem::take(&mut core.sessions[id.0.slot].attach().seats);
    core.seats -= seats.len();
    seats.iter().for_each(|seat| tell(core, seat.room, id, RoomEvent::Leave));
}

/// The session's room of this kind.
pub(crate) fn room_of(core: &mut Core, id: SessionId, kind: usize) -> Option<RoomId> {
    core.sessions.open(id)?.seats().iter().rfind(|seat| seat.kind == kind).map(|seat| seat.room)
}

/// Holds the session if a room other than `next` may still have a message of its to handle.
#[inline]
pub(super) fn sync_before(core: &mut Core, id: SessionId, next: Option<RoomId>) -> bool {
    let Some(attachments) = &mut core.sessions[id.0.slot].attachments else { return false };
    let must_sync = |(room, count): &(RoomId, u32)| Some(*room) != next || *count >= MAX_IN_FLIGHT;
    let Some((room, _)) = attachments.unsynced.filter(must_sync) else { return false };
    attachments.is_syncing = true;
    tell(core, room, id, RoomEvent::Sync);
    true
}

pub(super) fn synced(core: &mut Core, id: SessionId) {
    if let Some(session) = core.sessions.open(id) {
        let attachments = session.attach();
        (attachments.unsynced, attachments.is_syncing) = (None, false);
        core.sessions.mark_ready(id.0.slot);
    }
}
