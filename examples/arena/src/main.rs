//! Serves the game, or sends bots to play it.

use anyhow::{Context, Result};
use arena::{Accounts, Rules, bot};
use clap::Parser;
use framewire::transport::Identity;
use framewire::{Client, Server, Wire};
use std::path::PathBuf;
use std::time::Duration;
use tokio::task::JoinSet;

/// Four players race for coins
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// native, a preset with ids, or a layout file
    #[arg(long, global = true, default_value = "native")]
    wire: Wire,
    /// Where to listen: tcp://, tls://, ws:// or wss://; may be repeated
    #[arg(long, value_name = "URL", default_value = "tcp://127.0.0.1:7000")]
    listen: Vec<String>,
    /// How many shards to run [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// The SQLite file of accounts, created if need be
    #[arg(long, value_name = "FILE", default_value = "arena.sqlite")]
    db: PathBuf,
    /// The PEM certificate chain for tls:// and wss://
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// Its PEM private key
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    /// How long a match lasts
    #[arg(long, value_name = "N", default_value_t = 60)]
    match_seconds: u16,
    #[command(flatten)]
    cluster: framewire_nats::NatsArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Have bots play one match each on a running server
    Bots {
        /// The server
        #[arg(default_value = "tcp://127.0.0.1:7000")]
        url: String,
        /// How many; a match needs four players
        #[arg(long, value_name = "N", default_value_t = 4)]
        count: u16,
    },
}

#[tokio::main]
async fn main() -> Result<()> {
    let args = Args::parse();
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    match args.command {
        Some(Command::Bots { url, count }) => send_bots(args.wire, url, count).await,
        None => serve(args).await,
    }
}

async fn serve(args: Args) -> Result<()> {
    let accounts = Accounts::open(&args.db).await;
    let accounts = accounts.with_context(|| format!("cannot open {}", args.db.display()))?;
    let rules = Rules { length: Duration::from_secs(args.match_seconds.into()) };
    let mut server = Server::new(arena::app(accounts, rules)).wire(args.wire);
    server = args.listen.iter().fold(server, Server::listen);
    if let Some(threads) = args.threads {
        server = server.threads(threads);
    }
    if let Some((cert, key)) = args.cert.zip(args.key) {
        server = server.identity(Identity::from_pem_files(cert, key)?);
    }
    let running = args.cluster.apply(server).start().await?;
    let addresses = running.addresses().to_vec();
    // Before the announcement, on which a script may send a signal at once.
    let stopped = running.until_signal()?;
    addresses.iter().for_each(|address| println!("listening on {address}"));
    Ok(stopped.await?)
}

async fn send_bots(wire: Wire, url: String, count: u16) -> Result<()> {
    let mut bots = JoinSet::<Result<()>>::new();
    for _ in 0..count {
        let client = Client::builder().wire(wire.clone()).connect(&url).await?;
        let login = bot::new_account()?;
        bots.spawn(async move {
            let results = bot::play(&client, &login).await?;
            let mut places = results.runners.iter().zip(1..);
            let mine = places.find(|(runner, _)| runner.name == login.name);
            let (runner, place) = mine.context("the results leave a player out")?;
            println!("{} took place {place} with {} coins", login.name, runner.coins);
            client.close().await;
            Ok(())
        });
    }
    while let Some(outcome) = bots.join_next().await {
        outcome??;
    }
    Ok(())
}
