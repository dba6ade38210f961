//! One client of the load: a socket, its transport and its endpoint.

use anyhow::{Context, Result, bail};
use framewire::proto::native::Handshake;
use framewire::proto::{Codec, Endpoint, Frame, Kind, Link, Time};
use framewire::transport::Transport;
use mio::net::TcpStream;
use std::io::{self, ErrorKind};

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
    /// Hands over every message that has arrived. `hung_up` says that an end of file follows them.
    #[inline]
    pub fn read(
        &mut self,
        codec: &mut Codec,
        buffer: &mut [u8],
        hung_up: bool,
        clock: impl Fn() -> Time,
        mut deliver: impl FnMut(Frame<'_>, Time) -> Result<()>,
    ) -> Result<()> {
        if !self.connection.is_established {
            self.connection.establish().context("cannot connect")?;
        }
        let Connection { socket, transport, .. } = &mut self.connection;
        let short_read_drains = cfg!(target_os = "linux") && transport.is_plain() && !hung_up;
        while let Some(len) = unless_blocked(transport.read(socket, buffer))? {
            if len == 0 {
                bail!("the server closed the connection");
            }
            let now = clock();
            if let Some(Handshake::Retry(_)) = self.endpoint.receive(codec, now, &buffer[..len]) {
                bail!("the server put off a resume");
            }
            while let Some(incoming) = self.endpoint.next(codec, now)? {
                if incoming.kind != Kind::Heartbeat {
                    deliver(incoming.frame, now)?;
                }
            }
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
        while self.endpoint.wants_transmit(codec, now) {
            let written = self.endpoint.transmit(codec, now, |out| transport.write(socket, out));
            if unless_blocked(written)?.is_none() {
                break;
            }
        }
        unless_blocked(transport.flush(socket))?;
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

#[inline]
fn unless_blocked<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        result => result.map(Some),
    }
}
