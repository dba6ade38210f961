//! Recognises a peer that came to the wrong port.

use crate::native::MAGIC;
use std::fmt;

/// A protocol that a peer may speak by mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stranger {
    /// A TLS handshake.
    Tls,
    /// An HTTP request or response, which may belong to a WebSocket.
    Http,
    /// A PROXY protocol header.
    Proxy,
    /// The native wire's hello.
    Native,
}

impl Stranger {
    /// Recognises the first four bytes of a connection. It only explains a failure:
    /// on a layout, the same bytes could also start a valid frame.
    pub fn recognise(first: &[u8]) -> Option<Self> {
        match first.first_chunk()? {
            [0x15 | 0x16, 3, 0..=4, _] => Some(Self::Tls),
            b"GET " | b"POST" | b"HEAD" | b"PUT " | b"OPTI" | b"PRI " | b"HTTP" => Some(Self::Http),
            b"PROX" | b"\r\n\r\n" => Some(Self::Proxy),
            &MAGIC => Some(Self::Native),
            _ => None,
        }
    }
}

impl fmt::Display for Stranger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tls => "TLS, but this port is plain; use tls:// or wss:// at both ends",
            Self::Http => "HTTP, but this is a game port; WebSocket needs ws:// at both ends",
            Self::Proxy => "the PROXY protocol, which is not turned on here",
            Self::Native => "the native wire, which is not what this port expects",
        })
    }
}
