//! The record of what was sent, against which every delivery is checked.

use super::body::{STAMP_MASK, Stamp};
use super::shape::Shape;
use anyhow::{Result, bail, ensure};
use framewire::proto::Time;
use std::collections::VecDeque;

/// One counter for each pair of a receiver and a sender in its room: at most 1 GiB of them.
const MAX_PAIRS: usize = 1 << 28;

struct Outstanding {
    sent: Time,
    copies: u32,
}

struct Sender {
    /// The number of the first outstanding message.
    oldest: u32,
    outstanding: VecDeque<Outstanding>,
    audience: u32,
}

pub struct Ledger {
    shape: Shape,
    senders: Vec<Sender>,
    /// The number that each receiver expects next from each sender in its room.
    expected: Vec<u32>,
    missing: u64,
}

/// The part of the ledger that concerns one receiver.
pub struct Account<'a> {
    /// The first player of its room.
    first: usize,
    senders: &'a mut [Sender],
    expected: &'a mut [u32],
    missing: &'a mut u64,
}

impl Ledger {
    pub fn new(shape: Shape) -> Result<Self> {
        let pairs = shape.connections.saturating_mul(shape.senders);
        ensure!(pairs <= MAX_PAIRS, "--connections times --senders must be at most {MAX_PAIRS}");
        let senders = (0..shape.connections).map(|player| Sender {
            oldest: 0,
            outstanding: VecDeque::new(),
            audience: shape.audience_of(player) as u32,
        });
        Ok(Self { shape, senders: senders.collect(), expected: vec![0; pairs], missing: 0 })
    }

    /// Deliveries that are owed.
    pub fn missing(&self) -> u64 {
        self.missing
    }

    /// Notes a message from `player`, whose latency counts from `sent`.
    #[inline]
    pub fn issue(&mut self, player: usize, sent: Time) -> Stamp {
        let sender = &mut self.senders[player];
        let number = sender.oldest.wrapping_add(sender.outstanding.len() as u32);
        sender.outstanding.push_back(Outstanding { sent, copies: sender.audience });
        self.missing += u64::from(sender.audience);
        Stamp { who: player as u32, number }
    }

    /// How many of its own messages have not come back to `player`, if it is a sender.
    #[inline]
    pub fn in_flight(&self, player: usize) -> Option<u32> {
        let (seat, sender) = (player % self.shape.audience(), &self.senders[player]);
        let issued = sender.oldest.wrapping_add(sender.outstanding.len() as u32);
        (seat < self.shape.senders)
            .then(|| issued.wrapping_sub(self.expected[player * self.shape.senders + seat]))
    }

    #[inline]
    pub fn account(&mut self, receiver: usize) -> Account<'_> {
        let first = receiver - receiver % self.shape.audience();
        let count = self.shape.senders.min(self.shape.connections - first);
        Account {
            first,
            senders: &mut self.senders[first..][..count],
            expected: &mut self.expected[receiver * self.shape.senders..][..count],
            missing: &mut self.missing,
        }
    }
}

impl Account<'_> {
    /// Checks a delivery's sender and order, and returns when it was sent.
    #[inline]
    pub fn settle(&mut self, Stamp { who, number }: Stamp) -> Result<Time> {
        let seat = (who as usize).wrapping_sub(self.first);
        let (Some(sender), Some(expected)) =
            (self.senders.get_mut(seat), self.expected.get_mut(seat))
        else {
            bail!("a message from connection {who} arrived, which was meant for others");
        };
        Stamp { who, number }.expect(Stamp { who, number: *expected & STAMP_MASK })?;
        let position = expected.wrapping_sub(sender.oldest) as usize;
        let Some(message) = sender.outstanding.get_mut(position) else {
            bail!("message {number} of connection {who} arrived, but was never sent");
        };
        let sent = message.sent;
        message.copies -= 1;
        // Everybody receives in order, so the first to be complete is the oldest.
        if message.copies == 0 {
            sender.outstanding.pop_front();
            sender.oldest = sender.oldest.wrapping_add(1);
        }
        *expected = expected.wrapping_add(1);
        *self.missing -= 1;
        Ok(sent)
    }
}
