//! Keeps a server's buffers within `max_buffered`.

use crate::core::{Core, Session, lifecycle};
use framewire_proto::{CloseKind, Link};
use std::cmp::Reverse;
use std::sync::atomic::Ordering::Relaxed;

/// Shards tell each other only of changes this large, so that they seldom touch shared memory.
const REPORT_STEP: usize = 64 * 1024;

#[derive(Default)]
pub(super) struct Ledger {
    in_sessions: usize,
    reported: usize,
}

impl Ledger {
    #[inline]
    pub fn update(&mut self, session: &mut Session) {
        let buffered =
            u32::try_from(session.endpoint.buffered() + detached_cost(session)).unwrap_or(u32::MAX);
        self.in_sessions += buffered as usize;
        self.in_sessions -= std::mem::replace(&mut session.buffered, buffered) as usize;
    }

    pub fn forget(&mut self, session: &Session) {
        self.in_sessions -= session.buffered as usize;
    }

    pub fn total(&self, core: &Core) -> usize {
        self.in_sessions + core.router.chunks.live_bytes()
    }

    /// Past the limit, each shard that holds more than its share closes sessions until it does not.
    #[inline]
    pub fn enforce(&mut self, core: &mut Core) {
        let (own, limit) = (self.total(core), core.node.limits.max_buffered);
        if own.abs_diff(self.reported) >= REPORT_STEP {
            let change = own.wrapping_sub(std::mem::replace(&mut self.reported, own));
            core.node.census.buffered.fetch_add(change, Relaxed);
        }
        let share = limit / core.node.mailboxes.len();
        if own > share && core.node.census.buffered.load(Relaxed) - self.reported + own > limit {
            // Going well below the share keeps this from running again at once.
            self.evict(core, share - share / 8);
        }
    }

    #[cold]
    fn evict(&mut self, core: &mut Core, goal: usize) {
        let mut holders = Vec::new();
        for slot in core.sessions.slots() {
            let session = &mut core.sessions[slot];
            session.endpoint.shrink();
            self.update(session);
            let held =
                session.endpoint.unhandled() + session.endpoint.backlog() + detached_cost(session);
            if held > 0 {
                holders.push((session.endpoint.link() == Link::Attached, Reverse(held), slot));
            }
        }
        holders.sort_unstable();
        let limit = core.node.limits.max_buffered;
        for (_, Reverse(held), slot) in holders {
            if self.total(core) <= goal {
                break;
            }
            let detail =
                format!("the server passed max_buffered ({limit} bytes), of which it held {held}");
            lifecycle::close(core, core.sessions[slot].id, CloseKind::Overloaded.because(detail));
            let session = &mut core.sessions[slot];
            session.endpoint.abort();
            session.endpoint.shrink();
            self.update(session);
            core.sessions.mark_dirty(slot);
        }
    }
}

/// A detached session has no connection for `max_connections` to count, so its own size counts here.
#[inline]
fn detached_cost(session: &Session) -> usize {
    if session.endpoint.link() == Link::Detached { 1024 } else { 0 }
}
