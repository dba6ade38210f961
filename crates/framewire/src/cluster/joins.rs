//! Joins that other nodes have yet to acknowledge.

use crate::SessionId;
use crate::mail::{Envelope, Node};
use std::collections::VecDeque;

/// In the order of their barriers.
#[derive(Default)]
pub(super) struct Joins(VecDeque<(u64, SessionId)>);

impl Joins {
    pub fn begin(&mut self, join: u64, session: SessionId) {
        self.0.push_back((join, session));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Lets go of the sessions whose joins every node has acknowledged.
    pub fn complete(&mut self, acknowledged: u64, node: &Node) {
        while let Some((_, session)) = self.0.pop_front_if(|(join, _)| *join <= acknowledged) {
            node.post(session.0.target(), &Envelope::Joined { session });
        }
    }
}
