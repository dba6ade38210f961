//! Healthy players, who must get each message of their room once and in order.

use super::{Counts, PATIENCE};
use anyhow::{Context, Result, bail, ensure};
use framewire::client::Event;
use framewire::transport::Address;
use framewire::{Client, Frame, Limits};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use tokio::time::{Instant, sleep_until, timeout};

/// The relay's ids.
pub const ECHO: i32 = 1;
pub const JOIN: i32 = 2;
const TO_ROOM: i32 = 3;
pub const TO_OTHERS: i32 = 4;

pub struct Player {
    client: Client,
    room: u32,
    seat: u32,
    /// For each seat, the number of its next message, until its last has come.
    expected: Vec<Option<u32>>,
}

pub async fn join(address: &Address, room: u32, limits: Limits) -> Result<Client> {
    let limits = Limits { handshake_timeout: PATIENCE, ..limits };
    let join = async {
        let client = Client::builder().limits(limits).connect(address).await?;
        client.send(&Frame::new(JOIN, &room.to_le_bytes()))?;
        client.next_packet().await?;
        anyhow::Ok(client)
    };
    timeout(PATIENCE, join).await.map_err(Into::into).flatten().context("a player cannot join")
}

/// Its length and content follow from its first bytes, so that any change shows.
fn body(room: u32, seat: u32, number: u32, is_last: bool) -> Vec<u8> {
    let head = [room, seat, number, is_last.into()].map(u32::to_le_bytes).concat();
    [head, vec![number as u8; (room + number) as usize % 100]].concat()
}

impl Player {
    pub async fn join(address: Address, room: u32, seat: u32, seats: u32) -> Result<Self> {
        let client = join(&address, room, Limits::default()).await?;
        Ok(Self { client, room, seat, expected: vec![Some(0); seats as usize] })
    }

    pub async fn play(mut self, interval: Duration, end: Instant, counts: &Counts) -> Result<()> {
        let outcome = self.converse(interval, end, counts).await;
        outcome.with_context(|| format!("the player in seat {} of room {}", self.seat, self.room))
    }

    async fn converse(&mut self, interval: Duration, end: Instant, counts: &Counts) -> Result<()> {
        let mut due = Some(end.min(Instant::now() + interval.mul_f64(fastrand::f64())));
        let mut number = 0;
        while self.expected.iter().any(Option::is_some) {
            tokio::select! {
                event = self.client.next_event() => self.check(event, counts)?,
                () = sleep_until(due.unwrap_or(end + interval + PATIENCE)) => {
                    let Some(now) = due else { bail!("still waits for {:?}", self.expected) };
                    let body = body(self.room, self.seat, number, now >= end);
                    self.client.send(&Frame::new(TO_ROOM, &body))?;
                    counts.sent.fetch_add(1, Relaxed);
                    (due, number) = ((now < end).then(|| now + interval), number + 1);
                }
            }
        }
        Ok(())
    }

    fn check(&mut self, event: Event, counts: &Counts) -> Result<()> {
        match event {
            Event::Message(packet) if packet.id == TO_ROOM.into() => {
                let seat = packet.body.get(4).copied().context("got a truncated message")?;
                let next =
                    self.expected.get_mut(usize::from(seat)).context("got a stray message")?;
                let number = next.context("got a message after its sender's last")?;
                let is_last = packet.body.get(12) == Some(&1);
                ensure!(
                    packet.body == body(self.room, seat.into(), number, is_last),
                    "expected message {number} from seat {seat}, and got {:02x?}",
                    packet.body
                );
                *next = (!is_last).then_some(number + 1);
                counts.delivered.fetch_add(1, Relaxed);
            }
            Event::Resumed => drop(counts.resumes.fetch_add(1, Relaxed)),
            Event::Closed(reason) => bail!("lost its session: {reason}"),
            _ => {}
        }
        Ok(())
    }
}
