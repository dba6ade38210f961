//! Runs a shard's async handlers on its own thread, and contains their panics.

use crate::mail::Node;
use crate::{CloseKind, Fault, Result};
use futures_util::future::{FutureExt, LocalBoxFuture};
use futures_util::stream::{FuturesUnordered, StreamExt};
use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Wake, Waker};

/// Finished tasks for each turn, after which sockets get theirs.
const BUDGET: usize = 256;

pub(crate) type Task = LocalBoxFuture<'static, ()>;

pub(crate) struct Tasks {
    running: FuturesUnordered<Task>,
    alarm: Arc<Alarm>,
    waker: Waker,
}

struct Alarm {
    is_ringing: AtomicBool,
    node: Weak<Node>,
    shard: usize,
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.is_ringing.store(true, SeqCst);
        if let Some(node) = self.node.upgrade() {
            node.mailboxes[self.shard].ring();
        }
    }
}

impl Tasks {
    pub fn new(node: &Arc<Node>, shard: usize) -> Self {
        let alarm = Arc::new(Alarm {
            is_ringing: AtomicBool::new(false),
            node: Arc::downgrade(node),
            shard,
        });
        Self { running: FuturesUnordered::new(), waker: alarm.clone().into(), alarm }
    }

    pub fn len(&self) -> usize {
        self.running.len()
    }

    #[inline]
    pub fn is_woken(&self) -> bool {
        self.alarm.is_ringing.load(SeqCst)
    }

    #[inline]
    pub fn adopt(&mut self, new: &mut Vec<Task>) {
        if !new.is_empty() {
            self.running.extend(new.drain(..));
            self.alarm.is_ringing.store(true, SeqCst);
        }
    }

    pub fn run(&mut self) {
        if !self.is_woken() {
            return;
        }
        self.alarm.is_ringing.store(false, SeqCst);
        let cx = &mut Context::from_waker(&self.waker);
        let finished = std::iter::repeat_with(|| self.running.poll_next_unpin(cx));
        if finished.take(BUDGET).all(|poll| poll == Poll::Ready(Some(()))) {
            self.alarm.is_ringing.store(true, SeqCst);
        }
    }
}

/// Runs the application's code. The outer error is a panic.
#[inline(always)]
pub(crate) fn contain<T>(code: impl FnOnce() -> T) -> Result<T> {
    std::panic::catch_unwind(AssertUnwindSafe(code)).map_err(panicked)
}

pub(crate) async fn contain_async(code: impl Future<Output = Result>) -> Result {
    AssertUnwindSafe(code).catch_unwind().await.map_err(panicked)?
}

#[cold]
fn panicked(payload: Box<dyn Any + Send>) -> Fault {
    let text =
        payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
    Fault::Close(
        CloseKind::HandlerFailed.because(format!("it panicked: {}", text.unwrap_or("no message"))),
    )
}
