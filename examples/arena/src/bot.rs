//! A client that plays by itself.

use crate::messages::{Dismissed, Login, Queue, Refusal, Results, Snapshot, Steer};
use anyhow::{Result, ensure};
use framewire::{Client, Message};

/// A login for a new account, with a random name and token.
pub fn new_account() -> Result<Login> {
    let mut secret = [0; 16];
    getrandom::fill(&mut secret).map_err(anyhow::Error::msg)?;
    let token = format!("{:032x}", u128::from_le_bytes(secret));
    Ok(Login { name: format!("bot-{:08x}", fastrand::u32(..)), token })
}

/// Logs in, queues, and runs straight at the coin until the match ends.
pub async fn play(client: &Client, login: &Login) -> Result<Results> {
    client.request(login).await?;
    queue(client).await?;
    loop {
        let packet = client.next_packet().await?;
        match packet.id {
            Snapshot::ID => {
                let Snapshot { runners, coin_x, coin_y, .. } = packet.decode()?;
                if let Some(me) = runners.iter().find(|runner| runner.name == login.name) {
                    client.send(&Steer { x: coin_x - me.x, y: coin_y - me.y })?;
                }
            }
            Dismissed::ID => queue(client).await?,
            Results::ID => return Ok(packet.decode()?),
            _ => {}
        }
    }
}

async fn queue(client: &Client) -> Result<()> {
    let refusal = client.request(&Queue {}).await?.refusal();
    ensure!(refusal == Refusal::None, "cannot queue: {refusal:?}");
    Ok(())
}
