//! One client of the load: a socket, its transport and its endpoint.

use super::swarm::Ready;
use anyhow::{Context, Result, bail};
use framewire::proto::native::Handshake;
use framewire::proto::{Codec, Endpoint, Frame, Kind, Link, Time};
use framewire::transport::Transport;
use mio::net::TcpStream;
use std::io::{self, ErrorKind};

/// Room for the ack and the pong that a native server puts before its messages.
const MAX_LEAD: usize = 32;

/// Takes what a player receives, with its time of arrival.
pub trait Sink {
    fn deliver(&mut self, frame: Frame<'_>, now: Time) -> Result<()>;

    /// The frame that should come next, as it travels. Empty if that is not known.
    fn expected(&self) -> &[u8] {
        &[]
    }

    /// Takes the whole frames at the start of `bytes` that it knows by sight. Returns their length.
    fn recognise(&mut self, _bytes: &[u8], _now: Time) -> Result<usize> {
        Ok(0)
    }
}

impl<F: FnMut(Frame<'_>) -> Result<()>> Sink for F {
    fn deliver(&mut self, frame: Frame<'_>, _: Time) -> Result<()> {
        self(frame)
    }
}

pub struct Player {
    pub endpoint: Endpoint,
    pub connection: Connection,
}

pub struct Connection {
    socket: TcpStream,
    transport: Transport,
    is_established: bool,
}

impl Connection {
    pub fn new(socket: TcpStream, transport: Transport) -> Self {
        Self { socket, transport, is_established: false }
    }

    /// Call once the socket has had an event.
    fn establish(&mut self) -> io::Result<()> {
        if let Some(error) = self.socket.take_error()? {
            return Err(error);
        }
        self.is_established = true;
        // A reset leaves no port in TIME_WAIT, of which a few runs would use up the supply.
        socket2::SockRef::from(&self.socket).set_linger(Some(std::time::Duration::ZERO))?;
        self.socket.set_nodelay(true)
    }
}

impl Player {
    /// Hands over every message that has arrived.
    #[inline]
    pub fn read(
        &mut self,
        codec: &mut Codec,
        buffer: &mut [u8],
        Ready { is_readable, hung_up, .. }: Ready,
        clock: impl Fn() -> Time,
        mut sink: impl Sink,
    ) -> Result<()> {
        if !self.connection.is_established {
            self.connection.establish().context("cannot connect")?;
        }
        // On Windows a read that blocks brings another event for writing, which would spin.
        if !is_readable && !hung_up {
            return Ok(());
        }
        let Connection { socket, transport, .. } = &mut self.connection;
        let short_read_drains = cfg!(target_os = "linux") && transport.is_plain() && !hung_up;
        while let Some(len) = unless_blocked(transport.read(socket, buffer))? {
            if len == 0 {
                bail!("the server closed the connection");
            }
            absorb(&mut self.endpoint, codec, clock(), &buffer[..len], &mut sink)?;
            if short_read_drains && len < buffer.len() {
                break;
            }
        }
        Ok(())
    }

    /// Writes as much as the socket takes.
    #[inline]
    pub fn flush(&mut self, codec: &mut Codec, now: Time) -> Result<()> {
        let Connection { socket, transport, is_established: true } = &mut self.connection else {
            return Ok(());
        };
        let only_acks = self.endpoint.backlog() == 0 && self.endpoint.wants_transmit(codec, now);
        while self.endpoint.wants_transmit(codec, now) {
            let written = self.endpoint.transmit(codec, now, |out| transport.write(socket, out));
            if unless_blocked(written)?.is_none() {
                break;
            }
        }
        unless_blocked(transport.flush(socket))?;
        if only_acks {
            keep_listening(socket)?;
        }
        Ok(())
    }

    /// Sends the pings, acks and paced frames that are due.
    pub fn keep_alive(&mut self, codec: &mut Codec, now: Time) -> Result<()> {
        if self.endpoint.deadline(codec) > now {
            return Ok(());
        }
        self.endpoint.handle_timeout(codec, now);
        if self.endpoint.link() != Link::Attached {
            bail!("the server fell silent; is it on this wire and transport?");
        }
        self.flush(codec, now)
    }
}

/// Lets `sink` recognise what it can of `bytes`, and decodes the rest.
#[inline]
fn absorb(
    endpoint: &mut Endpoint,
    codec: &mut Codec,
    now: Time,
    mut bytes: &[u8],
    sink: &mut impl Sink,
) -> Result<()> {
    if endpoint.unhandled() > 0 {
        let lacking = sink.expected().len().saturating_sub(endpoint.unhandled()).min(bytes.len());
        decode(endpoint, codec, now, &bytes[..lacking], sink)?;
        bytes = &bytes[lacking..];
    }
    let mut leads = 0..bytes.len().min(MAX_LEAD);
    if let Some(lead @ 1..) = leads.find(|lead| bytes[*lead..].starts_with(sink.expected())) {
        decode(endpoint, codec, now, &bytes[..lead], sink)?;
        bytes = &bytes[lead..];
    }
    if endpoint.unhandled() == 0 {
        let known = sink.recognise(bytes, now)?;
        endpoint.skip(now, known);
        bytes = &bytes[known..];
    }
    decode(endpoint, codec, now, bytes, sink)
}

fn decode(
    endpoint: &mut Endpoint,
    codec: &mut Codec,
    now: Time,
    bytes: &[u8],
    sink: &mut impl Sink,
) -> Result<()> {
    if let Some(Handshake::Retry(_)) = endpoint.receive(codec, now, bytes) {
        bail!("the server put off a resume");
    }
    while let Some(incoming) = endpoint.next(codec, now)? {
        if incoming.kind != Kind::Heartbeat {
            sink.deliver(incoming.frame, now)?;
        }
    }
    Ok(())
}

#[inline]
fn unless_blocked<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        result => result.map(Some),
    }
}

/// Linux takes a socket that writes for an interactive one, and delays its ACKs until the next
/// segment comes. On loopback that moves this end's TCP work onto the server's core.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
fn keep_listening(socket: &TcpStream) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(socket).set_tcp_quickack(true)?;
    Ok(())
}
