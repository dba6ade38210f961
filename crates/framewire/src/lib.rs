//! A networking layer for game servers.
//!
//! An [`App`] is a set of plain functions. A [`Server`] runs it on any [`Wire`], be it the native
//! one or a [`layout`] that your clients already speak, over TCP, TLS and WebSocket.
//!
//! ```no_run
//! use framewire::{App, Server};
//!
//! #[tokio::main]
//! async fn main() -> std::io::Result<()> {
//!     let app = App::<()>::new()
//!         .on_connect(|cx, _| cx.join("lobby"))
//!         .on_raw(1, |cx, _, frame| cx.broadcast("lobby", &frame));
//!     Server::new(app).listen("tcp://127.0.0.1:7000").run().await
//! }
//! ```

pub mod client;
pub mod cluster;
pub mod stats;
pub mod testing;
pub mod transport;

mod app;
mod clock;
mod core;
mod mail;
#[cfg(feature = "metrics")]
mod metrics;
mod router;
mod server;
mod shard;

pub use app::{
    App, AsyncCx, Audience, Cx, Departure, Fault, Flow, Result, Room, RoomCx, RoomRoutes, Timer,
};
pub use client::Client;
pub use framewire_proto as proto;
pub use framewire_proto::native::Hello;
pub use framewire_proto::{
    CloseKind, CloseReason, Direction, Extras, Frame, Id, Latest, Limits, Message, Outgoing,
    Request, SendError, Transform, Wire, WithExtras, body, include_schema, layout,
};
pub use mail::{RoomId, SessionId};
pub use server::{Delivery, Handle, Running, Server, SessionInfo, TrySendError};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/layouts.md")]
struct LayoutsPage;

#[cfg(all(doctest, feature = "metrics", feature = "tls"))]
#[doc = include_str!("../../../docs/deploying.md")]
struct DeployingPage;
