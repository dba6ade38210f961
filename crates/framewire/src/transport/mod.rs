//! What carries the bytes: TCP, with TLS or WebSocket on top. Every wire runs on every transport.
//!
//! Applications need only [`Address`], [`Trust`] and [`Identity`]. The rest is for tools.

mod address;
mod layer;
mod proxy_header;
mod stream;
#[cfg(feature = "tls")]
mod tls;
#[cfg(feature = "ws")]
mod websocket;

pub use address::{Address, AddressError, Scheme};
pub use stream::Stream;
#[cfg(feature = "tls")]
pub use tls::Identity;

pub(crate) use stream::or_would_block;

use layer::{Layer, Stack};
use std::io::{self, IoSlice, Read, Write};
use std::net::SocketAddr;

/// Finds a peer that has vanished from a quiet connection within a few minutes.
pub(crate) fn keepalive() -> socket2::TcpKeepalive {
    use std::time::Duration;
    socket2::TcpKeepalive::new()
        .with_time(Duration::from_secs(60))
        .with_interval(Duration::from_secs(10))
}

/// The certificates that a client accepts. By default, those that the system trusts.
#[derive(Clone, Debug, Default)]
pub struct Trust {
    #[cfg(feature = "tls")]
    given: Option<std::sync::Arc<rustls::ClientConfig>>,
}

/// What a listener needs besides its address.
#[derive(Clone, Debug, Default)]
pub struct Acceptor {
    /// The certificate for `tls://` and `wss://`.
    #[cfg(feature = "tls")]
    pub identity: Option<Identity>,
    /// The origins whose pages may open a WebSocket, such as `https://game.example`, or `*`.
    /// With none, a loopback listener accepts loopback origins, and any other listener all.
    pub origins: Vec<String>,
    /// Whether each connection starts with a PROXY protocol header, version 1 or 2.
    pub proxy_protocol: bool,
}

/// The layers between a non-blocking socket and the wire. It has none for `tcp://`.
///
/// After any event on the socket, read until `WouldBlock`, then [`flush`](Self::flush) and write.
#[derive(Default)]
pub struct Transport {
    /// The top layer comes first. Boxed again, so that a plain connection pays for one pointer.
    #[allow(clippy::box_collection)]
    layers: Option<Box<Vec<Box<dyn Layer>>>>,
}

impl Transport {
    /// For a connection to `address`.
    #[cfg_attr(not(feature = "tls"), allow(unused_variables))]
    pub fn client(address: &Address, trust: &Trust) -> io::Result<Self> {
        let transport = Self::supporting(address)?;
        #[cfg(feature = "ws")]
        let transport = transport
            .under(address.scheme().is_websocket(), || websocket::WebSocket::client(address))?;
        #[cfg(feature = "tls")]
        let transport = transport
            .under(address.scheme().is_encrypted(), || tls::Tls::client(address, trust))?;
        Ok(transport)
    }

    /// For a connection accepted on `address`.
    pub fn server(address: &Address, acceptor: &Acceptor) -> io::Result<Self> {
        let transport = Self::supporting(address)?;
        #[cfg(feature = "ws")]
        let transport = transport.under(address.scheme().is_websocket(), || {
            Ok(websocket::WebSocket::server(address, &acceptor.origins))
        })?;
        #[cfg(feature = "tls")]
        let transport = transport.under(address.scheme().is_encrypted(), || {
            tls::Tls::server(acceptor.identity.as_ref())
        })?;
        transport.under(acceptor.proxy_protocol, || Ok(proxy_header::ProxyHeader::default()))
    }

    fn supporting(address: &Address) -> io::Result<Self> {
        let feature = match address.scheme() {
            scheme if scheme.is_encrypted() && !cfg!(feature = "tls") => "tls",
            scheme if scheme.is_websocket() && !cfg!(feature = "ws") => "ws",
            _ => return Ok(Self::default()),
        };
        let message = format!("{address} needs framewire's `{feature}` feature");
        Err(io::Error::new(io::ErrorKind::Unsupported, message))
    }

    fn under<L: Layer>(
        mut self,
        wanted: bool,
        make: impl FnOnce() -> io::Result<L>,
    ) -> io::Result<Self> {
        if wanted {
            self.layers.get_or_insert_default().push(Box::new(make()?));
        }
        Ok(self)
    }

    #[inline]
    fn layers(&self) -> &[Box<dyn Layer>] {
        self.layers.as_deref().map_or(&[], Vec::as_slice)
    }

    #[inline]
    fn stack<'a>(&'a mut self, socket: &'a mut (impl Read + Write)) -> Stack<'a> {
        Stack { layers: self.layers.as_deref_mut().map_or(&mut [], Vec::as_mut_slice), socket }
    }

    /// Whether bytes pass straight through.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.layers.is_none()
    }

    /// Whether every handshake is over.
    #[inline]
    pub fn is_ready(&self) -> bool {
        self.layers().iter().all(|layer| layer.is_ready())
    }

    /// The client's address, as a PROXY header gave it.
    pub fn proxied_peer(&self) -> Option<SocketAddr> {
        self.layers().last()?.peer()
    }

    /// Reads the wire's bytes, and drives the handshakes. 0 is the end of the stream.
    #[inline]
    pub fn read(&mut self, socket: &mut (impl Read + Write), buf: &mut [u8]) -> io::Result<usize> {
        self.stack(socket).read(buf)
    }

    /// Writes the wire's bytes. It would block until the handshakes are over.
    #[inline]
    pub fn write(
        &mut self,
        socket: &mut (impl Read + Write),
        bufs: &[IoSlice<'_>],
    ) -> io::Result<usize> {
        self.stack(socket).write_vectored(bufs)
    }

    /// Writes what the layers still hold.
    #[inline]
    pub fn flush(&mut self, socket: &mut (impl Read + Write)) -> io::Result<()> {
        if self.is_plain() { Ok(()) } else { self.stack(socket).flush() }
    }

    /// Writes each layer's goodbye. Call it until it no longer would block, then half-close.
    pub fn finish(&mut self, socket: &mut (impl Read + Write)) -> io::Result<()> {
        self.stack(socket).finish()
    }
}
