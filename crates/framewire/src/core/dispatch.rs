//! Hands a session's events and messages to the application, one at a time and in order.

use super::handlers::Handlers;
use super::session::Deferred;
use super::{Core, SharedCore, jobs, lifecycle, seating};
use crate::Cx;
use crate::app::Job;
use crate::mail::Node;
use framewire_proto::{CloseKind, CloseReason, Codec, Frame, Inbox, Incoming};
use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

/// What a message costs in a turn's budget besides its body, so that empty ones are not free.
pub(super) const MESSAGE_COST: usize = 32;
/// What the handlers of a run of messages may send before the session is checked for pauses again.
const RUN_ALLOWANCE: usize = 4096;
/// How often a producer looks whether the mail has been taken: about one turn of a busy shard.
const CONGESTION_PAUSE: Duration = Duration::from_millis(1);

/// Why dispatch has stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Progress {
    /// It needs more input.
    Starved,
    /// It waits for something that will mark the session ready.
    Held,
    /// The turn's budget is spent.
    Spent,
}

/// What a message or chore leaves to be done.
pub(super) enum Then {
    Continue,
    Stop(Progress),
    Start(Job),
    Disconnect(CloseReason),
}

pub(crate) struct Dispatcher {
    core: SharedCore,
    /// Holds the message being handled, so that the core's codec stays free for sending.
    codec: Codec,
    handlers: Handlers,
}

impl Dispatcher {
    pub fn new(core: SharedCore, node: Arc<Node>) -> Self {
        Self { core, codec: node.codec(), handlers: Handlers::new(node) }
    }

    pub fn shrink(&mut self) {
        self.codec.shrink();
    }

    pub fn handled(&self) -> u64 {
        self.handlers.dispatches.0
    }

    #[inline(never)]
    pub fn run(&mut self, slot: u32, budget: &mut usize) -> Progress {
        let mut core = self.core.borrow_mut();
        core.saw_congestion = false;
        let session = &mut core.sessions[slot];
        let Some(mut state) = session.state.take() else { return Progress::Held };
        let _span =
            tracing::debug_span!("session", id = %session.id, peer = %session.peer()).entered();
        let mut inbox = session.endpoint.lend_inbox();
        let mut cx = Cx::new(self.core.clone(), session.id, *self.codec.packing());
        drop(core);
        let then = loop {
            match self.step(&mut cx, &mut *state, &mut inbox, budget) {
                Then::Continue => {}
                then => break then,
            }
        };
        let mut core = self.core.borrow_mut();
        let Core { sessions, codec, .. } = &mut *core;
        let session = &mut sessions[slot];
        session.endpoint.return_inbox(inbox, codec);
        session.drop_empty_attachments();
        if let Then::Stop(progress) = then {
            session.state = Some(state);
            return progress;
        }
        drop(core);
        match then {
            Then::Start(job) => jobs::start(cx, state, job),
            Then::Disconnect(reason) => jobs::disconnect(cx, state, reason),
            Then::Continue | Then::Stop(_) => {}
        }
        Progress::Held
    }

    #[inline(always)]
    fn step(
        &mut self,
        cx: &mut Cx,
        state: &mut dyn Any,
        inbox: &mut Inbox,
        budget: &mut usize,
    ) -> Then {
        let (id, slot) = (cx.id(), cx.id().0.slot);
        if *budget == 0 {
            return Then::Stop(Progress::Spent);
        }
        let mut guard = self.core.borrow_mut();
        let core = &mut *guard;
        let session = &mut core.sessions[slot];
        let is_backed_up = session.endpoint.backlog() >= core.node.limits.backlog / 2;
        if session.attachments.is_some() || session.has_produced || is_backed_up {
            if let Some(chore) = session.attachments.as_mut().and_then(|a| a.chores.pop_front()) {
                drop(guard);
                *budget = budget.saturating_sub(MESSAGE_COST);
                return self.handlers.do_chore(cx, state, chore);
            } else if must_wait(core, slot, is_backed_up && !inbox.is_empty()) {
                return Then::Stop(Progress::Held);
            }
            let deferred = core.sessions[slot].attachments.as_mut().and_then(|a| a.deferred.take());
            if let Some(Deferred { kind, id, extras, body }) = deferred {
                drop(guard);
                let frame = Frame { id, extras, body: &body };
                return self.handlers.handle(cx, state, Incoming { kind, frame });
            }
        }
        if !inbox.is_empty() && self.handlers.may_take_runs(&core.sessions[slot]) {
            core.run_allowance = RUN_ALLOWANCE;
            drop(guard);
            let handled = self.handlers.handle_run(cx, state, inbox.run(&self.codec, *budget));
            guard = self.core.borrow_mut();
            if let Some((count, len)) = handled {
                let now = guard.now;
                guard.sessions[slot].endpoint.took(inbox, now, len);
                *budget = budget.saturating_sub(count * MESSAGE_COST + len);
                return Then::Continue;
            }
        }
        let core = &mut *guard;
        match core.sessions[slot].endpoint.next_from(inbox, &mut self.codec, core.now) {
            Ok(None) => Then::Stop(Progress::Starved),
            Ok(Some(incoming)) => {
                drop(guard);
                *budget = budget.saturating_sub(MESSAGE_COST + incoming.frame.body.len());
                self.handlers.handle(cx, state, incoming)
            }
            // A peer that has only half-closed still gets the replies of its stateful room.
            Err(reason)
                if reason.kind == CloseKind::Closed && seating::sync_before(core, id, None) =>
            {
                Then::Continue
            }
            Err(reason) => {
                lifecycle::close(core, id, reason);
                Then::Continue
            }
        }
    }
}

/// Whether the session's next message has to wait: for a stateful room or a join, for its budget,
/// for full mailboxes, or for the peer to read the replies that it has had.
fn must_wait(core: &mut Core, slot: u32, is_stalled: bool) -> bool {
    let (now, burst) = (core.now, core.burst);
    let session = &mut core.sessions[slot];
    let was_paused = session.attachments.as_mut().and_then(|a| a.paused_until.take()).is_some();
    if std::mem::take(&mut session.has_produced) || was_paused {
        let debt = (session.paid_until - now).saturating_sub(burst);
        let is_congested = (core.saw_congestion || was_paused) && core.node.is_congested();
        if is_congested || !debt.is_zero() {
            session.attach().paused_until = Some(now + debt.max(CONGESTION_PAUSE));
            return true;
        }
    }
    if is_stalled {
        let backlog = session.endpoint.backlog();
        let stall = &mut session.attach().stall;
        let deadline = stall.filter(|(before, _)| backlog >= *before).map(|(_, deadline)| deadline);
        *stall = Some((backlog, deadline.unwrap_or(now + core.node.limits.silence)));
        return true;
    }
    session.attachments.as_mut().is_some_and(|attachments| {
        attachments.stall = None;
        // With two seats of a kind, a room is still deciding, so it is not known where messages go.
        let seats = &attachments.seats;
        let is_moving = seats
            .iter()
            .enumerate()
            .any(|(i, seat)| seats[..i].iter().any(|old| old.kind == seat.kind));
        attachments.is_syncing || attachments.pending_joins > 0 || is_moving
    })
}
