//! Measures what typed handlers cost, and how punctual ticks are.

mod players;
mod relay;
mod ticks;

use anyhow::Result;
use clap::Parser;
use framewire::{App, Running, Server, Wire};

/// Measuring programs; build them with --release
#[derive(Parser)]
enum Command {
    /// The relay of `framewire serve` with typed handlers, for bodies of 32 or 64 bytes
    Relay(ServerArgs),
    /// Hosts four-player rooms at 20 Hz, waits for `players` to fill them, and reports how late ticks begin
    Ticks(ticks::Args),
    /// The clients for `ticks`
    Players(players::Args),
}

#[derive(clap::Args)]
struct ServerArgs {
    /// native, a preset with ids, or a layout file
    #[arg(long, default_value = "native")]
    wire: Wire,
    /// Where to listen
    #[arg(long, value_name = "URL", default_value = "tcp://127.0.0.1:7000")]
    listen: String,
    /// How many shards to run
    #[arg(long, value_name = "N", default_value_t = 1)]
    threads: usize,
}

impl ServerArgs {
    async fn start<S>(self, app: App<S>) -> Result<Running> {
        let server = Server::new(app).wire(self.wire).listen(self.listen).threads(self.threads);
        let server = server.start().await?;
        println!("listening on {}", server.addresses()[0]);
        Ok(server)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let command = Command::parse();
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    rlimit::increase_nofile_limit(u64::MAX)?;
    match command {
        Command::Relay(server) => Ok(server.start(relay::app()).await?.until_signal()?.await?),
        Command::Ticks(args) => ticks::run(args).await,
        Command::Players(args) => players::run(args).await,
    }
}
