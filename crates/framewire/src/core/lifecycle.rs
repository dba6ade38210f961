//! How a session begins, is suspended and resumed, and ends.

use super::{Chore, Core, Stage, seating};
use crate::SessionId;
use crate::mail::RoomEvent;
use crate::router::Topic;
use framewire_proto::native::Ticket;
use framewire_proto::{CloseKind, CloseReason, Link, Time};

/// Answers a native hello with a welcome.
pub(crate) fn accept(core: &mut Core, id: SessionId) {
    let mut token = [0; 16];
    if let Err(error) = getrandom::fill(&mut token) {
        return close(
            core,
            id,
            CloseKind::Overloaded.because(format!("no random numbers: {error}")),
        );
    }
    if let Some(session) = core.sessions.open(id) {
        let ticket = Ticket { locator: id.0.to_bytes(), token };
        let came_by = session.attachments.as_mut().and_then(|a| a.came_by.take());
        let address = core.node.border.as_ref().zip(came_by);
        let address = address.map_or("", |(border, scheme)| border.addresses.get(scheme));
        session.endpoint.accept(&mut core.codec, core.now, ticket, address);
        core.sessions.mark_dirty(id.0.slot);
    }
}

/// The peer is known to be there, so the application hears of it.
pub(crate) fn begin(core: &mut Core, id: SessionId) {
    let Some(session) = core.sessions.open(id) else { return };
    session.stage = Stage::Live;
    session.gate_deadline = core.now + core.node.limits.login_timeout;
    if session.is_admitted || core.node.routes.gate.is_none() {
        admit(core, id);
    }
    core.sessions.add_chore(id.0.slot, Chore::Connect);
}

pub(crate) fn admit(core: &mut Core, id: SessionId) {
    let Some(session) = core.sessions.open(id) else { return };
    session.is_admitted = true;
    if session.stage == Stage::Live {
        session.gate_deadline = Time::NEVER;
        core.join(id, &Topic::everyone());
    }
}

/// Tells the application and the session's stateful rooms, if this is news.
pub(crate) fn set_suspended(core: &mut Core, slot: u32, is_suspended: bool) {
    let session = &mut core.sessions[slot];
    if session.stage != Stage::Live
        || std::mem::replace(&mut session.is_suspended, is_suspended) == is_suspended
    {
        return;
    }
    let (id, peer) = (session.id, session.peer());
    let (chore, event, news) = match is_suspended {
        true => (Chore::Suspend, RoomEvent::Suspend, "suspended"),
        false => (Chore::Resume, RoomEvent::Resume, "resumed"),
    };
    tracing::debug!(session = %id, %peer, "{news}");
    for seat in session.seats().to_vec() {
        seating::tell(core, seat.room, id, event);
    }
    core.sessions.add_chore(slot, chore);
}

/// Ends a session after what has been sent to it. Only the first reason counts.
pub(crate) fn close(core: &mut Core, id: SessionId, reason: CloseReason) {
    let Some(session) = core.sessions.open(id) else { return };
    let (slot, peer) = (session.slot(), session.peer());
    match reason.kind {
        CloseKind::Closed | CloseKind::Restarting | CloseKind::ConnectionLost => {
            tracing::debug!(session = %id, %peer, %reason, "closed");
        }
        CloseKind::Kicked
        | CloseKind::Replaced
        | CloseKind::Refused
        | CloseKind::SessionLost
        | CloseKind::ClusterFailed => {
            tracing::info!(session = %id, %peer, %reason, "closed");
        }
        _ => tracing::warn!(session = %id, %peer, %reason, "closed"),
    }
    core.run_allowance = 0;
    *core.stats.closes.entry(reason.kind).or_default() += 1;
    (session.stage, session.gate_deadline) = (Stage::Ending, Time::NEVER);
    let attachments = session.attach();
    attachments.timers.drain(..).for_each(|timer| timer.abort());
    (attachments.stall, attachments.paused_until) = (None, None);
    attachments.pending_joins = 0;
    attachments.chores.clear();

    seating::leave_all(core, id);
    core.router.leave(&mut core.sessions, slot, None, &mut core.codec);
    let endpoint = &mut core.sessions[slot].endpoint;
    match reason.kind {
        CloseKind::SlowConsumer => endpoint.abandon(&mut core.codec, core.now, reason.clone()),
        // What went wrong inside the server is for its log, and not for the peer.
        CloseKind::HandlerFailed => {
            endpoint.close(&mut core.codec, core.now, reason.kind.because(""))
        }
        _ => endpoint.close(&mut core.codec, core.now, reason.clone()),
    }
    core.sessions.add_chore(slot, Chore::Disconnect(reason));
}

/// Acts on the session's deadlines that have passed.
pub(crate) fn handle_timeout(core: &mut Core, slot: u32) {
    let Core { sessions, codec, node, now, .. } = core;
    let session = &mut sessions[slot];
    let had_ended = session.endpoint.has_ended();
    session.endpoint.handle_timeout(codec, *now);
    if session.endpoint.has_ended() && !had_ended {
        sessions.mark_ready(slot);
    }
    let session = &mut sessions[slot];
    let (id, limits) = (session.id, &node.limits);
    let stall = session.attachments.as_mut().and_then(|a| a.stall.take_if(|(_, at)| at <= now));
    let reason = if session.gate_deadline <= *now && session.stage == Stage::Live {
        let limit = limits.login_timeout;
        CloseKind::TimedOut
            .because(format!("it was not admitted within the login_timeout of {limit:?}"))
    } else if session.gate_deadline <= *now {
        session.endpoint.abort();
        let limit = limits.handshake_timeout;
        CloseKind::TimedOut
            .because(format!("the handshake stalled past the handshake_timeout of {limit:?}"))
    } else if let (Some((backlog, _)), Link::Attached) = (stall, session.endpoint.link()) {
        let limit = limits.silence;
        CloseKind::SlowConsumer.because(format!(
            "it kept sending, and read none of its backlog of {backlog} bytes for {limit:?}"
        ))
    } else {
        return;
    };
    close(core, id, reason);
}
