//! `framewire serve`.

mod apps;
mod limits;
mod logs;

use crate::args::{IdentityArgs, WireArg};
use apps::Builtin;
use framewire::transport::Address;
use std::io::Write;

/// Run a server with a built-in application
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    wire: WireArg,
    /// Where to listen: tcp://, tls://, ws:// or wss://; may be repeated
    #[arg(long, short, value_name = "URL", default_value = "tcp://127.0.0.1:7000")]
    listen: Vec<Address>,
    /// What to do with messages [default: relay, or broadcast on a wire with no id]
    #[arg(long)]
    app: Option<Builtin>,
    /// How many shards to run [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=64))]
    threads: Option<u8>,
    #[command(flatten)]
    identity: IdentityArgs,
    /// An origin whose pages may open a WebSocket, or *; may be repeated [default: loopback ones on a loopback listener, else all]
    #[arg(long, value_name = "ORIGIN")]
    origin: Vec<String>,
    /// Require a PROXY protocol header (v1 or v2) on each connection, and believe it
    #[arg(long)]
    proxy_protocol: bool,
    /// Serve Prometheus metrics at /metrics and a health check at /health, as on 127.0.0.1:9100
    #[arg(long, value_name = "ADDR")]
    metrics: Option<String>,
    #[command(flatten)]
    logs: logs::LogArgs,
    #[command(flatten)]
    limits: limits::LimitArgs,
    #[command(flatten)]
    cluster: framewire_nats::NatsArgs,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> anyhow::Result<()> {
    let wire = args.wire.load()?;
    let _logs = args.logs.install();
    let descriptors = rlimit::increase_nofile_limit(u64::MAX);

    let app = args.app.unwrap_or(if wire.has_id() { Builtin::Relay } else { Builtin::Broadcast });
    anyhow::ensure!(
        wire.has_id() || !matches!(app, Builtin::Relay),
        "the relay needs ids, and this wire has none; use --app echo or --app broadcast"
    );
    let mut server =
        app.server(&wire).wire(wire).limits(args.limits.into()).proxy_protocol(args.proxy_protocol);
    server = args.listen.iter().fold(server, framewire::Server::listen);
    server = args.origin.into_iter().fold(server, framewire::Server::allow_origin);
    server = args.threads.map(usize::from).into_iter().fold(server, framewire::Server::threads);
    server = args.metrics.into_iter().fold(server, framewire::Server::metrics);
    server = args.identity.load()?.into_iter().fold(server, framewire::Server::identity);

    let running = args.cluster.apply(server).start().await?;
    let addresses = running.addresses().to_vec();
    // Before the announcement, on which a script may send a signal at once.
    let stopped = running.until_signal()?;
    for address in addresses {
        writeln!(std::io::stdout(), "listening on {address}")?;
    }
    match descriptors {
        Ok(limit) => {
            tracing::info!(limit, "raised the limit on open descriptors as far as allowed")
        }
        Err(error) => tracing::warn!(%error, "cannot raise the limit on open descriptors"),
    }
    Ok(stopped.await?)
}
