//! Decides when a shard gives memory back.

use framewire_proto::Time;
use std::time::Duration;

/// Longer than the gaps within a burst, so that memory is not freed only to be needed again.
const PERIOD: Duration = Duration::from_secs(2);
/// Less than this is not worth a pass over the tables and the allocator's free lists.
const MIN_EBB: usize = 1 << 20;

/// What a period has shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Slack {
    /// No message came, so the scratch buffers can go.
    Idle,
    /// The shard has needed far less than it once did, so its tables can shrink too.
    Ebb,
}

pub(super) struct Tide {
    period_ends: Time,
    work_before: u64,
    /// The largest footprint in this period, and since the last ebb.
    recent: usize,
    high: usize,
}

impl Tide {
    pub fn new() -> Self {
        Self { period_ends: Time::NEVER, work_before: 0, recent: 0, high: 0 }
    }

    pub fn deadline(&self) -> Time {
        self.period_ends
    }

    /// `work` counts what the shard has ever handled, and `footprint` is the bytes that it needs now.
    #[inline]
    pub fn observe(&mut self, now: Time, work: u64, footprint: usize) -> Option<Slack> {
        (self.recent, self.high) = (self.recent.max(footprint), self.high.max(footprint));
        let is_over = self.period_ends <= now;
        if !is_over && self.period_ends != Time::NEVER {
            return None;
        }
        let has_worked = std::mem::replace(&mut self.work_before, work) != work;
        let recent = std::mem::replace(&mut self.recent, footprint);
        let has_ebbed = is_over && self.is_low(recent);
        if has_ebbed {
            self.high = recent;
        }
        let goes_on = has_worked || self.is_low(footprint);
        self.period_ends = if goes_on { now + PERIOD } else { Time::NEVER };
        has_ebbed.then_some(Slack::Ebb).or((is_over && !has_worked).then_some(Slack::Idle))
    }

    fn is_low(&self, footprint: usize) -> bool {
        footprint <= self.high / 2 && footprint + MIN_EBB <= self.high
    }
}

/// glibc keeps freed memory that lies below anything still in use: half of a burst, as measured.
pub(super) fn return_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: it takes no pointer, locks the allocator itself, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}
