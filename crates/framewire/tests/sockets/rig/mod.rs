//! A small game on a real server, and ways to reach it.

#[cfg(feature = "tls")]
pub mod certificate;
pub mod game;
pub mod link;
pub mod log;
pub mod raw;

pub use game::*;
pub use raw::{Raw, frame};

use framewire::client::{self, Packet};
use framewire::transport::{Address, Trust};
use framewire::{
    App, Client, CloseKind, CloseReason, Frame, Handle, Limits, Running, Server, Wire,
};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Mutex, Semaphore, mpsc};

pub const THREADS: [usize; 2] = [1, 3];
/// The layout that [`Raw`] speaks.
pub const LAYOUT: &str = "id32-len32";
pub const WIRES: [&str; 2] = [LAYOUT, "native"];
pub const KIB: usize = 1024;
pub const MIB: usize = 1024 * KIB;
/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);
/// For a time-out that the test means to pass.
pub const BRIEF: Duration = Duration::from_millis(200);

/// Each pair of a thread count and a wire.
pub fn setups() -> impl Iterator<Item = Setup> {
    THREADS.into_iter().flat_map(|threads| WIRES.map(|wire| Setup::new(threads, wire)))
}

/// The layout on each thread count.
pub fn layout_setups() -> impl Iterator<Item = Setup> {
    THREADS.into_iter().map(|threads| Setup::new(threads, LAYOUT))
}

pub fn schemes() -> Vec<&'static str> {
    let (tls, ws) = (cfg!(feature = "tls"), cfg!(feature = "ws"));
    let all = [("tcp", true), ("tls", tls), ("ws", ws), ("wss", tls && ws)];
    all.into_iter().filter_map(|(scheme, is_built)| is_built.then_some(scheme)).collect()
}

/// The defaults, but for time-outs that a busy machine could pass.
pub fn patient_limits() -> Limits {
    let (handshake_timeout, close_timeout, silence) = (PATIENCE, PATIENCE, PATIENCE);
    Limits { handshake_timeout, close_timeout, silence, ..Limits::default() }
}

#[track_caller]
pub fn soon<T>(work: impl Future<Output = T>) -> impl Future<Output = T> {
    let caller = std::panic::Location::caller();
    async move {
        let result = tokio::time::timeout(PATIENCE, work).await;
        result.unwrap_or_else(|_| panic!("waited too long at {caller}"))
    }
}

/// For a state that no event announces.
#[track_caller]
pub fn until(mut holds: impl AsyncFnMut() -> bool) -> impl Future<Output = ()> {
    soon(async move {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    })
}

#[track_caller]
pub fn assert_reason(reason: &CloseReason, kind: CloseKind, words: &str) {
    assert!(reason.kind == kind && reason.detail.contains(words), "{reason}");
}

/// Bytes that do not compress.
pub fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

pub struct Setup {
    pub threads: usize,
    pub wire: Wire,
    pub limits: Limits,
    pub listen: Vec<String>,
    pub app: App,
}

impl Setup {
    /// `wire` is a name, or the text of a layout file.
    pub fn new(threads: usize, wire: &str) -> Self {
        println!("on {threads} threads and {wire}");
        let wire = match wire.contains('=') {
            true => framewire::layout::Layout::parse(wire).unwrap().into(),
            false => Wire::load(wire).unwrap(),
        };
        let listen = vec!["tcp://127.0.0.1:0".into()];
        Self { threads, wire, limits: patient_limits(), listen, app: game() }
    }

    pub fn limits(mut self, change: impl FnOnce(&mut Limits)) -> Self {
        change(&mut self.limits);
        self
    }

    pub fn on(self, schemes: &[&str]) -> Self {
        let listen = schemes.iter().map(|scheme| format!("{scheme}://127.0.0.1:0")).collect();
        Self { listen, ..self }
    }

    pub async fn start(self) -> Rig {
        self.start_with(|server| server).await
    }

    pub async fn start_with(self, adjust: impl FnOnce(Server) -> Server) -> Rig {
        log::capture();
        rlimit::increase_nofile_limit(8192).unwrap();
        let (ended, ends) = mpsc::unbounded_channel();
        let turnstile = Arc::new(Semaphore::new(0));
        let app = self.app.provide(turnstile.clone()).on_disconnect(async move |_, (), reason| {
            // The test may be over.
            let _ = ended.send(reason);
            Ok(())
        });
        let server =
            Server::new(app).wire(self.wire.clone()).threads(self.threads).limits(self.limits);
        let server = self.listen.iter().fold(server, Server::listen);
        #[cfg(not(feature = "tls"))]
        let trust = Trust::default();
        #[cfg(feature = "tls")]
        let (server, trust) = certificate::equip(server);
        let running = adjust(server).start().await.unwrap();
        Rig {
            handle: running.handle(),
            running,
            wire: self.wire,
            trust,
            turnstile,
            ends: ends.into(),
        }
    }
}

pub struct Rig {
    pub running: Running,
    pub handle: Handle,
    pub wire: Wire,
    pub trust: Trust,
    /// Each permit lets one [`Wait`] handler finish.
    pub turnstile: Arc<Semaphore>,
    ends: Mutex<mpsc::UnboundedReceiver<CloseReason>>,
}

impl Rig {
    pub fn address(&self) -> &Address {
        &self.running.addresses()[0]
    }

    pub fn builder(&self) -> client::Builder {
        Client::builder().wire(self.wire.clone()).trust(self.trust.clone()).limits(patient_limits())
    }

    /// A client whose session has begun at the server too.
    pub async fn client(&self) -> Client {
        let client = soon(self.builder().connect(self.address())).await.unwrap();
        client.call(ECHO, b"hello").await;
        client
    }

    pub async fn member(&self, rooms: &[u8]) -> Client {
        let client = self.client().await;
        for room in rooms {
            client.call(JOIN, &[*room]).await;
        }
        client
    }

    pub async fn raw(&self) -> Raw {
        Raw::connect(self.address()).await
    }

    /// The reason of the next disconnect event.
    #[track_caller]
    pub fn next_end(&self) -> impl Future<Output = CloseReason> {
        soon(async { self.ends.lock().await.recv().await.unwrap() })
    }

    /// Stops the server, and returns the disconnect events that have not been taken.
    pub async fn stop(self) -> Vec<CloseKind> {
        soon(self.handle.drain(Duration::ZERO)).await;
        let mut ends = self.ends.into_inner();
        std::iter::from_fn(|| ends.try_recv().ok()).map(|reason| reason.kind).collect()
    }

    #[track_caller]
    pub fn until_connections(&self, count: usize) -> impl Future<Output = ()> {
        until(async move || self.handle.stats().await.connections == count)
    }
}

/// Shorthands on a client, which fail the test where the client would return an error.
pub trait Play {
    async fn put(&self, id: i32, body: &[u8]);
    async fn take(&self) -> Packet;
    /// Sends a message that the game echoes, and expects the echo next.
    async fn call(&self, id: i32, body: &[u8]);
    /// Expects the end next.
    async fn end(&self) -> CloseReason;
}

impl Play for Client {
    async fn put(&self, id: i32, body: &[u8]) {
        soon(self.ready()).await;
        self.send(&Frame::new(id, body)).unwrap();
    }

    async fn take(&self) -> Packet {
        soon(self.next_packet()).await.unwrap()
    }

    async fn call(&self, id: i32, body: &[u8]) {
        self.put(id, body).await;
        let echo = self.take().await;
        assert!(echo.id == id.into() && echo.body == body, "{} came, and no echo", echo.id);
    }

    async fn end(&self) -> CloseReason {
        match soon(self.next_packet()).await {
            Err(client::Error::Closed(reason)) => reason,
            other => panic!("expected the end, found {other:?}"),
        }
    }
}
