//! Bad networks between healthy players and the server.

use anyhow::{Context, Result};
use framewire::transport::Address;
use std::io;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::sleep;

#[derive(Clone, Copy)]
pub enum Fault {
    /// Each connection breaks after some number of the server's bytes, often inside a frame.
    Cut,
    /// The client's bytes arrive a few at a time.
    Dribble,
}

/// Returns the address by which to reach `server` through the fault.
pub async fn start(
    server: &Address,
    fault: Fault,
    background: &mut JoinSet<Result<()>>,
) -> Result<Address> {
    let listener = TcpListener::bind((server.host(), 0)).await?;
    let (address, server) = (server.with_port(listener.local_addr()?.port()), server.clone());
    background.spawn(async move {
        let mut connections = JoinSet::new();
        loop {
            let (near, _) = listener.accept().await.context("a player cannot connect")?;
            while connections.try_join_next().is_some() {}
            connections.spawn(carry(near, server.clone(), fault));
        }
    });
    Ok(address)
}

/// A failure here is one more cut.
async fn carry(mut near: TcpStream, server: Address, fault: Fault) -> io::Result<()> {
    let mut far = TcpStream::connect((server.host(), server.port())).await?;
    near.set_nodelay(true).and(far.set_nodelay(true))?;
    // The least is enough for the first handshake, which cannot be resumed, and for the join.
    let allowance = match fault {
        Fault::Cut => fastrand::u64(300..4000),
        Fault::Dribble => u64::MAX,
    };
    let ((mut from_client, mut to_client), (from_server, mut to_server)) =
        (near.split(), far.split());
    let up = async {
        let mut buffer = [0; 1024];
        loop {
            let most =
                if let Fault::Dribble = fault { fastrand::usize(1..8) } else { buffer.len() };
            match from_client.read(&mut buffer[..most]).await? {
                0 => return Ok(()),
                len => to_server.write_all(&buffer[..len]).await?,
            }
            if let Fault::Dribble = fault {
                sleep(Duration::from_millis(5)).await;
            }
        }
    };
    let mut from_server = from_server.take(allowance);
    tokio::select! {
        outcome = up => outcome,
        outcome = tokio::io::copy(&mut from_server, &mut to_client) => outcome.map(drop),
    }
}
