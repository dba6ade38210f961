//! What a shard reports about itself.

use super::Shard;
use crate::core::Stage;
use crate::router::Topic;
use crate::stats::Stats;
use crate::{SessionId, SessionInfo};

impl Shard {
    pub fn stats(&self) -> Stats {
        let core = self.core.borrow();
        let mut stats = core.stats.clone();
        for session in core.sessions.iter() {
            stats.sessions += usize::from(session.stage == Stage::Live);
            stats.suspended += usize::from(session.stage == Stage::Live && session.is_suspended);
            stats.backlog += session.endpoint.backlog();
        }
        Stats {
            stateful_rooms: self.host.len(),
            buffered: self.connections.ledger.total(&core),
            ..stats
        }
    }

    pub fn sessions(&self) -> Vec<SessionInfo> {
        let core = self.core.borrow();
        let live = core.sessions.iter().filter(|session| session.stage == Stage::Live);
        live.map(|session| SessionInfo {
            id: session.id,
            peer: session.peer(),
            account: session.account().map(String::from),
            is_suspended: session.is_suspended,
            backlog: session.endpoint.backlog(),
            rtt: session.endpoint.rtt(),
        })
        .collect()
    }

    pub fn members(&self, topic: &Topic) -> Vec<SessionId> {
        let core = self.core.borrow();
        let slots = core.router.find(topic).into_iter().flat_map(|room| core.router.members(room));
        slots.map(|slot| core.sessions[slot].id).collect()
    }

    /// Has every session look at its socket, as those in memory raise no events.
    pub fn notify_all(&mut self) {
        let slots = self.core.borrow().sessions.slots();
        let readiness = super::Readiness { readable: true, writable: true, hung_up: true };
        slots.into_iter().for_each(|slot| self.notify(slot, readiness));
    }
}
