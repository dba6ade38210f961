//! Starting, steering and stopping a server.

mod bind;
mod handle;
mod running;
mod signals;

pub use handle::{Delivery, Handle, SessionInfo, TrySendError};
pub use running::Running;

use crate::App;
use crate::app::Routes;
use crate::cluster::{Advertised, Border, Cluster, Gateway, Names};
use crate::mail::{MAX_SHARDS, Node};
use crate::shard::{self, Poller};
use crate::transport::{Acceptor, Address};
use framewire_proto::{Limits, Wire};
use std::fmt::Display;
use std::io;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

/// A server's settings. By default it speaks the native wire, on one thread for each core.
pub struct Server {
    routes: Routes,
    wire: Wire,
    limits: Limits,
    addresses: Vec<String>,
    acceptor: Acceptor,
    pub(crate) threads: Option<usize>,
    drain_timeout: Duration,
    #[cfg(feature = "metrics")]
    metrics: Option<String>,
    cluster: Option<Box<dyn Cluster>>,
    pub(crate) advertised: Vec<String>,
}

impl Server {
    /// A server for `app`.
    pub fn new<S>(app: App<S>) -> Self {
        Self {
            routes: app.routes,
            wire: Wire::default(),
            limits: Limits::default(),
            addresses: Vec::new(),
            acceptor: Acceptor::default(),
            threads: None,
            // Leaves time to close and save within the 30 s that Kubernetes allows by default.
            drain_timeout: Duration::from_secs(20),
            #[cfg(feature = "metrics")]
            metrics: None,
            cluster: None,
            advertised: Vec::new(),
        }
    }

    /// Sets the wire.
    pub fn wire(self, wire: impl Into<Wire>) -> Self {
        Self { wire: wire.into(), ..self }
    }

    /// Adds a listener, such as `tcp://0.0.0.0:7000` or `wss://[::]:443`. All share the rooms.
    pub fn listen(mut self, address: impl Display) -> Self {
        self.addresses.push(address.to_string());
        self
    }

    /// Sets the certificate for `tls://` and `wss://`.
    #[cfg(feature = "tls")]
    pub fn identity(mut self, identity: crate::transport::Identity) -> Self {
        self.acceptor.identity = Some(identity);
        self
    }

    /// Lets pages from this origin, or with `*` from any, open a WebSocket. See [`Acceptor::origins`].
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.acceptor.origins.push(origin.into());
        self
    }

    /// Requires a PROXY protocol header on every connection, and believes it.
    /// Only the load balancer may then be able to reach the listeners.
    pub fn proxy_protocol(mut self, required: bool) -> Self {
        self.acceptor.proxy_protocol = required;
        self
    }

    /// Sets the number of shards, from 1 to 64.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Sets the limits.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Sets how long stateful rooms may go on after a signal: 20 s by default.
    pub fn drain_timeout(self, drain_timeout: Duration) -> Self {
        Self { drain_timeout, ..self }
    }

    /// Serves Prometheus metrics at `/metrics`, and at `/health` a check that fails while draining,
    /// over HTTP on an address such as `127.0.0.1:9100`. Anyone who can reach it can read them.
    #[cfg(feature = "metrics")]
    pub fn metrics(self, address: impl Display) -> Self {
        Self { metrics: Some(address.to_string()), ..self }
    }

    /// Makes this one node of several, as in `.cluster(framewire_nats::Nats::new(url))`.
    pub fn cluster(self, cluster: impl Cluster) -> Self {
        Self { cluster: Some(Box::new(cluster)), ..self }
    }

    /// Adds an address at which clients reach this node of a cluster directly, so that they resume
    /// here and not wherever a load balancer sends them. Give one for each scheme that it listens
    /// on. Port 0 stands for that listener's port.
    pub fn advertise(mut self, address: impl Display) -> Self {
        self.advertised.push(address.to_string());
        self
    }

    /// Serves until Ctrl-C, SIGTERM or a [`Handle::drain`], and until every session has been saved.
    pub async fn run(self) -> io::Result<()> {
        self.start().await?.until_signal()?.await
    }

    /// Binds the listeners and starts the shards, inside the current tokio runtime.
    pub async fn start(mut self) -> io::Result<Running> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = self.check(self.threads.unwrap_or(cores.min(MAX_SHARDS)))?;
        let (mut listeners, addresses) = bind::bind_all(&self.addresses, &self.acceptor).await?;
        #[cfg(feature = "metrics")]
        let exporter = match &self.metrics {
            Some(address) => Some(crate::metrics::Exporter::bind(address).await?),
            None => None,
        };
        let pollers = (0..threads).map(|_| Poller::new(std::mem::take(&mut listeners)));
        let (pollers, bells): (Vec<_>, Vec<_>) = pollers.collect::<io::Result<_>>()?;
        let (acceptor, drain_timeout) = (self.acceptor.clone(), self.drain_timeout);
        let cluster = self.cluster.take();
        let names = cluster.as_ref().map(|cluster| cluster.names());
        let node = self.into_node(bells, names, &addresses)?;
        if let Some((cluster, gateway)) = cluster.zip(Gateway::of(&node)) {
            cluster.join(gateway).await?;
        }
        for (index, poller) in pollers.into_iter().enumerate() {
            shard::spawn(node.clone(), index, poller)
                .inspect_err(|error| node.fail(error.to_string()))?;
        }
        let running = Running::new(Handle::new(node), addresses, &acceptor, drain_timeout);
        #[cfg(feature = "metrics")]
        let running = exporter.into_iter().fold(running, Running::exporting);
        Ok(running)
    }

    pub(crate) fn check(&self, threads: usize) -> io::Result<usize> {
        let threads = match threads {
            1..=MAX_SHARDS => Ok(threads),
            _ => Err(format!("a server has from 1 to {MAX_SHARDS} threads, not {threads}")),
        };
        let checked = self.routes.check(&self.wire).and(self.limits.check()).and(threads);
        checked.map_err(|mistake| io::Error::new(io::ErrorKind::InvalidInput, mistake))
    }

    /// With `names`, it is a node of a cluster.
    pub(crate) fn into_node(
        self,
        bells: Vec<Waker>,
        names: Option<Arc<dyn Names>>,
        listeners: &[Address],
    ) -> io::Result<Arc<Node>> {
        let advertised = Advertised::new(&self.advertised, listeners)?;
        let border = names.is_some().then(|| Border::new(advertised)).transpose()?;
        Ok(Arc::new(Node::new(self.routes, self.wire, self.limits, bells, border.zip(names))))
    }
}
