//! Finds the application's code for a message or an event, and runs it.

use super::dispatch::{MESSAGE_COST, Then};
use super::session::Deferred;
use super::tasks::contain;
use super::{Batch, Chore, Core, Session, Stage, jobs, lifecycle, seating};
use crate::app::{Hook, Job, Route};
use crate::mail::{Node, RoomEvent};
use crate::{Cx, Fault, Flow, Result, RoomId, SessionId};
use framewire_proto::{CloseKind, Frame, Id, Incoming, Kind, Run, Time};
use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Reading the clock costs as much as handling a small message, so few are timed.
const TIMED_ONE_IN: u64 = 64;
const UNKNOWN_ID_LOGS_PER_SECOND: u32 = 10;

pub(super) struct Handlers {
    node: Arc<Node>,
    last_route: usize,
    pub dispatches: Dispatches,
    unknown_logs: (Time, u32),
}

/// Counts messages, and runs of them, so as to time some.
pub(super) struct Dispatches(pub u64);

impl Dispatches {
    #[inline]
    fn start_timing(&self) -> Option<Instant> {
        self.0.is_multiple_of(TIMED_ONE_IN).then(Instant::now)
    }

    #[inline]
    fn count(&mut self, cx: &Cx, started: Option<Instant>, messages: usize) {
        self.0 += 1;
        if let Some(started) = started {
            cx.core.borrow_mut().stats.handler_time.record(started.elapsed() / messages as u32);
        }
    }
}

impl Handlers {
    pub fn new(node: Arc<Node>) -> Self {
        Self { node, last_route: 0, dispatches: Dispatches(1), unknown_logs: (Time::ZERO, 0) }
    }

    pub fn do_chore(&mut self, cx: &mut Cx, state: &mut dyn Any, chore: Chore) -> Then {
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

    /// Whether nothing stands between this session's messages and their handlers.
    #[inline]
    pub fn may_take_runs(&self, session: &Session) -> bool {
        let is_synced = session.attachments.as_ref().is_none_or(|a| a.unsynced.is_none());
        session.is_admitted && is_synced && self.node.routes.middleware.is_empty()
    }

    /// Hands messages with one id straight to their plain handler, and returns their number and size.
    /// This is [`handle`](Self::handle) with everything that cannot change done only once.
    pub fn handle_run(
        &mut self,
        cx: &mut Cx,
        state: &mut dyn Any,
        mut run: Run<'_>,
    ) -> Option<(usize, usize)> {
        let routes = &self.node.routes;
        let (handler, first) = run.take(|id| match routes.find(id, &mut self.last_route) {
            Some(Route::Plain(handler)) => Some(handler),
            Some(_) => None,
            None => routes.fallback.as_ref(),
        })?;
        let (mut batch, started) = (Batch::new(run), self.dispatches.start_timing());
        (cx.extras, cx.request) = Default::default();
        let result = contain(|| handler(cx, state, &first, &mut batch)).flatten();
        let (count, bytes) = (1 + batch.count, first.body.len() + batch.bytes);
        self.dispatches.count(cx, started, count);
        cx.core.borrow_mut().stats.received.count(Some(first.id), count, bytes);
        jobs::conclude(cx, result);
        Some((count, batch.taken()))
    }

    pub fn handle(&mut self, cx: &mut Cx, state: &mut dyn Any, incoming: Incoming<'_>) -> Then {
        let Incoming { kind, frame } = incoming;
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
        let started = self.dispatches.start_timing();
        let result = contain(|| self.route(cx, state, kind, frame)).flatten();
        self.dispatches.count(cx, started.filter(|_| matches!(result, Ok(None))), 1);
        match result {
            Ok(Some(job)) => return Then::Start(job),
            result => jobs::conclude(cx, result.map(drop)),
        }
        Then::Continue
    }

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
        if !core.sessions[id.0.slot].is_admitted {
            pass_gate(routes.gate.as_deref().unwrap_or_default(), frame.id)?;
        }
        drop(core);
        for middleware in &routes.middleware {
            if middleware(cx, state, frame)? == Flow::Skip || !is_live(cx) {
                return Ok(None);
            }
        }
        match (route, &routes.fallback) {
            (Some(Route::Plain(handler)), _) | (None, Some(handler)) => {
                handler(cx, state, &frame, &mut Batch::default())?
            }
            (Some(Route::Async(handler)), _) => return handler(cx, frame).map(Some),
            (Some(Route::Room { .. }), _) => forward(cx, room, frame),
            (None, None) => log_unknown(&mut self.unknown_logs, &cx.core.borrow(), id, frame.id),
        }
        Ok(None)
    }
}

fn pass_gate(open: &[Id], id: Id) -> Result {
    match open.contains(&id) {
        true => Ok(()),
        false => Err(Fault::Close(
            CloseKind::Refused.because(format!("it sent id {id} before it was admitted")),
        )),
    }
}

fn forward(cx: &Cx, room: Option<RoomId>, Frame { id, extras, body }: Frame<'_>) {
    let session = cx.id();
    let Some(room) = room else {
        // Input that was on its way when a match ended is no fault.
        return tracing::debug!(%session, peer = %cx.peer(), %id, "skipped a message for a room that it is not in");
    };
    let core = &mut cx.core.borrow_mut();
    let attachments = core.sessions[session.0.slot].attach();
    let in_flight = attachments.unsynced.map_or(0, |(_, count)| count) + 1;
    attachments.unsynced = Some((room, in_flight));
    seating::tell(core, room, session, RoomEvent::Message { id, extras, body });
    core.charge(session, MESSAGE_COST + body.len());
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
