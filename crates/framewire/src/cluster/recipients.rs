//! Whom this node's handles have sent to lately.
//!
//! When a node loses its lease, its sessions and rooms end, so what they had sent merely stops.
//! A handle goes on sending afterwards, and its recipients on other nodes would see a hole.

use crate::SessionId;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::time::{Duration, Instant};

/// Mail is taken to have arrived once the lease has been renewed for this long since.
const MEMORY: Duration = Duration::from_secs(10);

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Recipients {
    Session(SessionId),
    Topic(Vec<u8>),
}

#[derive(Default)]
pub(super) struct Recent {
    newer: HashSet<Recipients>,
    older: HashSet<Recipients>,
    turned: Option<Instant>,
}

impl Recent {
    pub fn note(&mut self, recipients: Recipients) {
        self.newer.insert(recipients);
    }

    pub fn lease_renewed(&mut self, until: Instant) {
        if *self.turned.get_or_insert(until) + MEMORY <= until {
            (self.older, self.turned) = (std::mem::take(&mut self.newer), Some(until));
        }
    }

    pub fn take(&mut self) -> HashSet<Recipients> {
        let Self { mut newer, older, .. } = std::mem::take(self);
        newer.extend(older);
        newer
    }
}
