//! Counts a server's connections and memory, across its shards.

use crate::mail::lock;
use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

#[derive(Default)]
pub(crate) struct Census {
    connections: AtomicUsize,
    by_address: Mutex<HashMap<IpAddr, usize>>,
    pub(super) buffered: AtomicUsize,
}

/// Counts one connection for as long as it lives, on whichever shard.
pub(super) struct Permit {
    census: Arc<Census>,
    address: Option<Box<IpAddr>>,
}

impl Census {
    pub fn connections(&self) -> usize {
        self.connections.load(Relaxed)
    }

    pub(super) fn permit(self: &Arc<Self>) -> Permit {
        self.connections.fetch_add(1, Relaxed);
        Permit { census: self.clone(), address: None }
    }
}

impl Permit {
    /// Counts the connection against its address, unless that has `max` already.
    pub fn count_address(&mut self, address: IpAddr, max: usize) -> bool {
        // One subscriber has a whole /64.
        let address = match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        };
        let mut counts = lock(&self.census.by_address);
        let has_room = counts.get(&address).copied().unwrap_or(0) < max;
        if has_room {
            *counts.entry(address).or_default() += 1;
            self.address = Some(address.into());
        }
        has_room
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.census.connections.fetch_sub(1, Relaxed);
        let Some(address) = &self.address else { return };
        let mut counts = lock(&self.census.by_address);
        if counts.get_mut(address).is_some_and(|count| std::mem::replace(count, *count - 1) == 1) {
            counts.remove(address);
        }
    }
}
