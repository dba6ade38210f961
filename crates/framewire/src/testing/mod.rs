//! Drives an application with fake players, on a virtual clock and with no port.
//!
//! The shards, the wire and the client are the real ones; only sockets and time are not.
//!
//! ```
//! use framewire::testing::Simulation;
//! use framewire::{App, Frame, Server};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let app = App::<()>::new()
//!     .on_connect(|cx, _| cx.join("lobby"))
//!     .on_raw(1, |cx, _, frame| cx.broadcast("lobby", &frame));
//! let simulation = Simulation::new(Server::new(app))?;
//! let (ada, kit) = (simulation.connect(), simulation.connect());
//! ada.send(&Frame::new(1, "hello"))?;
//! assert_eq!(kit.next_packet().await?.body, b"hello");
//! # Ok(())
//! # }
//! ```

mod pipe;
mod player;
mod world;

pub use pipe::Break;
pub use player::Player;

pub(crate) use pipe::PipeEnd;

use crate::client::Session;
use crate::cluster::{Gateway, Names};
use crate::mail::{LocalNames, lock};
use crate::{Handle, Server};
use framewire_proto::Time;
use framewire_proto::native::Hello;
use std::cell::RefCell;
use std::io;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;
use world::{Bell, FakeClient, World};

/// How far the virtual clock may run while one thing is awaited: past every default deadline.
const PATIENCE: Duration = Duration::from_secs(600);
const REAL_PATIENCE: Duration = Duration::from_secs(30);

/// A server and its players in memory. Nothing happens but inside its methods and theirs.
#[derive(Clone)]
pub struct Simulation(Rc<RefCell<World>>);

impl Simulation {
    /// Starts `server` with its wire, limits and number of shards (one by default), and no listener.
    pub fn new(server: Server) -> io::Result<Self> {
        Self::start(server, None)
    }

    /// Starts `servers` as nodes that share their names. The caller drives each one's gateway.
    pub fn nodes(servers: impl IntoIterator<Item = Server>) -> io::Result<Vec<(Self, Gateway)>> {
        let names: Arc<dyn Names> = Arc::new(LocalNames::default());
        let nodes = servers.into_iter().map(|server| {
            let simulation = Self::start(server, Some(names.clone()))?;
            let gateway = Gateway::of(&simulation.0.borrow().node);
            Ok((simulation, gateway.expect("a node with shared names has a gateway")))
        });
        nodes.collect()
    }

    fn start(mut server: Server, names: Option<Arc<dyn Names>>) -> io::Result<Self> {
        server.advertised.clear();
        let shards = server.check(server.threads.unwrap_or(1))?;
        let bell = Arc::new(Bell::default());
        let node = server.into_node(vec![Waker::from(bell.clone()); shards], names, &[])?;
        Ok(Self(Rc::new(RefCell::new(World::new(node, bell)))))
    }

    /// Connects a player. Players are dealt to the shards in turn.
    pub fn connect(&self) -> Player {
        let player = self.player(Hello::default());
        self.advance(Duration::ZERO);
        player
    }

    /// A player that will connect, with this hello, when the simulation next runs.
    pub fn player(&self, hello: Hello) -> Player {
        let mut world = self.0.borrow_mut();
        let (index, node) = (world.clients.len(), &world.node);
        let session =
            Session::new(node.wire.clone(), node.limits.clone(), hello, index as u64, world.now);
        world.clients.push(FakeClient::new(session));
        Player::new(self.clone(), index)
    }

    /// The server. Await its methods through [`until`](Self::until).
    pub fn handle(&self) -> Handle {
        Handle::new(self.0.borrow().node.clone())
    }

    /// How far the clock has moved.
    pub fn elapsed(&self) -> Duration {
        self.0.borrow().now - Time::ZERO
    }

    /// Moves the clock, doing everything that falls due on the way.
    pub fn advance(&self, span: Duration) {
        let mut world = self.0.borrow_mut();
        let end = world.now + span;
        world.advance_to(end);
    }

    /// Runs the simulation until `future` is ready. While a handler waits for something real,
    /// such as a database, the clock stands still; otherwise it jumps to the next deadline.
    ///
    /// # Panics
    /// If that has not happened within ten virtual minutes, or 30 real seconds.
    pub async fn until<T>(&self, future: impl Future<Output = T>) -> T {
        let (mut future, limit) = (pin!(future), self.0.borrow().now + PATIENCE);
        let mut real_limit = None;
        std::future::poll_fn(|cx| {
            loop {
                *lock(&self.0.borrow().bell.0) = Some(cx.waker().clone());
                self.0.borrow_mut().settle();
                if let Poll::Ready(output) = future.as_mut().poll(cx) {
                    return Poll::Ready(output);
                }
                let mut world = self.0.borrow_mut();
                if world.deadline() > world.now && world.waits_for_reality() {
                    let timeout = real_limit
                        .get_or_insert_with(|| Box::pin(tokio::time::sleep(REAL_PATIENCE)));
                    assert!(
                        timeout.as_mut().poll(cx).is_pending(),
                        "a handler has waited for {REAL_PATIENCE:?} of real time"
                    );
                    return Poll::Pending;
                }
                world.now = world.deadline().max(world.now);
                assert!(
                    world.now <= limit,
                    "what was awaited did not happen within {PATIENCE:?} of virtual time"
                );
            }
        })
        .await
    }
}
