//! A shard's way from serving, through draining, to having stopped.

use super::admission::restarting;
use super::connections::Connections;
use crate::core::{Core, Host, SharedCore, lifecycle};
use framewire_proto::Time;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    NotYet,
    /// Matches may finish until then.
    Draining(Time),
    /// This shard's rooms have closed, and it waits for the other shards' to.
    Drained,
    /// Its sessions are closing. Spawned tasks are waited for until then.
    Stopping(Time),
}

impl Ending {
    pub fn drain(&mut self, host: &mut Host, deadline: Time) {
        match *self {
            Self::NotYet => {
                *self = Self::Draining(deadline);
                host.announce_drain();
            }
            Self::Draining(earlier) => *self = Self::Draining(earlier.min(deadline)),
            Self::Drained | Self::Stopping(_) => {}
        }
    }

    #[inline]
    pub fn advance(&mut self, core: &SharedCore, host: &mut Host) {
        let Self::Draining(deadline) = *self else { return };
        if deadline <= core.borrow().now {
            host.close_all();
        } else if host.len() > 0 || core.borrow().seats > 0 {
            return;
        }
        *self = Self::Drained;
        core.borrow().node.shard_has_drained();
    }

    pub fn stop(&mut self, core: &mut Core, connections: &mut Connections) {
        *self = Self::Stopping(core.now + core.node.limits.handler_timeout);
        connections.is_stopping = true;
        for slot in core.sessions.slots() {
            lifecycle::close(core, core.sessions[slot].id, restarting());
            core.sessions.mark_dirty(slot);
        }
    }

    pub fn deadline(self, now: Time) -> Time {
        match self {
            Self::Draining(deadline) => deadline,
            Self::Stopping(deadline) if deadline > now => deadline,
            _ => Time::NEVER,
        }
    }

    pub fn is_over(self, core: &Core, has_tasks: bool) -> bool {
        let Self::Stopping(patience) = self else { return false };
        core.sessions.is_empty() && core.farewells == 0 && (!has_tasks || patience <= core.now)
    }
}
