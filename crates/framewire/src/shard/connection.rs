//! One socket with its transport.

use super::census::Permit;
use super::socket::{Medium, Socket};
use crate::transport::{Scheme, Transport};
use framewire_proto::{Codec, Endpoint, Time};
use std::io::{self, ErrorKind};

pub(crate) struct Connection {
    pub socket: Socket,
    pub transport: Transport,
    /// That of the listener that it came by.
    pub(super) scheme: Scheme,
    pub(super) permit: Permit,
    /// Whether any of the wire's bytes have come.
    pub(super) was_heard: bool,
    /// It is past a limit, and is kept only to be told so, or to resume a session.
    pub(super) is_surplus: bool,
    /// Whether dispatch has asked for more input.
    pub(super) is_starved: bool,
    is_done_writing: bool,
}

impl Connection {
    pub(super) fn new(
        medium: Medium,
        transport: Transport,
        scheme: Scheme,
        permit: Permit,
    ) -> Self {
        let socket = Socket::new(medium);
        Self {
            socket,
            transport,
            scheme,
            permit,
            was_heard: false,
            is_surplus: false,
            is_starved: true,
            is_done_writing: false,
        }
    }

    #[inline]
    pub(super) fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.transport.read(&mut self.socket, buffer)
    }

    /// Writes as much as the socket takes, and half-closes after the last byte.
    #[inline]
    pub(super) fn write(&mut self, endpoint: &mut Endpoint, codec: &mut Codec, now: Time) {
        if !self.is_done_writing {
            // After an error, the peer's last messages may still be waiting: reading finds the end.
            self.is_done_writing = self
                .try_write(endpoint, codec, now)
                .unwrap_or_else(|error| error.kind() != ErrorKind::WouldBlock);
        }
        if self.is_done_writing && endpoint.saw_eof() {
            endpoint.abort();
        }
    }

    /// Writes the transport's own bytes, such as those of a handshake.
    #[inline]
    pub(super) fn flush_transport(&mut self) {
        // What would block goes out on the next event, and an error shows when reading.
        let _ = self.transport.flush(&mut self.socket);
    }

    #[inline]
    fn try_write(
        &mut self,
        endpoint: &mut Endpoint,
        codec: &mut Codec,
        now: Time,
    ) -> io::Result<bool> {
        let Self { socket, transport, .. } = self;
        while endpoint.wants_transmit(codec, now) {
            endpoint.transmit(codec, now, |slices| match transport.write(socket, slices)? {
                0 => Err(ErrorKind::WriteZero.into()),
                written => Ok(written),
            })?;
        }
        if !endpoint.is_done_sending(codec) {
            return transport.flush(socket).map(|()| false);
        }
        transport.finish(socket)?;
        socket.half_close().map(|()| true)
    }
}
