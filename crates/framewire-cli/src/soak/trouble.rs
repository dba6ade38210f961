//! Those who come and go, stop reading or send garbage, in the healthy players' rooms.

use super::players::{ECHO, JOIN, TO_OTHERS, join};
use super::{Counts, PATIENCE};
use anyhow::{Context, Result, ensure};
use framewire::client::Error;
use framewire::proto::{Codec, Endpoint, Kind, Time};
use framewire::transport::Address;
use framewire::{CloseKind, Direction, Frame, Hello, Limits, Wire};
use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

#[derive(Clone, Copy)]
enum Trouble {
    Visit,
    Vanish,
    Garbage,
    Stall,
}

/// Each kind, and how many healthy players there are to one of it.
const MIX: [(Trouble, u32); 4] =
    [(Trouble::Visit, 25), (Trouble::Vanish, 100), (Trouble::Garbage, 100), (Trouble::Stall, 1000)];

/// The tasks end only by failing.
pub fn start(
    server: &Address,
    players: u32,
    rooms: u32,
    counts: &'static Counts,
    background: &mut JoinSet<Result<()>>,
) {
    for (trouble, share) in MIX {
        for _ in 0..players.div_ceil(share) {
            background.spawn(repeat(trouble, server.clone(), rooms, counts));
        }
    }
}

async fn repeat(trouble: Trouble, server: Address, rooms: u32, counts: &Counts) -> Result<()> {
    loop {
        linger().await;
        let room = fastrand::u32(..rooms);
        let count = match trouble {
            Trouble::Visit => visit(&server, room).await.map(|()| &counts.visits),
            Trouble::Vanish => bare_member(&server, room).await.map(|_| &counts.vanished),
            Trouble::Garbage => send_garbage(&server, room).await.map(|()| &counts.garbage),
            Trouble::Stall => stall(&server, room).await.map(|()| &counts.slow_consumers),
        };
        count?.fetch_add(1, Relaxed);
    }
}

async fn linger() {
    sleep(Duration::from_millis(fastrand::u64(..4000))).await;
}

fn noise(len: usize) -> Vec<u8> {
    std::iter::repeat_with(|| fastrand::u8(..)).take(len).collect()
}

async fn visit(server: &Address, room: u32) -> Result<()> {
    let client = join(server, room, Limits::default()).await?;
    client.send(&Frame::new(TO_OTHERS, "just passing"))?;
    linger().await;
    let reason = client.close().await;
    ensure!(reason.kind == CloseKind::Closed, "a visitor could not leave: {reason}");
    Ok(())
}

/// Asks for more echoes than half a backlog, and takes none until the server must have given up.
async fn stall(server: &Address, room: u32) -> Result<()> {
    let limits = Limits { window: 16 * 1024, ..Limits::default() };
    let (client, body) = (join(server, room, limits.clone()).await?, noise(1000));
    for _ in 0..limits.backlog * 3 / 4 / body.len() {
        client.send(&Frame::new(ECHO, &body))?;
    }
    let refused = async {
        while client.send(&Frame::new(ECHO, "")).is_ok() {
            sleep(Duration::from_millis(500)).await;
        }
        loop {
            if let Err(error) = client.next_packet().await {
                return error;
            }
        }
    };
    let error = timeout(PATIENCE, refused).await.context("a stalled reader was not closed")?;
    let is_named = matches!(&error, Error::Closed(it) if it.kind == CloseKind::SlowConsumer);
    ensure!(is_named, "a stalled reader was told: {error}");
    Ok(())
}

/// Half of them are strangers, and half have joined a room first.
async fn send_garbage(server: &Address, room: u32) -> Result<()> {
    let mut socket = match fastrand::bool() {
        true => bare_member(server, room).await?,
        false => TcpStream::connect((server.host(), server.port())).await?,
    };
    // Garbage may be the start of a valid frame, so the stream ends after it. The server is
    // free to reset the connection, and only has to let go of it.
    let dropped = async {
        socket.write_all(&noise(fastrand::usize(1..2000))).await?;
        socket.shutdown().await?;
        socket.read_to_end(&mut Vec::new()).await
    };
    timeout(PATIENCE, dropped).await.map(drop).context("a sender of garbage was not dropped")
}

/// The socket of a session that is in `room`, with no client behind it to close or resume.
async fn bare_member(server: &Address, room: u32) -> Result<TcpStream> {
    let mut socket = TcpStream::connect((server.host(), server.port())).await?;
    let codec = &mut Codec::new(Wire::native(), Direction::ToServer, Limits::default());
    let mut endpoint = Endpoint::client(codec, Hello::default(), Time::ZERO);
    endpoint.reconnect(codec, Time::ZERO);
    endpoint.send(codec, Kind::Message, &Frame::new(JOIN, &room.to_le_bytes()))?;
    while endpoint.next(codec, Time::ZERO)?.is_none() {
        let mut bytes = Vec::new();
        while endpoint.wants_transmit(codec, Time::ZERO) {
            endpoint
                .transmit(codec, Time::ZERO, |slices| Write::write_vectored(&mut bytes, slices))?;
        }
        socket.write_all(&std::mem::take(&mut bytes)).await?;
        let len = timeout(PATIENCE, socket.read_buf(&mut bytes)).await??;
        ensure!(len > 0, "the server closed the connection of a new player");
        endpoint.receive(codec, Time::ZERO, &bytes);
    }
    Ok(socket)
}
