//! Clients that fill the ticking rooms, and read every snapshot.

use crate::ticks::{SEATS, Sit, Snapshot};
use anyhow::{Result, ensure};
use framewire::client::Error;
use framewire::{Client, Wire};
use std::time::Duration;
use tokio::task::JoinSet;
use tokio::time::interval;

/// Real matches start at different times, so their ticks do not all fall due together.
const OPENING_GAP: Duration = Duration::from_millis(1);

#[derive(clap::Args)]
pub struct Args {
    /// The server
    #[arg(default_value = "tcp://127.0.0.1:7000")]
    url: String,
    /// The server's wire
    #[arg(long, default_value = "native")]
    wire: Wire,
    /// How many rooms to fill
    #[arg(long, value_name = "N", default_value_t = 1000)]
    rooms: u16,
}

pub async fn run(Args { url, wire, rooms }: Args) -> Result<()> {
    // All connect before any room ticks, so that the load cannot slow the handshakes.
    let mut clients = Vec::new();
    for _ in 0..u32::from(rooms) * SEATS {
        clients.push(Client::builder().wire(wire.clone()).connect(&url).await?);
    }
    let (mut players, mut pace) = (JoinSet::new(), interval(OPENING_GAP));
    for (party, table) in clients.chunks(SEATS as usize).zip(0..) {
        pace.tick().await;
        for client in party {
            players.spawn(watch(client.clone(), table));
        }
    }
    let (mut received, mut missed) = (0, 0);
    while let Some(counts) = players.join_next().await {
        let counts = counts??;
        (received, missed) = (received + counts.0, missed + counts.1);
    }
    println!("{received} snapshots arrived, and {missed} gave way to newer ones");
    Ok(())
}

/// Counts the snapshots that arrive and those that do not, until the server closes.
async fn watch(client: Client, table: u32) -> Result<(u64, u64)> {
    client.request(&Sit { table }).await?;
    let (mut last, mut received, mut missed) = (client.recv::<Snapshot>().await?.tick, 1, 0);
    loop {
        let tick = match client.recv::<Snapshot>().await {
            Err(Error::Closed(_)) => return Ok((received, missed)),
            snapshot => snapshot?.tick,
        };
        ensure!(tick > last, "snapshot {tick} came after {last}");
        (last, received, missed) = (tick, received + 1, missed + u64::from(tick - last - 1));
    }
}
