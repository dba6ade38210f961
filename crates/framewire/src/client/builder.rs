//! A client's settings.

use super::driver::{Driver, Shared};
use super::session::Session;
use super::{Client, Event};
use crate::clock::Clock;
use crate::transport::{Address, Trust};
use framewire_proto::native::Hello;
use framewire_proto::{CloseReason, Limits, Wire};
use std::fmt::Display;
use std::time::Duration;

/// A client's settings. By default it speaks the native wire and trusts the system's certificates.
#[derive(Clone, Debug)]
pub struct Builder {
    wire: Wire,
    limits: Limits,
    trust: Trust,
    hello: Hello,
    request_timeout: Duration,
}

impl Default for Builder {
    fn default() -> Self {
        let (wire, limits, trust, hello) = Default::default();
        Self { wire, limits, trust, hello, request_timeout: super::REQUEST_TIMEOUT }
    }
}

impl Builder {
    /// Sets the wire.
    pub fn wire(self, wire: impl Into<Wire>) -> Self {
        Self { wire: wire.into(), ..self }
    }

    /// Sets the limits. `handshake_timeout` is the time to connect.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Sets the certificates to accept.
    pub fn trust(self, trust: Trust) -> Self {
        Self { trust, ..self }
    }

    /// Sets the version and credential that the native wire presents.
    pub fn hello(self, hello: Hello) -> Self {
        Self { hello, ..self }
    }

    /// Sets how long [`Client::request`] waits: 30 s by default.
    pub fn request_timeout(self, request_timeout: Duration) -> Self {
        Self { request_timeout, ..self }
    }

    /// Connects, on the current tokio runtime.
    pub async fn connect(self, address: impl Display) -> Result<Client, CloseReason> {
        let (client, task) = self.prepare(address.to_string());
        tokio::spawn(task);
        match client.next_event().await {
            Event::Closed(reason) => Err(reason),
            _ => Ok(client),
        }
    }

    /// Starts to connect on a thread of its own, for a game loop with no runtime.
    /// [`Client::poll`] gives the result, and messages can be sent before it.
    pub fn start(self, address: impl Display) -> Client {
        let (client, task) = self.prepare(address.to_string());
        let thread = std::thread::Builder::new().name("framewire-client".into());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        // On failure the task is dropped, which closes the session.
        if let Err(error) = runtime.and_then(|runtime| thread.spawn(move || runtime.block_on(task)))
        {
            tracing::error!(%error, "cannot start the client's thread");
        }
        client
    }

    fn prepare(self, address: String) -> (Client, impl Future<Output = ()>) {
        let Self { wire, limits, trust, hello, request_timeout } = self;
        let address = limits
            .check()
            .and_then(|()| address.parse::<Address>().map_err(|error| error.to_string()));
        let clock = Clock::start();
        let shared =
            Shared::new(Session::new(wire, limits, hello, fastrand::u64(..), clock.now()), clock);
        let driver = Driver(shared.clone());
        let task = async move {
            match address {
                Ok(address) => driver.run(address, trust).await,
                Err(error) => driver.0.fail(error),
            }
        };
        (Client::new(shared, request_timeout), task)
    }
}
