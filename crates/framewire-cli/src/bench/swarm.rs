//! All the clients of the load, on one thread.

use super::player::{Connection, Player, Sink};
use anyhow::{Context, Result};
use framewire::proto::native::Hello;
use framewire::proto::{CloseKind, Codec, Direction, Endpoint, Frame, Kind, Time};
use framewire::transport::{Address, Transport, Trust};
use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};
use std::collections::VecDeque;
use std::io::ErrorKind;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::{Duration, Instant};

/// Small enough to stay in the cache between the read and the checks.
const READ_BUFFER: usize = 64 * 1024;
/// Timers are visited a slice of the players at a time, so that their sends come in no burst.
const SWEEP_EVERY: Duration = Duration::from_millis(5);
const SWEEP_SLICES: usize = 50;

/// A player whose socket has news.
#[derive(Clone, Copy)]
pub struct Ready {
    pub player: usize,
    pub is_readable: bool,
    pub hung_up: bool,
}

pub struct Swarm {
    address: Address,
    server: SocketAddr,
    trust: Trust,
    codec: Codec,
    players: Vec<Player>,
    poll: Poll,
    events: Events,
    ready: VecDeque<Ready>,
    buffer: Vec<u8>,
    origin: Instant,
    now: Time,
    next_sweep: Time,
    swept: usize,
}

impl Swarm {
    pub fn new(address: Address, trust: Trust, codec: Codec) -> Result<Self> {
        let candidates = (address.host(), address.port()).to_socket_addrs();
        let candidates = candidates.with_context(|| format!("cannot resolve {address}"))?;
        // Servers listen on IPv4 by default, while `localhost` may list IPv6 first.
        let server = candidates.min_by_key(SocketAddr::is_ipv6).context("no address was found")?;
        Ok(Self {
            address,
            server,
            trust,
            codec,
            players: Vec::new(),
            poll: Poll::new()?,
            events: Events::with_capacity(1024),
            ready: VecDeque::new(),
            buffer: vec![0; READ_BUFFER],
            origin: Instant::now(),
            now: Time::ZERO,
            next_sweep: Time::ZERO,
            swept: 0,
        })
    }

    /// Reads the clock.
    #[inline]
    pub fn now(&mut self) -> Time {
        self.now = Time::ZERO + self.origin.elapsed();
        self.now
    }

    pub fn codec(&mut self) -> &mut Codec {
        &mut self.codec
    }

    /// For encoding what the server is expected to send.
    pub fn server_codec(&self) -> Codec {
        Codec::new(self.codec.wire().clone(), Direction::ToClient, self.codec.limits().clone())
    }

    /// Starts a session for the next player, or a new one for a player that has left.
    pub fn connect(&mut self, player: usize) -> Result<()> {
        let connection = self.dial(player)?;
        let endpoint = Endpoint::client(&mut self.codec, Hello::default(), self.now);
        match self.players.get_mut(player) {
            Some(old) => *old = Player { endpoint, connection },
            None => self.players.push(Player { endpoint, connection }),
        }
        Ok(())
    }

    /// Drops a native player's connection, and starts to resume on another.
    pub fn cut_and_resume(&mut self, player: usize) -> Result<()> {
        self.players[player].connection = self.dial(player)?;
        let endpoint = &mut self.players[player].endpoint;
        endpoint.cut(self.now, CloseKind::ConnectionLost.because("cut on purpose"));
        endpoint.reconnect(&mut self.codec, self.now);
        Ok(())
    }

    fn dial(&mut self, player: usize) -> Result<Connection> {
        self.ready.retain(|ready| ready.player != player);
        let mut socket = TcpStream::connect(self.server)
            .with_context(|| format!("cannot open connection {player} to {}", self.address))?;
        let interest = Interest::READABLE | Interest::WRITABLE;
        self.poll.registry().register(&mut socket, Token(player), interest)?;
        Ok(Connection::new(socket, Transport::client(&self.address, &self.trust)?))
    }

    /// Tells a native server that the session is over, so that it keeps nothing for a resume.
    pub fn leave(&mut self, player: usize) -> Result<()> {
        let reason = CloseKind::Closed.because("");
        self.players[player].endpoint.close(&mut self.codec, self.now, reason);
        self.flush(player)
    }

    /// Has every player leave. The run is over, so failures no longer matter.
    pub fn disband(mut self) {
        for player in 0..self.players.len() {
            let _ = self.leave(player);
        }
    }

    #[inline]
    pub fn send(&mut self, player: usize, frame: &Frame<'_>) -> Result<()> {
        let sent = self.players[player].endpoint.send(&mut self.codec, Kind::Message, frame);
        sent.map(drop).context("this wire cannot carry the load's messages")
    }

    /// Queues frames that have been encoded.
    #[inline]
    pub fn push(&mut self, player: usize, frames: &[u8]) {
        if !frames.is_empty() {
            self.players[player].endpoint.push(&mut self.codec, frames);
        }
    }

    #[inline]
    pub fn flush(&mut self, player: usize) -> Result<()> {
        let flushed = self.players[player].flush(&mut self.codec, self.now);
        flushed.with_context(|| self.name(player))
    }

    /// Hands over a player's messages, with their time of arrival. Follow it with a flush.
    #[inline]
    pub fn read(&mut self, ready: Ready, sink: impl Sink) -> Result<()> {
        let player = ready.player;
        let clock = || Time::ZERO + self.origin.elapsed();
        self.players[player]
            .read(&mut self.codec, &mut self.buffer, ready, clock, sink)
            .with_context(|| self.name(player))
    }

    /// The next player to read from. It may give up before `until`.
    #[inline]
    pub fn wait(&mut self, until: Time) -> Result<Option<Ready>> {
        if self.now >= self.next_sweep {
            self.sweep()?;
        }
        if self.ready.is_empty() {
            match self.poll.poll(&mut self.events, Some(until.min(self.next_sweep) - self.now)) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                result => result?,
            }
            self.ready.extend(self.events.iter().map(|event| Ready {
                player: event.token().0,
                is_readable: event.is_readable(),
                hung_up: event.is_read_closed() || event.is_error(),
            }));
        }
        Ok(self.ready.pop_front())
    }

    fn sweep(&mut self) -> Result<()> {
        self.next_sweep = self.now + SWEEP_EVERY;
        for _ in 0..self.players.len().div_ceil(SWEEP_SLICES) {
            self.swept = (self.swept + 1) % self.players.len();
            let kept = self.players[self.swept].keep_alive(&mut self.codec, self.now);
            kept.with_context(|| self.name(self.swept))?;
        }
        Ok(())
    }

    #[cold]
    fn name(&self, player: usize) -> String {
        format!("connection {player} to {}", self.address)
    }
}
