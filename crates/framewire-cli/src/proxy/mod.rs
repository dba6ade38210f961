//! `framewire proxy`.

mod faults;
mod journal;
mod printer;

use crate::args::{IdFilter, IdentityArgs, MessageArgs, TrustArg};
use anyhow::{Context, Result, anyhow, ensure};
use faults::{Ending, Faults};
use framewire::transport::{Acceptor, Address, Stream, Trust};
use framewire::{Direction, Limits};
use journal::Journal;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};

/// After a failed accept, as when file descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Sit between clients and a server, show each frame, and make the network misbehave
#[derive(clap::Args)]
#[command(after_help = "Example:
  framewire proxy --listen tcp://127.0.0.1:7001 --upstream tcp://127.0.0.1:7000 -w len16 --split 1")]
pub struct Args {
    /// Where clients connect, such as tcp://127.0.0.1:7001; also tls://, ws:// and wss://
    #[arg(long, value_name = "URL")]
    listen: Address,
    /// The server, on any transport
    #[arg(long, value_name = "URL")]
    upstream: Address,
    #[command(flatten)]
    messages: MessageArgs,
    #[command(flatten)]
    filter: IdFilter,
    /// Forward without showing frames
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    identity: IdentityArgs,
    #[command(flatten)]
    trust: TrustArg,
    #[command(flatten, next_help_heading = "Faults (none changes a byte)")]
    faults: Faults,
}

struct Proxy {
    journal: Journal,
    faults: Faults,
    listen: Address,
    upstream: Address,
    acceptor: Acceptor,
    trust: Trust,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> Result<()> {
    let Args { listen, upstream, messages, filter, quiet, identity, trust, faults } = args;
    let acceptor = Acceptor { identity: identity.load()?, ..Acceptor::default() };
    ensure!(
        acceptor.identity.is_some() || !listen.scheme().is_encrypted(),
        "listening on {listen} needs --cert and --key"
    );
    let (trust, journal) = (trust.load()?, Journal::new(messages, filter, quiet)?);
    let listener = TcpListener::bind((listen.host(), listen.port())).await;
    let listener = listener.with_context(|| format!("cannot listen on {listen}"))?;
    let listen = listen.with_port(listener.local_addr()?.port());
    let is_same_host = listen.host() == upstream.host();
    ensure!(
        !is_same_host || listen.port() != upstream.port(),
        "--upstream is the proxy itself; give the server's address"
    );
    let mut stopped = pin!(stop_signal()?);
    writeln!(io::stdout(), "listening on {listen}")?;

    let proxy = Arc::new(Proxy { journal, faults, listen, upstream, acceptor, trust });
    let mut number = 0;
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((socket, peer)) => {
                    number += 1;
                    tokio::spawn(proxy.clone().serve(number, socket, peer));
                }
                Err(error) => {
                    eprintln!("cannot accept a connection: {error}");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            },
            _ = &mut stopped => break,
        }
    }
    proxy.journal.flush().await;
    Ok(())
}

fn stop_signal() -> io::Result<impl Future> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) =
        (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_break()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

impl Proxy {
    async fn serve(self: Arc<Self>, number: u64, socket: TcpStream, peer: SocketAddr) {
        self.journal.event(number, "opened", format!("from {peer}")).await;
        match self.connect(socket).await {
            Ok((client, server)) => {
                let (event, detail) = match self.relay(number, client, server).await {
                    Ending::Finished => ("closed", String::new()),
                    Ending::Cut(bytes) => ("cut", format!("after {bytes} bytes")),
                    Ending::Broken(error) => ("closed", format!("({error})")),
                };
                self.journal.event(number, event, detail).await;
            }
            Err(error) => self.journal.event(number, "failed", format!("{error:#}")).await,
        }
    }

    async fn connect(&self, socket: TcpStream) -> Result<(Stream, Stream)> {
        let client = in_time(Stream::accept(socket, &self.listen, &self.acceptor)).await;
        let client = client.context("in the client's handshake")?;
        let server = in_time(Stream::connect(&self.upstream, &self.trust)).await;
        Ok((client, server.with_context(|| format!("to connect to {}", self.upstream))?))
    }

    async fn relay(&self, number: u64, client: Stream, server: Stream) -> Ending {
        let (from_client, to_client) = tokio::io::split(client);
        let (from_server, to_server) = tokio::io::split(server);
        let forward = |to, source, sink| {
            self.faults.forward(number, to, source, sink, self.journal.watcher(number, to))
        };
        let mut up = pin!(forward(Direction::ToServer, from_client, to_server));
        let mut down = pin!(forward(Direction::ToClient, from_server, to_client));
        let (first, other) = tokio::select! {
            ending = &mut up => (ending, down),
            ending = &mut down => (ending, up),
        };
        match first {
            Ending::Finished => other.await,
            ending => ending,
        }
    }
}

async fn in_time(handshake: impl Future<Output = io::Result<Stream>>) -> Result<Stream> {
    let limit = Limits::default().handshake_timeout;
    let result = tokio::time::timeout(limit, handshake).await;
    Ok(result.map_err(|_| anyhow!("no answer within {limit:?}"))??)
}
