//! A server that has started.

use super::Handle;
use crate::transport::{Acceptor, Address};
use std::io;
use std::time::Duration;
use tokio::task::JoinSet;

/// A server that has started. Dropping this shuts it down, without waiting for that to finish.
pub struct Running {
    handle: Handle,
    addresses: Vec<Address>,
    drain_timeout: Duration,
    _upkeep: JoinSet<()>,
    #[cfg(feature = "metrics")]
    metrics: Option<(std::net::SocketAddr, JoinSet<()>)>,
}

impl Running {
    #[cfg_attr(not(feature = "tls"), allow(unused_variables, unused_mut))]
    pub(super) fn new(
        handle: Handle,
        addresses: Vec<Address>,
        acceptor: &Acceptor,
        drain_timeout: Duration,
    ) -> Self {
        let mut upkeep = JoinSet::new();
        #[cfg(feature = "tls")]
        if let Some(identity) = acceptor.identity.clone() {
            upkeep.spawn(identity.keep_fresh());
        }
        Self {
            handle,
            addresses,
            drain_timeout,
            _upkeep: upkeep,
            #[cfg(feature = "metrics")]
            metrics: None,
        }
    }

    #[cfg(feature = "metrics")]
    pub(super) fn exporting(mut self, exporter: crate::metrics::Exporter) -> Self {
        let (address, task) = self.metrics.insert((exporter.address, JoinSet::new()));
        tracing::info!(%address, "serving /metrics and /health");
        task.spawn(exporter.serve(self.handle.clone()));
        self
    }

    /// Where [`Server::metrics`](crate::Server::metrics) listens, with the real port.
    #[cfg(feature = "metrics")]
    pub fn metrics_address(&self) -> Option<std::net::SocketAddr> {
        self.metrics.as_ref().map(|(address, _)| *address)
    }

    /// Where it listens, in the order given, with the real port where 0 was asked for.
    pub fn addresses(&self) -> &[Address] {
        &self.addresses
    }

    /// A way to act on it from any thread.
    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// Waits until a [`Handle::drain`] has finished.
    pub async fn wait(self) -> io::Result<()> {
        self.handle.stopped().await;
        self.handle.node.failure.get().map_or(Ok(()), |cause| Err(io::Error::other(cause.clone())))
    }

    /// Like [`wait`](Self::wait), and drains on Ctrl-C or SIGTERM; a second signal stops waiting
    /// for stateful rooms. Signals are caught from this call on, even before the future is awaited.
    pub fn until_signal(self) -> io::Result<impl Future<Output = io::Result<()>>> {
        let mut signals = super::signals::listen()?;
        Ok(async move {
            let mut patience = self.drain_timeout;
            loop {
                let signal = tokio::select! {
                    () = self.handle.stopped() => return self.wait().await,
                    signal = std::future::poll_fn(&mut signals) => signal,
                };
                tracing::info!("draining");
                let wait = std::mem::take(&mut patience);
                self.handle.node.drain(if signal.is_urgent { Duration::ZERO } else { wait });
            }
        })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.handle.node.drain(Duration::ZERO);
    }
}

impl std::fmt::Debug for Running {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Running").field("addresses", &self.addresses).finish_non_exhaustive()
    }
}
