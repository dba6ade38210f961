//! One thread's share of a server. [`Shard`] only gives its parts their turns.

mod admission;
mod census;
mod connection;
mod connections;
mod ending;
mod ledger;
mod listener;
mod socket;
mod survey;
mod thread;
mod tide;

pub(crate) use census::Census;
pub(crate) use connection::Connection;
pub(crate) use listener::{Listener, hand_over};
pub(crate) use socket::{Medium, Readiness};
pub(crate) use thread::{Poller, spawn};

use crate::core::{Core, Dispatcher, Host, Progress, SharedCore, Stage, Tasks, lifecycle, outage};
use crate::mail::{Envelope, Mail, Mailbox, Node, Parcel, read_all};
use admission::Admission;
use connections::{Connections, Input};
use ending::Ending;
use framewire_proto::Time;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;
use tide::{Slack, Tide};

/// Bytes, after inflating, that one session may have read and handled before the others' turn.
const SESSION_BUDGET: usize = 128 * 1024;
/// Sessions served in one turn: about 2 ms, so that ticks stay punctual.
const SESSIONS_PER_TURN: usize = 256;
/// Sends between looks at the input. Fresh input then still catches the coming flushes.
const SENDS_PER_TURN: usize = 16;
/// How long a room that is due waits for input that has already arrived, which may be for it.
const FLUSH_PATIENCE: Duration = Duration::from_millis(5);
/// A larger room is flushed over several turns, as it would hold up the rest for too long.
const LARGEST_WHOLE_FLUSH: usize = 2048;
/// About what a session or a room takes in the shard's tables.
const ENTRY_BYTES: usize = 512;

pub(crate) struct Shard {
    node: Arc<Node>,
    index: usize,
    core: SharedCore,
    dispatcher: Dispatcher,
    host: Host,
    tasks: Tasks,
    connections: Connections,
    admission: Admission,
    ending: Ending,
    mail: Mail,
    members: Vec<u32>,
    tide: Tide,
    mail_taken: u64,
    /// The last of the node's leases whose end has been acted on.
    abandoned_term: u64,
}

impl Shard {
    /// With no registry, its sockets are in memory.
    pub fn new(node: Arc<Node>, index: usize, registry: Option<mio::Registry>) -> Self {
        let core = Rc::new(RefCell::new(Core::new(node.clone(), index as u8)));
        Self {
            dispatcher: Dispatcher::new(core.clone(), node.clone()),
            host: Host::new(core.clone(), node.clone(), index as u8),
            tasks: Tasks::new(&node, index),
            connections: Connections::new(registry),
            admission: Admission::default(),
            ending: Ending::NotYet,
            mail: Mail::default(),
            members: Vec::new(),
            tide: Tide::new(),
            mail_taken: 0,
            abandoned_term: 0,
            node,
            index,
            core,
        }
    }

    pub fn mailbox(&self) -> &Mailbox {
        &self.node.mailboxes[self.index]
    }

    #[inline]
    pub fn notify(&mut self, slot: u32, readiness: Readiness) {
        self.connections.notify(&mut self.core.borrow_mut(), slot, readiness);
    }

    /// Whether a handler waits for something outside the server, such as a database.
    pub fn waits_for_reality(&self) -> bool {
        self.tasks.len() > self.core.borrow().timers.inward_waits()
    }

    pub fn has_stopped(&self) -> bool {
        self.ending.is_over(&self.core.borrow(), self.tasks.len() > 0)
    }

    /// When it next needs a turn, if no socket or mail asks for one before.
    pub fn deadline(&self) -> Time {
        let core = self.core.borrow();
        if self.mailbox().has_mail() || self.tasks.is_woken() {
            return Time::ZERO;
        }
        let parts = [
            core.sessions.deadline(),
            core.router.deadline(),
            core.timers.deadline(),
            self.host.deadline(),
        ];
        parts.into_iter().fold(self.tide.deadline().min(self.ending.deadline(core.now)), Time::min)
    }

    pub fn turn(&mut self, clock: &dyn Fn() -> Time) {
        let now = clock();
        self.core.borrow_mut().advance(now);
        self.respect_lease();
        if self.mailbox().has_mail() {
            self.take_mail();
        }
        self.host.run_due(now, clock);
        self.run_tasks();
        self.core.borrow_mut().sessions.wake_due(now);
        let waiting = self.core.borrow().sessions.ready_count();
        let ready = waiting.min(SESSIONS_PER_TURN);
        for served in 1..=ready {
            self.respect_lease();
            let slot = self.core.borrow_mut().sessions.pop_ready();
            slot.into_iter().for_each(|slot| self.serve(slot));
            self.flush_rooms(0, clock);
            if served % SENDS_PER_TURN == 0 {
                self.flush_sessions(SENDS_PER_TURN);
            }
        }
        self.run_tasks();
        // Input that came in bulk has earned sends in bulk, or output could fall behind for good.
        self.flush_sessions(SENDS_PER_TURN + ready);
        let can_wait =
            waiting > ready && now < self.core.borrow().router.deadline() + FLUSH_PATIENCE;
        self.flush_rooms(if can_wait { 0 } else { SENDS_PER_TURN + ready }, clock);
        self.connections.ledger.enforce(&mut self.core.borrow_mut());
        self.ending.advance(&self.core, &mut self.host);
        self.tasks.adopt(&mut self.core.borrow_mut().spawned);
        self.tidy(now);
    }

    /// Each shard looks at the clock itself, as the process may just have woken from a freeze.
    #[inline]
    fn respect_lease(&mut self) {
        let Some(border) = &self.node.border else { return };
        let term = border.term();
        if term != self.abandoned_term && !border.has_lease() {
            self.abandoned_term = term;
            outage::close_all(&mut self.core.borrow_mut());
            self.host.abandon();
        }
    }

    /// Whether any session or room is open, or has yet to be saved.
    pub fn has_players(&self) -> bool {
        let core = self.core.borrow();
        let mut unsaved = core.sessions.iter().filter(|session| session.stage < Stage::Ended);
        unsaved.any(|session| session.is_announced || session.account().is_some())
            || core.farewells + self.host.len() > 0
    }

    fn run_tasks(&mut self) {
        self.tasks.adopt(&mut self.core.borrow_mut().spawned);
        self.tasks.run();
    }

    fn take_mail(&mut self) {
        let mut mail = std::mem::take(&mut self.mail);
        self.mailbox().swap(&mut mail);
        self.mail_taken += 1;
        for envelope in read_all::<Envelope>(&mail.envelopes) {
            match envelope.is_for_a_room() {
                true => self.host.deliver(envelope),
                false => self.core.borrow_mut().deliver(envelope),
            }
        }
        mail.envelopes.clear();
        mail.parcels.drain(..).for_each(|parcel| self.unpack(parcel));
        self.mail = mail;
    }

    fn unpack(&mut self, parcel: Parcel) {
        let Self { core, connections, .. } = self;
        match parcel {
            Parcel::Accepted { connection, peer, hops } => {
                self.admission.accept(&mut core.borrow_mut(), connections, connection, peer, hops);
            }
            Parcel::Resume { connection, peer, greeter, request } => {
                admission::resume(
                    &mut core.borrow_mut(),
                    connections,
                    connection,
                    peer,
                    *greeter,
                    &request,
                );
            }
            Parcel::Inspect(look) => look(self),
            Parcel::Drain(patience) => {
                let deadline = core.borrow().now + patience;
                self.ending.drain(&mut self.host, deadline);
            }
            Parcel::Stop => self.ending.stop(&mut core.borrow_mut(), connections),
        }
    }

    /// One session's turn: read and handle. Its replies go out with those of its group.
    #[inline]
    fn serve(&mut self, slot: u32) {
        let Self { core, connections, dispatcher, .. } = self;
        let (mut to_read, mut to_handle, mut has_dispatched) =
            (SESSION_BUDGET, SESSION_BUDGET, false);
        loop {
            let input = connections.read(&mut core.borrow_mut(), slot);
            let is_drained = matches!(input, Input::Nothing);
            match input {
                Input::Nothing
                    if has_dispatched && !core.borrow().sessions[slot].endpoint.has_ended() =>
                {
                    break;
                }
                Input::Nothing => {}
                Input::Bytes(len) => to_read = to_read.saturating_sub(len.max(1)),
                Input::Handshake(step) => {
                    if !admission::advance(&mut core.borrow_mut(), connections, slot, step) {
                        return;
                    }
                }
            }
            let progress = dispatcher.run(slot, &mut to_handle);
            let is_starved = progress == Progress::Starved;
            let was_starved = connections
                .get(slot)
                .is_none_or(|c| std::mem::replace(&mut c.is_starved, is_starved));
            has_dispatched = true;
            if progress == Progress::Spent || to_read == 0 {
                core.borrow_mut().sessions.mark_ready(slot);
                break;
            } else if is_drained && (was_starved || !is_starved) {
                break;
            }
        }
        let core = &mut *core.borrow_mut();
        let session = &core.sessions[slot];
        if session.endpoint.deadline(&core.codec).min(session.deadline()) <= core.now {
            lifecycle::handle_timeout(core, slot);
        }
        connections.end_turn(core, slot);
    }

    fn flush_sessions(&mut self, budget: usize) {
        self.connections.flush_dirty(&mut self.core.borrow_mut(), budget);
    }

    /// Flushes the rooms that are due until `budget` sends are made, and the urgent ones anyway.
    #[inline]
    fn flush_rooms(&mut self, mut budget: usize, clock: &dyn Fn() -> Time) {
        let core = &mut *self.core.borrow_mut();
        while let Some(room) = core.router.next_due(core.now, budget == 0) {
            let started = clock();
            self.members.clear();
            self.members.extend(core.router.members(room));
            for &slot in &self.members {
                if self.members.len() <= LARGEST_WHOLE_FLUSH {
                    self.connections.flush(core, slot);
                } else {
                    core.router.settle(&mut core.sessions[slot], &mut core.codec);
                    core.sessions.mark_dirty(slot);
                }
            }
            budget = budget.saturating_sub(self.members.len());
            core.router.flushed(room, started);
            if self.members.len() > LARGEST_WHOLE_FLUSH {
                // Each pass over the members has to pay for itself in sends.
                self.connections.flush_dirty(core, LARGEST_WHOLE_FLUSH);
            }
        }
    }

    fn tidy(&mut self, now: Time) {
        let core = &mut *self.core.borrow_mut();
        let entries = core.sessions.len() + core.router.len() + self.host.len();
        let footprint = self.connections.ledger.total(core) + entries * ENTRY_BYTES;
        let work = self.dispatcher.handled() + self.mail_taken;
        let Some(slack) = self.tide.observe(now, work, footprint) else { return };
        core.shrink();
        self.dispatcher.shrink();
        self.node.mailboxes[self.index].shrink();
        (self.mail, self.members) = Default::default();
        if slack == Slack::Ebb {
            core.sessions.shrink_tables();
            core.router.shrink_tables();
            self.host.shrink_tables();
            self.connections.shrink_tables();
            tide::return_freed_memory();
        }
    }
}

impl Drop for Shard {
    fn drop(&mut self) {
        self.mailbox().close();
        // Tasks hold the core, and so would keep it alive from inside.
        let unstarted = std::mem::take(&mut self.core.borrow_mut().spawned);
        drop(unstarted);
    }
}
