//! An ordered stream of bytes to and from one other node, over packets that may be lost. No I/O.
//!
//! A packet says where its bytes belong in the stream, and how much of the opposite stream has
//! arrived. A receiver that meets a gap asks for everything from there again. A sender that hears
//! no acknowledgement probes with an empty packet, which shows up the loss of the last one.

use crate::member::Member;
use bytes::{Buf, BufMut, Bytes, BytesMut};
use std::time::{Duration, Instant};

/// The version of this format.
const MAGIC: [u8; 3] = *b"fw1";
pub(crate) const HEADER: usize = MAGIC.len() + 1 + Member::LEN + 8 + 8;

/// Bytes on their way at once. A broker drops a subscriber that is 64 MiB behind.
const WINDOW: u64 = 2 << 20;
/// Traffic that flows one way costs ten acknowledgements a second.
const ACK_DELAY: Duration = Duration::from_millis(100);
/// Well past the delay of an acknowledgement.
const PROBE_AFTER: Duration = Duration::from_millis(300);
/// Producers wait for a peer that is slow, but not for one that has been silent for this long.
const SILENCE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Data,
    /// Answer at once.
    Probe,
    /// Send again all that has not been acknowledged.
    Repair,
    /// The sender has had to drop bytes.
    Broken,
}

pub(crate) struct Packet<'a> {
    kind: Kind,
    pub from: Member,
    offset: u64,
    received: u64,
    bytes: &'a [u8],
}

impl<'a> Packet<'a> {
    pub fn parse(packet: &'a [u8]) -> Option<Self> {
        let (&kind, rest) = packet.strip_prefix(&MAGIC)?.split_first()?;
        let kind = *[Kind::Data, Kind::Probe, Kind::Repair, Kind::Broken].get(usize::from(kind))?;
        let (from, mut bytes) = rest.split_first_chunk()?;
        let (offset, received) = (bytes.try_get_u64().ok()?, bytes.try_get_u64().ok()?);
        Some(Self { kind, from: Member::from_bytes(*from), offset, received, bytes })
    }
}

/// Bytes that were meant for this node will never come.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Broken;

pub(crate) struct Link {
    me: Member,
    capacity: usize,
    /// The outgoing stream from `acknowledged` on.
    buffer: BytesMut,
    acknowledged: u64,
    sent: u64,
    /// Set while anything is unacknowledged.
    probe_at: Option<Instant>,
    /// Since when it has waited for an acknowledgement.
    waiting_since: Option<Instant>,
    is_broken: bool,
    received: u64,
    /// What the peer has been told of `received`.
    reported: u64,
    report_at: Option<Instant>,
    /// Set while there is a gap: whether the request to repair it has gone out.
    gap: Option<bool>,
    heard: Option<Instant>,
}

impl Link {
    pub fn new(me: Member, capacity: usize) -> Self {
        let (buffer, acknowledged, sent, probe_at, is_broken) = Default::default();
        let (received, reported, report_at, gap, heard) = Default::default();
        Self {
            me,
            capacity,
            buffer,
            acknowledged,
            sent,
            probe_at,
            waiting_since: None,
            is_broken,
            received,
            reported,
            report_at,
            gap,
            heard,
        }
    }

    /// Returns whether these bytes were the first that there was no room for.
    pub fn write(&mut self, now: Instant, bytes: &[u8]) -> bool {
        let overflows = !self.is_broken && self.buffer.len() + bytes.len() > self.capacity;
        self.waiting_since.get_or_insert(now);
        if overflows {
            (self.is_broken, self.buffer, self.probe_at) = (true, BytesMut::new(), Some(now));
        } else if !self.is_broken {
            self.buffer.extend_from_slice(bytes);
            self.probe_at.get_or_insert(now + PROBE_AFTER);
        }
        overflows
    }

    /// Returns the bytes that continue the incoming stream.
    pub fn receive<'a>(&mut self, now: Instant, packet: &Packet<'a>) -> Result<&'a [u8], Broken> {
        self.heard = Some(now);
        self.acknowledge(now, packet.received);
        match packet.kind {
            Kind::Data => {}
            Kind::Probe => (self.report_at, self.gap) = (Some(now), None),
            Kind::Repair => self.sent = self.acknowledged,
            Kind::Broken => return Err(Broken),
        }
        let Some(known) = self.received.checked_sub(packet.offset) else {
            self.gap.get_or_insert(false);
            return Ok(&[]);
        };
        let fresh = packet.bytes.get(known.try_into().unwrap_or(usize::MAX)..).unwrap_or_default();
        if !fresh.is_empty() {
            (self.received, self.gap) = (self.received + fresh.len() as u64, None);
            self.report_at.get_or_insert(now + ACK_DELAY);
        }
        if self.received - self.reported >= WINDOW / 4 {
            self.report_at = Some(now);
        }
        Ok(fresh)
    }

    fn acknowledge(&mut self, now: Instant, position: u64) {
        let len = position.saturating_sub(self.acknowledged);
        if (1..=self.buffer.len() as u64).contains(&len) {
            self.buffer.advance(len as usize);
            (self.acknowledged, self.sent) = (position, self.sent.max(position));
            (self.probe_at, self.waiting_since) = (Some(now + PROBE_AFTER), Some(now));
            if self.buffer.is_empty() {
                (self.buffer, self.probe_at, self.waiting_since) = (BytesMut::new(), None, None);
            }
        }
    }

    /// The next packet, of at most `max` bytes.
    pub fn transmit(&mut self, now: Instant, max: usize) -> Option<Bytes> {
        let is_due = |at: Option<Instant>| at.is_some_and(|at| at <= now);
        let in_flight = (self.sent - self.acknowledged) as usize;
        let unsent = self.buffer.get(in_flight..self.buffer.len().min(WINDOW as usize));
        let unsent = unsent.unwrap_or_default();
        let bytes = &unsent[..unsent.len().min(max.saturating_sub(HEADER))];
        let kind = if let Some(is_asked @ false) = &mut self.gap {
            *is_asked = true;
            Kind::Repair
        } else if is_due(self.probe_at) {
            self.probe_at = Some(now + PROBE_AFTER);
            if self.is_broken { Kind::Broken } else { Kind::Probe }
        } else if !bytes.is_empty() || is_due(self.report_at) {
            Kind::Data
        } else {
            return None;
        };
        let mut packet = Vec::with_capacity(HEADER + bytes.len());
        packet.put_slice(&MAGIC);
        packet.put_u8(kind as u8);
        packet.put_slice(&self.me.to_bytes());
        packet.put_u64(self.sent);
        packet.put_u64(self.received);
        packet.put_slice(bytes);
        self.sent += bytes.len() as u64;
        (self.reported, self.report_at) = (self.received, None);
        Some(packet.into())
    }

    /// When [`transmit`](Self::transmit) next has something, if nothing is written or received.
    pub fn deadline(&self) -> Option<Instant> {
        self.probe_at.into_iter().chain(self.report_at).min()
    }

    /// For how long the peer has acknowledged nothing, if it has anything to.
    pub fn wait(&self, now: Instant) -> Option<Duration> {
        self.waiting_since.map(|since| now - since)
    }

    /// Whether producers should wait for this peer.
    pub fn is_congested(&self, now: Instant) -> bool {
        self.buffer.len() > self.capacity / 8 && self.heard.is_some_and(|at| now < at + SILENCE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ME: Member = Member { node: 1, epoch: 1, terms: 0 };
    const STEP: Duration = Duration::from_millis(20);

    /// Moves `from`'s packets to `to`, each as many times as `copies` says.
    fn carry(
        now: Instant,
        [from, to]: [&mut Link; 2],
        mut copies: impl FnMut() -> usize,
    ) -> Result<Vec<u8>, Broken> {
        let mut arrived = Vec::new();
        while let Some(packet) = from.transmit(now, 100) {
            assert!(packet.len() <= 100);
            for _ in 0..copies() {
                arrived.extend(to.receive(now, &Packet::parse(&packet).unwrap())?);
            }
        }
        Ok(arrived)
    }

    #[test]
    fn both_streams_survive_lost_and_repeated_packets() {
        for seed in 0..50 {
            let (mut random, mut now) = (fastrand::Rng::with_seed(seed), Instant::now());
            let mut links = [Link::new(ME, 1 << 20), Link::new(ME, 1 << 20)];
            let (mut written, mut arrived) = ([vec![], vec![]], [vec![], vec![]]);
            for step in 0..4000 {
                let side = step % 2;
                if step < 100 {
                    let bytes: Vec<_> = (0..random.usize(1..200)).map(|_| random.u8(..)).collect();
                    links[side].write(now, &bytes);
                    written[side].extend(bytes);
                }
                let ends = links.get_disjoint_mut([side, 1 - side]).unwrap();
                arrived[side]
                    .extend(carry(now, ends, || [0, 1, 1, 1, 2][random.usize(..5)]).unwrap());
                now += STEP;
            }
            assert_eq!(written, arrived, "seed {seed}");
            assert!(links.iter().all(|link| link.deadline().is_none()), "seed {seed}");
        }
    }

    #[test]
    fn the_loss_of_the_last_packet_is_noticed() {
        let (mut sender, mut receiver) = (Link::new(ME, 100), Link::new(ME, 100));
        let start = Instant::now();
        sender.write(start, b"last");
        assert_eq!(carry(start, [&mut sender, &mut receiver], || 0), Ok(vec![]));
        let now = sender.deadline().unwrap();
        carry(now, [&mut sender, &mut receiver], || 1).unwrap();
        carry(now, [&mut receiver, &mut sender], || 1).unwrap();
        assert_eq!(carry(now, [&mut sender, &mut receiver], || 1), Ok(b"last".into()));
    }

    #[test]
    fn a_receiver_is_told_of_an_overflow_until_it_hears() {
        let (mut sender, mut receiver) = (Link::new(ME, 10), Link::new(ME, 10));
        let start = Instant::now();
        assert!(!sender.write(start, &[0; 10]));
        assert!(sender.write(start, &[0]));
        assert_eq!(carry(start, [&mut sender, &mut receiver], || 0), Ok(vec![]));
        let now = sender.deadline().unwrap();
        assert_eq!(carry(now, [&mut sender, &mut receiver], || 1), Err(Broken));
    }
}
