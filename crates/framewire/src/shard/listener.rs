//! Listening sockets.

use super::{Connection, Medium};
use crate::mail::{Node, Parcel};
use crate::transport::{Acceptor, Address, Scheme, Transport, keepalive};
use framewire_proto::Time;
use mio::net::TcpListener;
use socket2::{Domain, SockRef, Socket, Type};
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;

/// Connections accepted in one turn, so that a stampede does not starve those already here.
const ACCEPTS_PER_TURN: usize = 64;
/// The pause after running out of descriptors or memory: short, as trying costs one call.
const BACKOFF: Duration = Duration::from_millis(50);
const LOG_INTERVAL: Duration = Duration::from_secs(10);
/// Linux passes these options on from the listener, which saves four calls for each connection.
const OPTIONS_ARE_INHERITED: bool = cfg!(target_os = "linux");

pub(crate) struct Listener {
    pub(super) socket: TcpListener,
    /// With the IP address that was bound, for the WebSocket origin rule.
    address: Address,
    acceptor: Acceptor,
    /// When to accept again without waiting for an event.
    pub(super) due: Time,
    next_log: Time,
}

impl Listener {
    /// `only_ipv6` leaves the port's IPv4 side to another listener.
    pub fn bind(
        address: &Address,
        at: SocketAddr,
        only_ipv6: bool,
        acceptor: &Acceptor,
    ) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(at), Type::STREAM, None)?;
        // On Windows the same option would let a second server take the port.
        socket.set_reuse_address(cfg!(unix))?;
        if at.is_ipv6() {
            socket.set_only_v6(only_ipv6)?;
        }
        tune(SockRef::from(&socket))?;
        socket.set_nonblocking(true)?;
        socket.bind(&at.into())?;
        // The system cuts this down to its own limit.
        socket.listen(i32::MAX)?;
        let socket = TcpListener::from_std(socket.into());
        let address = address.with_ip(at.ip()).with_port(socket.local_addr()?.port());
        Ok(Self {
            socket,
            address,
            acceptor: acceptor.clone(),
            due: Time::NEVER,
            next_log: Time::ZERO,
        })
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// Deals new connections to the shards in turn.
    pub(super) fn accept(&mut self, node: &Node, next_shard: &mut usize, now: Time) {
        self.due = Time::ZERO;
        for _ in 0..ACCEPTS_PER_TURN {
            match self.socket.accept() {
                Ok((stream, peer)) => {
                    if !OPTIONS_ARE_INHERITED {
                        // macOS refuses once the peer has reset, which the first read reports.
                        let _ = tune(SockRef::from(&stream));
                    }
                    match Transport::server(&self.address, &self.acceptor) {
                        Ok(transport) => hand_over(
                            node,
                            next_shard,
                            Medium::Tcp(stream),
                            transport,
                            self.address.scheme(),
                            peer,
                        ),
                        Err(error) => tracing::warn!(%peer, %error, "dropped a new connection"),
                    }
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    return self.due = Time::NEVER;
                }
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::ConnectionAborted
                            | ErrorKind::ConnectionReset
                            | ErrorKind::Interrupted
                    ) => {}
                Err(error) => {
                    if self.next_log <= now {
                        self.next_log = now + LOG_INTERVAL;
                        tracing::warn!(listener = %self.address, %error, "cannot accept; backing off");
                    }
                    return self.due = now + BACKOFF;
                }
            }
        }
    }
}

fn tune(socket: SockRef<'_>) -> io::Result<()> {
    socket.set_tcp_nodelay(true)?;
    socket.set_tcp_keepalive(&keepalive())
}

pub(crate) fn hand_over(
    node: &Node,
    next_shard: &mut usize,
    medium: Medium,
    transport: Transport,
    scheme: Scheme,
    peer: SocketAddr,
) {
    let connection = Connection::new(medium, transport, scheme, node.census.permit());
    node.mailboxes[*next_shard].send(Parcel::Accepted { connection, peer, hops: 0 });
    *next_shard = (*next_shard + 1) % node.mailboxes.len();
}
