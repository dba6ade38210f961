//! The cluster's options on a command line.

use crate::Nats;
use framewire::Server;
use framewire::transport::Address;
use std::path::PathBuf;

/// `--nats` and its companions. Add them to a clap parser with `#[command(flatten)]`.
#[derive(clap::Args)]
#[command(next_help_heading = "Cluster", about = None, long_about = None)]
pub struct NatsArgs {
    /// Join other nodes through this broker: nats://[USER:PASSWORD@]HOST[:PORT] or tls://; commas separate several
    #[arg(long, value_name = "URL", env = "FRAMEWIRE_NATS", hide_env_values = true)]
    nats: Option<String>,
    /// The cluster's name, so that several can share a broker [default: framewire]
    #[arg(long, value_name = "NAME", requires = "nats")]
    nats_name: Option<String>,
    /// Log in to the broker with a .creds file
    #[arg(long, value_name = "FILE", requires = "nats")]
    nats_creds: Option<PathBuf>,
    /// Require TLS to the broker, and trust the certificates in this PEM file
    #[arg(long, value_name = "FILE", requires = "nats")]
    nats_ca: Option<PathBuf>,
    /// Show the broker this PEM certificate
    #[arg(long, value_name = "FILE", requires_all = ["nats", "nats_key"])]
    nats_cert: Option<PathBuf>,
    /// The key of --nats-cert
    #[arg(long, value_name = "FILE", requires = "nats_cert")]
    nats_key: Option<PathBuf>,
    /// How many brokers keep the leases and names [default: 1]
    #[arg(long, value_name = "N", requires = "nats")]
    nats_replicas: Option<usize>,
    /// Where clients reach this node directly, to resume; one for each scheme; port 0 is the listener's
    #[arg(long, value_name = "URL", requires = "nats")]
    advertise: Vec<Address>,
}

impl NatsArgs {
    /// Makes `server` a node of the cluster, if `--nats` was given.
    pub fn apply(self, server: Server) -> Server {
        let Some(urls) = self.nats else { return server };
        let defaults = Nats::new(urls);
        let nats = Nats {
            name: self.nats_name.unwrap_or(defaults.name),
            credentials: self.nats_creds,
            trust: self.nats_ca,
            identity: self.nats_cert.zip(self.nats_key),
            replicas: self.nats_replicas.unwrap_or(defaults.replicas),
            ..defaults
        };
        self.advertise.into_iter().fold(server.cluster(nats), Server::advertise)
    }
}
