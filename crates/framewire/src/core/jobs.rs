//! Handlers that are async, and what follows when any handler returns.

use super::{Core, SharedCore, Stage, contain_async, lifecycle};
use crate::app::Job;
use crate::mail::Name;
use crate::{AsyncCx, Cx, Fault, Result, SessionId};
use framewire_proto::native::Failure;
use framewire_proto::{CloseKind, CloseReason, Frame, Kind};
use futures_util::future::{Either, select};
use std::any::Any;
use std::pin::pin;

/// Answers a request that its handler has not, or closes the session if the handler failed.
#[inline]
pub(crate) fn conclude(cx: &mut Cx, result: Result) {
    if result.is_err() || cx.request.is_some() {
        conclude_badly(&mut cx.core.borrow_mut(), cx.id(), cx.request.take(), result);
    }
}

#[cold]
fn conclude_badly(core: &mut Core, id: SessionId, request: Option<u64>, result: Result) {
    let failed = |number, failure: Failure| (Kind::Failed(number), failure as u32, String::new());
    let (kind, code, text) = match (result, request) {
        (Ok(()), None) => return,
        (Ok(()), Some(number)) => failed(number, Failure::NoHandler),
        (Err(Fault::Rejected { code, text }), Some(number)) => (Kind::Rejected(number), code, text),
        (Err(fault @ (Fault::Internal(_) | Fault::Unavailable(_))), Some(number)) => {
            let peer = core.sessions.get(id).map(|session| tracing::field::display(session.peer()));
            tracing::warn!(session = %id, peer, %fault, "a request failed");
            failed(number, Failure::Internal)
        }
        (Err(fault), _) if core.sessions.open(id).is_none() => {
            return tracing::warn!(session = %id, %fault, "a handler failed after its session had ended");
        }
        (Err(fault), _) => return lifecycle::close(core, id, fault.into_reason()),
    };
    if let Err(error) = core.send(id, kind, &Frame::new(code, &text)) {
        lifecycle::close(core, id, Fault::from(error).into_reason());
    }
}

/// Runs a handler's future under the time limit.
async fn limit(core: &SharedCore, handler: impl Future<Output = Result>) -> Result {
    let (timers, limit) = {
        let core = core.borrow();
        (core.timers.clone(), core.node.limits.handler_timeout)
    };
    let started = std::time::Instant::now();
    // The whole race is contained, since a handler that loses it may panic as it is dropped.
    let result = contain_async(async {
        match select(pin!(handler), timers.sleep(limit)).await {
            Either::Left((result, _)) => result,
            Either::Right(_) => {
                let detail = format!("a handler ran past the handler_timeout of {limit:?}");
                Err(Fault::Close(CloseKind::TimedOut.because(detail)))
            }
        }
    })
    .await;
    core.borrow_mut().stats.handler_time.record(started.elapsed());
    result
}

/// The session handles nothing else until the job has given its state back.
pub(super) fn start(cx: Cx, mut state: Box<dyn Any>, job: Job) {
    let (core, slot) = (cx.core.clone(), cx.id().0.slot);
    core.clone().borrow_mut().spawn(async move {
        let mut cx = AsyncCx::new(cx);
        let result = limit(&core, job(&mut cx, &mut *state)).await;
        conclude(&mut cx, result);
        let sessions = &mut core.borrow_mut().sessions;
        sessions[slot].state = Some(state);
        sessions.mark_ready(slot);
    });
}

/// Runs the disconnect hook, and only then frees the account for its next holder.
pub(super) fn disconnect(cx: Cx, state: Box<dyn Any>, reason: CloseReason) {
    let (shared, id) = (cx.core.clone(), cx.id());
    let mut core = shared.borrow_mut();
    let node = core.node.clone();
    let session = &mut core.sessions[id.0.slot];
    session.stage = Stage::Ended;
    let (is_announced, has_account) = (session.is_announced, session.account().is_some());
    let account = session.attachments.take().and_then(|attachments| attachments.account);
    if !has_account && node.routes.on_disconnect.is_none() {
        drop(core);
        return super::tasks::contain(|| drop(state)).unwrap_or_default();
    }
    core.farewells += 1;
    let mut cx = AsyncCx::new(cx.remembering(core.sessions[id.0.slot].peer(), account.clone()));
    let shared = shared.clone();
    core.spawn(async move {
        let hook = node.routes.on_disconnect.as_ref().filter(|_| is_announced);
        let farewell = async {
            match hook {
                Some(hook) => hook(&mut cx, state, reason).await,
                None => super::contain(|| drop(state)),
            }
        };
        if let Err(fault) = limit(&shared, farewell).await {
            tracing::error!(session = %id, peer = %cx.peer(), %fault, "on_disconnect failed");
        }
        if let Some(account) = account {
            node.names.release(&Name::Account(account), id.0).await;
        }
        shared.borrow_mut().farewells -= 1;
    });
}
