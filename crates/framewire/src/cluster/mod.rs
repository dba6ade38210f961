//! What a way of joining nodes, such as `framewire-nats`, implements. Applications need none of it.
//!
//! A [`Cluster`] supplies three things: an ordered stream of bytes between each pair of nodes,
//! news of which nodes are alive, and [`Names`]. The node's [`Gateway`] does the rest.

mod addresses;
mod border;
mod gateway;
mod joins;
mod peers;
mod protocol;
mod recipients;

pub use crate::mail::{Name, Names, Place};
pub use gateway::Gateway;
pub use protocol::Malformed;

pub(crate) use addresses::Advertised;
pub(crate) use border::{Border, Errand};
pub(crate) use recipients::Recipients;

use futures_util::future::BoxFuture;
use std::io;
use std::sync::Arc;

/// Joins a server to others. See [`Server::cluster`](crate::Server::cluster).
pub trait Cluster: Send + Sync + 'static {
    /// The names that all nodes share. They are not used until [`join`](Self::join) has returned.
    fn names(&self) -> Arc<dyn Names>;

    /// Starts to drive `gateway`, and returns once that is [open](Gateway::open).
    fn join(self: Box<Self>, gateway: Gateway) -> BoxFuture<'static, io::Result<()>>;
}
