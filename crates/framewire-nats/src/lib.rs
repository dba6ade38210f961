//! Runs one framewire application on several nodes, over [NATS](https://nats.io) with JetStream.
//!
//! ```no_run
//! use framewire::{App, Server};
//! use framewire_nats::Nats;
//!
//! # async fn serve(app: App<()>) -> std::io::Result<()> {
//! Server::new(app)
//!     .listen("tcp://0.0.0.0:7000")
//!     .cluster(Nats::new("nats://127.0.0.1:4222"))
//!     .run()
//!     .await
//! # }
//! ```

#[cfg(feature = "clap")]
mod args;
mod broker;
mod lease;
mod link;
mod links;
mod member;
mod names;
mod service;

#[cfg(feature = "clap")]
pub use args::NatsArgs;

use broker::Broker;
use framewire::cluster::{Cluster, Gateway, Names};
use futures_util::future::BoxFuture;
use names::SharedNames;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/cluster.md")]
struct Manual;

/// How to reach the broker. Give it to [`Server::cluster`](framewire::Server::cluster).
pub struct Nats {
    urls: String,
    name: String,
    credentials: Option<PathBuf>,
    trust: Option<PathBuf>,
    identity: Option<(PathBuf, PathBuf)>,
    replicas: usize,
    repair_buffer: usize,
    names: Arc<SharedNames>,
}

impl Nats {
    /// `urls` is one `nats://` or `tls://` URL, or several with commas between them.
    /// The first may carry `user:password@` or `token@`.
    pub fn new(urls: impl Into<String>) -> Self {
        Self {
            urls: urls.into(),
            name: "framewire".into(),
            credentials: None,
            trust: None,
            identity: None,
            replicas: 1,
            // Eight seconds without a broker, at 8 MiB/s to one node.
            repair_buffer: 64 << 20,
            names: Arc::default(),
        }
    }

    /// Names the cluster, so that several can share a broker: `framewire` by default.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Logs in with a `.creds` file.
    pub fn credentials(self, file: impl Into<PathBuf>) -> Self {
        Self { credentials: Some(file.into()), ..self }
    }

    /// Requires TLS, and trusts the certificates in a PEM file.
    pub fn trust(self, file: impl Into<PathBuf>) -> Self {
        Self { trust: Some(file.into()), ..self }
    }

    /// Requires TLS, and shows the broker this certificate. Both files are PEM.
    pub fn identity(self, certificate: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        Self { identity: Some((certificate.into(), key.into())), ..self }
    }

    /// Sets how many brokers keep the leases and names, if this node creates their buckets: 1 by default.
    pub fn replicas(self, replicas: usize) -> Self {
        Self { replicas, ..self }
    }

    /// Sets how many bytes are kept for each other node until it has them: 64 MiB by default.
    /// A node that falls further behind closes its sessions.
    pub fn repair_buffer(self, bytes: usize) -> Self {
        Self { repair_buffer: bytes, ..self }
    }
}

impl Cluster for Nats {
    fn names(&self) -> Arc<dyn Names> {
        self.names.clone()
    }

    fn join(self: Box<Self>, gateway: Gateway) -> BoxFuture<'static, io::Result<()>> {
        Box::pin(async move {
            let broker = Broker::connect(&self).await?;
            service::start(broker, gateway, self.names, self.repair_buffer).await
        })
    }
}

/// An error in the set-up, which trying again cannot mend.
fn mistake(text: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, text)
}

fn is_mistake(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::InvalidInput
}

/// The URLs are left out, as they may hold a password.
impl std::fmt::Debug for Nats {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Nats").field("name", &self.name).finish_non_exhaustive()
    }
}
