//! Deadlines and sleeps on a shard's own clock, which tests can move.

use framewire_proto::Time;
use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

/// Entries are never removed early: whoever pops one checks that it still applies.
pub(crate) struct Deadlines<T>(BinaryHeap<Reverse<(Time, T)>>);

impl<T: Ord> Default for Deadlines<T> {
    fn default() -> Self {
        Self(BinaryHeap::new())
    }
}

impl<T: Ord> Deadlines<T> {
    pub fn push(&mut self, at: Time, item: T) {
        self.0.push(Reverse((at, item)));
    }

    pub fn shrink(&mut self) {
        self.0.shrink_to_fit();
    }

    #[inline]
    pub fn next(&self) -> Time {
        self.0.peek().map_or(Time::NEVER, |Reverse((at, _))| *at)
    }

    #[inline]
    pub fn pop(&mut self, now: Time) -> Option<(Time, T)> {
        if self.next() <= now { self.0.pop().map(|entry| entry.0) } else { None }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Timers(Rc<RefCell<Sleepers>>);

#[derive(Default)]
struct Sleepers {
    now: Time,
    next_number: u64,
    /// Each task that waits for the server itself holds a clone.
    inward: Rc<()>,
    wakers: BTreeMap<(Time, u64), Waker>,
}

impl Timers {
    pub fn sleep_until(&self, at: Time) -> Sleep {
        let mut sleepers = self.0.borrow_mut();
        sleepers.next_number += 1;
        Sleep { timers: self.clone(), key: (at, sleepers.next_number) }
    }

    /// Awaits something that the server itself will bring about, which a simulation may move
    /// its clock for.
    pub async fn inward<T>(&self, wait: impl Future<Output = T>) -> T {
        let _counted = self.0.borrow().inward.clone();
        wait.await
    }

    pub fn inward_waits(&self) -> usize {
        Rc::strong_count(&self.0.borrow().inward) - 1
    }

    pub fn now(&self) -> Time {
        self.0.borrow().now
    }

    pub fn sleep(&self, span: Duration) -> Sleep {
        self.sleep_until(self.now() + span)
    }

    pub fn deadline(&self) -> Time {
        self.0.borrow().wakers.first_key_value().map_or(Time::NEVER, |((at, _), _)| *at)
    }

    pub fn advance(&self, now: Time) {
        let mut sleepers = self.0.borrow_mut();
        sleepers.now = now;
        while let Some(first) = sleepers.wakers.first_entry().filter(|first| first.key().0 <= now) {
            first.remove().wake();
        }
    }
}

pub(crate) struct Sleep {
    timers: Timers,
    key: (Time, u64),
}

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut sleepers = self.timers.0.borrow_mut();
        if self.key.0 <= sleepers.now {
            return Poll::Ready(());
        }
        sleepers.wakers.insert(self.key, cx.waker().clone());
        Poll::Pending
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        self.timers.0.borrow_mut().wakers.remove(&self.key);
    }
}

/// The first time after `now` in the series that `last` belongs to: a late beat skips, and never piles up.
pub(crate) fn next_beat(last: Time, period: Duration, now: Time) -> Time {
    let period = period.max(Duration::from_millis(1));
    let missed = (now - last).as_nanos() / period.as_nanos();
    last + period.saturating_mul(u32::try_from(missed + 1).unwrap_or(u32::MAX))
}
