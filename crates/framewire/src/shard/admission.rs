//! Decides what becomes of a new connection: a new session, a resumed one, or a refusal.

use super::connection::Connection;
use super::connections::Connections;
use crate::SessionId;
use crate::cluster::Border;
use crate::core::{Chore, Core, Stage, lifecycle};
use crate::mail::{Parcel, Place};
use framewire_proto::native::{Handshake, Resume, ResumeError};
use framewire_proto::{CloseKind, CloseReason, Endpoint, Time};
use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

/// How long a native connection past a limit has to say hello, so that it can be told why not.
const SURPLUS_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Admission {
    /// Oldest first. Entries that have been heard since are dropped when they are met.
    unheard: VecDeque<SessionId>,
}

impl Admission {
    pub fn accept(
        &mut self,
        core: &mut Core,
        connections: &mut Connections,
        mut connection: Connection,
        peer: SocketAddr,
        hops: usize,
    ) {
        if connections.is_stopping {
            // Waiting to refuse each in turn would let a stream of them hold up the shutdown.
            return;
        }
        let mut is_unheard = |core: &mut Core, id: SessionId| {
            core.sessions.get(id).is_some()
                && connections.get(id.0.slot).is_some_and(|c| !c.was_heard)
        };
        while self.unheard.pop_front_if(|id| !is_unheard(core, *id)).is_some() {}
        if self.unheard.len() == self.unheard.capacity() {
            self.unheard.retain(|id| is_unheard(core, *id));
            self.unheard.reserve(self.unheard.len());
        }
        if core.node.census.connections() > core.node.limits.max_connections {
            match std::iter::from_fn(|| self.unheard.pop_front()).find(|id| is_unheard(core, *id)) {
                Some(oldest) => {
                    lifecycle::close(core, oldest, too_many(core));
                    core.sessions[oldest.0.slot].endpoint.abort();
                    connections.flush(core, oldest.0.slot);
                }
                None if hops + 1 < core.node.mailboxes.len() => {
                    let next = &core.node.mailboxes
                        [(usize::from(core.shard) + 1) % core.node.mailboxes.len()];
                    return next.send(Parcel::Accepted { connection, peer, hops: hops + 1 });
                }
                None => connection.is_surplus = true,
            }
        }
        let endpoint = Endpoint::server(&core.codec, core.now);
        let id = open_session(core, endpoint, peer);
        core.sessions[id.0.slot].gate_deadline = core.now + core.node.limits.handshake_timeout;
        self.unheard.push_back(id);
        connections.attach(core, id.0.slot, connection);
    }
}

fn open_session(core: &mut Core, endpoint: Endpoint, peer: SocketAddr) -> SessionId {
    let state = crate::core::contain(&core.node.routes.new_state);
    let session = core.sessions.insert(endpoint, peer);
    let id = session.id;
    session.state = Some(state.unwrap_or_else(|_| Box::new(Unmade)));
    id
}

/// Stands for a state whose constructor panicked. The first handler then fails for its type.
struct Unmade;

pub(super) fn restarting() -> CloseReason {
    CloseKind::Restarting.because("the server is shutting down")
}

fn too_many(core: &Core) -> CloseReason {
    let limits = &core.node.limits;
    CloseKind::Overloaded.because(match limits.max_connections_per_address {
        Some(max) if core.node.census.connections() <= limits.max_connections => {
            format!("this address has reached max_connections_per_address ({max})")
        }
        _ => format!("the server has reached max_connections ({})", limits.max_connections),
    })
}

fn refusal(core: &Core, connection: &Connection) -> Option<CloseReason> {
    connection
        .is_surplus
        .then(|| too_many(core))
        .or_else(|| core.node.is_draining().then(restarting))
        .or_else(|| core.node.is_cut_off().then(Border::cut_off))
}

/// The transport's handshakes are over, so the peer's real address is known.
pub(super) fn ready(core: &mut Core, slot: u32, connection: &mut Connection) {
    let session = &mut core.sessions[slot];
    connection.transport.proxied_peer().into_iter().for_each(|peer| session.set_peer(peer));
    if let Some(max) = core.node.limits.max_connections_per_address {
        connection.is_surplus |= !connection.permit.count_address(session.peer().ip(), max);
    }
    let id = session.id;
    if core.node.wire.layout().is_none() {
        session.stage = Stage::Greeting;
        session.gate_deadline =
            if connection.is_surplus { core.now + SURPLUS_PATIENCE } else { Time::NEVER };
    } else if let Some(reason) = refusal(core, connection) {
        lifecycle::close(core, id, reason);
    } else {
        lifecycle::begin(core, id);
    }
}

/// Acts on a step of the native handshake. Returns false if the session is no more.
pub(super) fn advance(
    core: &mut Core,
    connections: &mut Connections,
    slot: u32,
    step: Handshake,
) -> bool {
    let (id, peer) = (core.sessions[slot].id, core.sessions[slot].peer());
    match step {
        _ if core.sessions[slot].stage >= Stage::Ending => {}
        Handshake::Hello(hello) => {
            if core.node.border.is_some() {
                core.sessions[slot].attach().came_by = connections.get(slot).map(|c| c.scheme);
            }
            match connections.get(slot).and_then(|connection| refusal(core, connection)) {
                Some(reason) => lifecycle::close(core, id, reason),
                None => core.sessions.add_chore(slot, Chore::Hello(hello)),
            }
        }
        Handshake::Established(_) => lifecycle::begin(core, id),
        Handshake::Resume(request) => {
            let Some((connection, greeter)) = connections.release(core, slot) else { return true };
            let home = Place::from_bytes(request.ticket.locator).target();
            let mailbox = core
                .node
                .mailboxes_of(home)
                .next()
                .unwrap_or(&core.node.mailboxes[usize::from(core.shard)]);
            mailbox.send(Parcel::Resume { connection, peer, greeter: greeter.into(), request });
            return false;
        }
        Handshake::Resumed | Handshake::Retry(_) => {}
    }
    true
}

/// Gives a connection to the session that it names, or refuses it.
pub(super) fn resume(
    core: &mut Core,
    connections: &mut Connections,
    connection: Connection,
    peer: SocketAddr,
    mut greeter: Endpoint,
    request: &Resume,
) {
    let id = SessionId(Place::from_bytes(request.ticket.locator));
    let result = match core.sessions.get(id) {
        Some(session) => session.endpoint.resume(&mut core.codec, core.now, request),
        None => Err(ResumeError::WrongToken),
    };
    let border = core.node.border.as_ref().filter(|_| result.is_err());
    let elsewhere = border.and_then(|border| border.address_of(id.0.node, connection.scheme));
    let reason = match result {
        Err(_) if let Some(address) = elsewhere => {
            greeter.redirect(&mut core.codec, core.now, &address);
            CloseKind::ConnectionLost.because("its session is on another node")
        }
        Ok(establishes) => {
            let slot = id.0.slot;
            core.stats.resumes += 1;
            core.sessions[slot].set_peer(peer);
            // A half-open connection was evicted before anyone saw it as lost.
            lifecycle::set_suspended(core, slot, true);
            lifecycle::set_suspended(core, slot, false);
            if establishes {
                lifecycle::begin(core, id);
            }
            return connections.attach(core, slot, connection);
        }
        Err(ResumeError::WrongToken) => {
            CloseKind::SessionLost.because("no session has that token; it may have expired")
        }
        Err(ResumeError::Superseded) => {
            greeter.redirect(&mut core.codec, core.now, "");
            CloseKind::ConnectionLost.because("a later attempt to resume has been made")
        }
        Err(ResumeError::Impossible(violation)) => {
            core.sessions.mark_ready(id.0.slot);
            violation.into()
        }
    };
    let refused = open_session(core, greeter, peer);
    connections.attach(core, refused.0.slot, connection);
    lifecycle::close(core, refused, reason);
}
