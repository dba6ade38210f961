//! The server and the client over real loopback sockets.

mod rig;

mod addresses;
mod bad_peers;
mod client;
mod closing;
#[cfg(unix)]
mod descriptors;
mod handle;
mod layouts;
mod limits;
#[cfg(feature = "metrics")]
mod metrics;
mod order;
mod proxy_protocol;
mod receivers;
mod resume;
#[cfg(feature = "tls")]
mod tls;
mod transports;
#[cfg(feature = "ws")]
mod websocket;
