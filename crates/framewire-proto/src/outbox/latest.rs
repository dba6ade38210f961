//! Slots for messages of which only the latest matters.

use crate::{Id, Time};
use bytes::Bytes;
use std::collections::BTreeMap;

/// Names a latest-wins slot: a message's id and the sender's key.
pub type LatestKey = (Id, u64);

#[derive(Debug, Default)]
pub(super) struct Latest {
    /// Unwritten values, in the order in which they were set.
    due: BTreeMap<u64, Due>,
    slots: BTreeMap<LatestKey, Slot>,
    next_turn: u64,
    bytes: usize,
}

#[derive(Debug)]
struct Due {
    key: LatestKey,
    /// Where the stream ended when it was set, so that it overtakes nothing.
    position: u64,
}

#[derive(Debug)]
struct Slot {
    frame: Bytes,
    turn: u64,
    written: Time,
}

impl Latest {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn set(&mut self, key: LatestKey, frame: Bytes, position: u64) {
        let turn = self.next_turn;
        self.next_turn += 1;
        self.bytes += frame.len();
        if let Some(old) = self.slots.insert(key, Slot { frame, turn, written: Time::NEVER }) {
            self.bytes -= old.frame.len();
            self.due.remove(&old.turn);
        }
        self.due.insert(turn, Due { key, position });
    }

    pub fn next_position(&self) -> Option<u64> {
        self.due.first_key_value().map(|(_, due)| due.position)
    }

    /// Appends the first due value to `out`. With `keep`, it stays until it is known to have arrived.
    pub fn write_next(&mut self, out: &mut Vec<u8>, now: Time, keep: bool) {
        let Some((_, Due { key, .. })) = self.due.pop_first() else { return };
        let Some(slot) = self.slots.get_mut(&key) else { return };
        out.extend_from_slice(&slot.frame);
        slot.written = now;
        if !keep {
            self.bytes -= slot.frame.len();
            self.slots.remove(&key);
        }
    }

    /// Forgets the values that were written before `time`.
    pub fn confirm(&mut self, time: Time) {
        self.slots.retain(|_, slot| slot.written >= time);
        self.bytes = self.slots.values().map(|slot| slot.frame.len()).sum();
    }

    /// Makes every value due again, behind the replay.
    pub fn resend(&mut self, position: u64) {
        for (key, slot) in &mut self.slots {
            slot.written = Time::NEVER;
            self.due.insert(slot.turn, Due { key: *key, position });
        }
    }
}
