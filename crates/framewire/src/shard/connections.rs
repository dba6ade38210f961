//! Moves bytes between a shard's sockets and its sessions' endpoints.

use super::connection::Connection;
use super::ledger::Ledger;
use super::socket::{Medium, Readiness};
use crate::core::{Core, Stage, lifecycle};
use framewire_proto::native::Handshake;
use framewire_proto::{CloseKind, Link};
use mio::{Interest, Registry, Token};
use std::io::ErrorKind;

/// As much as a loopback or data-centre socket hands over at once.
const READ_BUFFER: usize = 64 * 1024;

const JOIN_PAUSE: std::time::Duration = std::time::Duration::from_millis(100);

/// What a read has brought.
pub(super) enum Input {
    Nothing,
    Bytes(usize),
    Handshake(Handshake),
}

pub(super) struct Connections {
    /// Indexed by the session's slot, which is also the token.
    table: Vec<Option<Connection>>,
    registry: Option<Registry>,
    buffer: Box<[u8]>,
    pub ledger: Ledger,
    /// A stopping server keeps no tombstones.
    pub is_stopping: bool,
}

impl Connections {
    pub fn new(registry: Option<Registry>) -> Self {
        let buffer = vec![0; READ_BUFFER].into();
        Self { table: Vec::new(), registry, buffer, ledger: Ledger::default(), is_stopping: false }
    }

    #[inline]
    pub fn get(&mut self, slot: u32) -> Option<&mut Connection> {
        self.table.get_mut(slot as usize)?.as_mut()
    }

    pub fn shrink_tables(&mut self) {
        self.table
            .truncate(self.table.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
        self.table.shrink_to_fit();
    }

    /// Gives a session its connection, in place of any that it had.
    pub fn attach(&mut self, core: &mut Core, slot: u32, mut connection: Connection) {
        if let (Medium::Tcp(stream), Some(registry)) =
            (&mut connection.socket.medium, &self.registry)
            && let Err(error) = registry.register(
                stream,
                Token(slot as usize),
                Interest::READABLE | Interest::WRITABLE,
            )
        {
            core.sessions[slot].endpoint.cut(core.now, CloseKind::ConnectionLost.because(error));
        }
        if self.table.len() <= slot as usize {
            self.table.resize_with(slot as usize + 1, || None);
        }
        self.table[slot as usize] = Some(connection);
        core.sessions.mark_ready(slot);
    }

    /// Takes a connection that goes to another session, and forgets the one that it had.
    pub fn release(
        &mut self,
        core: &mut Core,
        slot: u32,
    ) -> Option<(Connection, framewire_proto::Endpoint)> {
        let mut connection = self.table.get_mut(slot as usize)?.take()?;
        if let (Medium::Tcp(stream), Some(registry)) =
            (&mut connection.socket.medium, &self.registry)
        {
            // mio does not promise that another `Poll` will take it, but epoll, kqueue and AFD do.
            // If this fails, so does the next registration, which reports it.
            let _ = registry.deregister(stream);
        }
        let session = core.sessions.remove(slot);
        self.ledger.forget(&session);
        Some((connection, session.endpoint))
    }

    #[inline]
    pub fn notify(&mut self, core: &mut Core, slot: u32, readiness: Readiness) {
        if let Some(connection) = self.get(slot) {
            connection.socket.notify(readiness);
            core.sessions.mark_ready(slot);
        }
    }

    /// Reads once. A layout is read only when dispatch wants more; the native wire always is.
    #[inline]
    pub fn read(&mut self, core: &mut Core, slot: u32) -> Input {
        let Some(Some(connection)) = self.table.get_mut(slot as usize) else {
            return Input::Nothing;
        };
        let (session, now) = (&mut core.sessions[slot], core.now);
        let endpoint = &mut session.endpoint;
        let is_wanted = connection.is_starved
            || session.stage >= Stage::Ending
            || core.node.wire.layout().is_none();
        if !is_wanted || endpoint.saw_eof() || endpoint.link() != Link::Attached {
            return Input::Nothing;
        }
        let (mut input, mut len) = (Input::Nothing, 0);
        match connection.read(&mut self.buffer) {
            Ok(0) => endpoint.receive_eof(now),
            Ok(read) => {
                (connection.was_heard, len) = (true, read);
                let handshake = endpoint.receive(&mut core.codec, now, &self.buffer[..len]);
                input = handshake.map_or(Input::Bytes(len), Input::Handshake);
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                endpoint.cut(now, CloseKind::Violation.because(error))
            }
            Err(error) => endpoint.cut(now, CloseKind::ConnectionLost.because(error)),
        }
        if session.stage == Stage::Connecting && connection.transport.is_ready() {
            super::admission::ready(core, slot, connection);
            if let Input::Nothing = input {
                input = Input::Bytes(len);
            }
        }
        input
    }

    pub fn flush_dirty(&mut self, core: &mut Core, budget: usize) {
        for _ in 0..budget {
            let Some(slot) = core.sessions.pop_dirty() else { return };
            self.flush(core, slot);
        }
    }

    /// Writes all that the session is owed.
    #[inline]
    pub fn flush(&mut self, core: &mut Core, slot: u32) {
        let session = &mut core.sessions[slot];
        core.router.settle(session, &mut core.codec);
        (session.is_dirty, session.awaits_room_flush) = (false, false);
        if let Some(Some(connection)) = self.table.get_mut(slot as usize)
            && !session.is_joining()
        {
            connection.write(&mut session.endpoint, &mut core.codec, core.now);
        }
        let (id, backlog, limit) =
            (session.id, session.endpoint.backlog(), core.node.limits.backlog);
        if session
            .attachments
            .as_ref()
            .and_then(|a| a.stall)
            .is_some_and(|(before, _)| backlog < before)
        {
            core.sessions.mark_ready(slot);
        }
        if backlog > limit {
            let detail = format!("its backlog of {backlog} bytes passed the limit of {limit}");
            lifecycle::close(core, id, CloseKind::SlowConsumer.because(detail));
        }
        self.reconcile(core, slot);
    }

    /// Brings the socket, the deadline and the ledger in line with the endpoint.
    #[inline]
    fn reconcile(&mut self, core: &mut Core, slot: u32) {
        if core.sessions[slot].endpoint.link() != Link::Attached && self.let_go(core, slot) {
            return;
        }
        let session = &mut core.sessions[slot];
        self.ledger.update(session);
        let mut deadline = session.endpoint.deadline(&core.codec).min(session.deadline());
        if session.is_joining() {
            // What has fallen due cannot be written yet.
            deadline = deadline.max(core.now + JOIN_PAUSE);
        }
        core.sessions.arm(slot, deadline);
    }

    /// Drops the socket, and returns whether the session has gone with it.
    fn let_go(&mut self, core: &mut Core, slot: u32) -> bool {
        let had_connection = self.table.get_mut(slot as usize).and_then(Option::take).is_some();
        let session = &mut core.sessions[slot];
        if self.is_stopping {
            session.endpoint.abort();
        }
        match (session.endpoint.link(), session.stage) {
            (Link::Gone, Stage::Ended) => {
                self.ledger.forget(&core.sessions.remove(slot));
                return true;
            }
            (Link::Gone, _) if had_connection => core.sessions.mark_ready(slot),
            (Link::Detached, _) => lifecycle::set_suspended(core, slot, true),
            _ => {}
        }
        false
    }

    /// Ends a session's own turn. Broadcasts alone are left for their room's flush, to share a send.
    #[inline]
    pub fn end_turn(&mut self, core: &mut Core, slot: u32) {
        let session = &core.sessions[slot];
        let has_output =
            !session.awaits_room_flush && session.endpoint.wants_transmit(&core.codec, core.now);
        if has_output || session.is_dirty || session.stage >= Stage::Ending {
            return core.sessions.mark_dirty(slot);
        }
        self.get(slot).into_iter().for_each(Connection::flush_transport);
        self.reconcile(core, slot);
    }
}
