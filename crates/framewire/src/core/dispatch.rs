//! Hands a session's events and messages to the application, one at a time and in order.

use super::session::Deferred;
use super::tasks::contain;
use super::{Chore, Core, SharedCore, Stage, jobs, lifecycle, seating};
use crate::app::{Hook, Job, Route};
use crate::mail::{Node, RoomEvent};
use crate::{Cx, Fault, Flow, Result, SessionId};
use framewire_proto::{CloseKind, CloseReason, Codec, Frame, Id, Inbox, Incoming, Kind, Time};
use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// What a message costs in a turn's budget besides its body, so that empty ones are not free.
const MESSAGE_COST: usize = 32;
/// How often a producer looks whether the mail has been taken: about one turn of a busy shard.
const CONGESTION_PAUSE: Duration = Duration::from_millis(1);
/// Reading the clock costs as much as handling a small message, so few are timed.
const TIMED_ONE_IN: u64 = 64;
const UNKNOWN_ID_LOGS_PER_SECOND: u32 = 10;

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
enum Then {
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

struct Handlers {
    node: Arc<Node>,
    last_route: usize,
    handled: u64,
    unknown_logs: (Time, u32),
}

impl Dispatcher {
    pub fn new(core: SharedCore, node: Arc<Node>) -> Self {
        let codec = node.codec();
        Self {
            core,
            codec,
            handlers: Handlers { node, last_route: 0, handled: 0, unknown_logs: (Time::ZERO, 0) },
        }
    }

    pub fn shrink(&mut self) {
        self.codec.shrink();
    }

    pub fn handled(&self) -> u64 {
        self.handlers.handled
    }

    #[inline]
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

    #[inline]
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
                return self.handlers.handle(
                    cx,
                    state,
                    Incoming { kind, frame: Frame { id, extras, body: &body } },
                );
            }
        }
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
    let (now, burst) = (core.now, core.time_to_earn(core.node.limits.broadcast_burst));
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
        attachments.is_syncing || attachments.pending_joins > 0
    })
}

impl Handlers {
    fn do_chore(&mut self, cx: &mut Cx, state: &mut dyn Any, chore: Chore) -> Then {
        let routes = &self.node.routes;
        let mut run =
            |cx: &mut Cx, hook: &Option<Hook>| hook.as_ref().map_or(Ok(()), |hook| hook(cx, state));
        cx.extras = Default::default();
        let result = match chore {
            Chore::Disconnect(reason) => return Then::Disconnect(reason),
            Chore::Hello(hello) => match &routes.authenticate {
                Some(authenticate) => return Then::Start(authenticate(hello)),
                None => {
                    lifecycle::accept(&mut cx.core.borrow_mut(), cx.id());
                    return Then::Continue;
                }
            },
            Chore::Connect => {
                let mut core = cx.core.borrow_mut();
                let session = &mut core.sessions[cx.id().0.slot];
                session.is_announced = true;
                tracing::debug!(session = %session.id, peer = %session.peer(), "connected");
                drop(core);
                contain(|| run(cx, &routes.on_connect))
            }
            Chore::Suspend => contain(|| run(cx, &routes.on_suspend)),
            Chore::Resume => contain(|| run(cx, &routes.on_resume)),
            Chore::Departed(room, departure) => contain(|| {
                routes.on_departure.as_ref().map_or(Ok(()), |hook| hook(cx, state, room, departure))
            }),
            Chore::Call(callback) => contain(|| callback(cx, state)),
        };
        jobs::conclude(cx, result.flatten());
        Then::Continue
    }

    #[inline]
    fn handle(
        &mut self,
        cx: &mut Cx,
        state: &mut dyn Any,
        Incoming { kind, frame }: Incoming<'_>,
    ) -> Then {
        cx.extras = frame.extras;
        cx.request = match kind {
            Kind::Message | Kind::Latest(_) => None,
            Kind::Request(number) => Some(number),
            Kind::Heartbeat => return Then::Continue,
            Kind::Response(_) | Kind::Rejected(_) | Kind::Failed(_) => {
                let reason =
                    CloseKind::Violation.because("it sent an answer, but servers ask nothing");
                jobs::conclude(cx, Err(Fault::Close(reason)));
                return Then::Continue;
            }
        };
        self.handled += 1;
        let started = self.handled.is_multiple_of(TIMED_ONE_IN).then(Instant::now);
        let result = match contain(|| self.route(cx, state, kind, frame)).flatten() {
            Ok(Some(job)) => return Then::Start(job),
            result => result.map(drop),
        };
        if let Some(started) = started {
            cx.core.borrow_mut().stats.handler_time.record(started.elapsed());
        }
        jobs::conclude(cx, result);
        Then::Continue
    }

    #[inline]
    fn route(
        &mut self,
        cx: &mut Cx,
        state: &mut dyn Any,
        kind: Kind,
        frame: Frame<'_>,
    ) -> Result<Option<Job>> {
        let (routes, id) = (&self.node.routes, cx.id());
        let route = routes.find(frame.id, &mut self.last_route);
        let mut core = cx.core.borrow_mut();
        let room = match route {
            Some(Route::Room { kind, .. }) => seating::room_of(&mut core, id, *kind),
            _ => None,
        };
        if seating::sync_before(&mut core, id, room) {
            let deferred =
                Deferred { kind, id: frame.id, extras: frame.extras, body: frame.body.into() };
            (core.sessions[id.0.slot].attach().deferred, cx.request) = (Some(deferred), None);
            return Ok(None);
        }
        let is_known = route.is_some() || routes.fallback.is_some();
        core.stats.received.count(is_known.then_some(frame.id), 1, frame.body.len());
        if !core.sessions[id.0.slot].is_admitted
            && !routes.gate.iter().flatten().any(|open| *open == frame.id)
        {
            let detail = format!("it sent id {} before it was admitted", frame.id);
            return Err(Fault::Close(CloseKind::Refused.because(detail)));
        }
        drop(core);
        for middleware in &routes.middleware {
            if middleware(cx, state, frame)? == Flow::Skip || !is_live(cx) {
                return Ok(None);
            }
        }
        match (route, room, &routes.fallback) {
            (Some(Route::Plain(handler)), ..) | (None, _, Some(handler)) => {
                handler(cx, state, frame)?
            }
            (Some(Route::Async(handler)), ..) => return handler(cx, frame).map(Some),
            (Some(Route::Room { .. }), Some(room), _) => {
                let core = &mut cx.core.borrow_mut();
                let Frame { id: message, extras, body } = frame;
                core.sessions[id.0.slot].attach().unsynced = Some(room);
                seating::tell(core, room, id, RoomEvent::Message { id: message, extras, body });
                core.charge(id, MESSAGE_COST + body.len());
            }
            // Input that was on its way when a match ended is no fault.
            (Some(Route::Room { .. }), None, _) => {
                tracing::debug!(session = %id, peer = %cx.peer(), id = %frame.id, "skipped a message for a room that it is not in");
            }
            (None, _, None) => log_unknown(&mut self.unknown_logs, &cx.core.borrow(), id, frame.id),
        }
        Ok(None)
    }
}

fn is_live(cx: &Cx) -> bool {
    cx.core.borrow().sessions[cx.id().0.slot].stage == Stage::Live
}

fn log_unknown((second_ends, logged): &mut (Time, u32), core: &Core, session: SessionId, id: Id) {
    if *second_ends <= core.now {
        (*second_ends, *logged) = (core.now + Duration::from_secs(1), 0);
    }
    if *logged < UNKNOWN_ID_LOGS_PER_SECOND {
        *logged += 1;
        let peer = core.sessions[session.0.slot].peer();
        tracing::warn!(%session, %peer, %id, "skipped a message with an unknown id");
    }
}
