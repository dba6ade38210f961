//! Where to listen or connect.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;

/// What carries the bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    /// Plain TCP.
    Tcp,
    /// TLS over TCP.
    Tls,
    /// WebSocket.
    Ws,
    /// WebSocket over TLS.
    Wss,
}

impl Scheme {
    /// Whether it has TLS.
    pub fn is_encrypted(self) -> bool {
        matches!(self, Self::Tls | Self::Wss)
    }

    /// Whether it has WebSocket.
    pub fn is_websocket(self) -> bool {
        matches!(self, Self::Ws | Self::Wss)
    }

    fn name(self) -> &'static str {
        ["tcp", "tls", "ws", "wss"][self as usize]
    }
}

/// A URL such as `tcp://127.0.0.1:7000`, `tls://[::1]:7000` or `wss://play.example/game`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    scheme: Scheme,
    host: String,
    port: u16,
    path: String,
}

/// Text that is not an [`Address`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not an address: {remedy}")]
pub struct AddressError {
    text: String,
    remedy: &'static str,
}

impl Address {
    /// The transport.
    pub fn scheme(&self) -> Scheme {
        self.scheme
    }

    /// A name or an IP address, without brackets.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The TCP port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The same address with another port.
    pub fn with_port(&self, port: u16) -> Self {
        Self { port, ..self.clone() }
    }

    /// The same address with another host.
    pub fn with_ip(&self, ip: IpAddr) -> Self {
        Self { host: ip.to_string(), ..self.clone() }
    }

    /// Whether the host is `localhost` or a loopback address.
    pub fn is_loopback(&self) -> bool {
        let name = self.host.to_ascii_lowercase();
        let by_number = name.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback());
        by_number || name == "localhost" || name.ends_with(".localhost")
    }
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let wrong = |remedy| AddressError { text: text.into(), remedy };
        let schemes = [Scheme::Tcp, Scheme::Tls, Scheme::Ws, Scheme::Wss];
        let (name, rest) = text.trim().split_once("://").unwrap_or_default();
        let scheme = schemes.into_iter().find(|scheme| name.eq_ignore_ascii_case(scheme.name()));
        let scheme =
            scheme.ok_or_else(|| wrong("start it with tcp://, tls://, ws:// or wss://"))?;
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        if !scheme.is_websocket() && !matches!(path, "" | "/") {
            return Err(wrong("only ws:// and wss:// have a path"));
        }
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, port)) => {
                (host, port.parse().map_err(|_| wrong("the port is a number up to 65535"))?)
            }
            None if scheme == Scheme::Ws => (authority, 80),
            None if scheme == Scheme::Wss => (authority, 443),
            None => return Err(wrong("add a port, as in tcp://127.0.0.1:7000")),
        };
        let is_name = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        let host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(ipv6) if ipv6.parse::<Ipv6Addr>().is_ok() => ipv6,
            None if !host.is_empty() && host.chars().all(is_name) => host,
            _ => return Err(wrong("the host is a name, an IPv4 address, or IPv6 in brackets")),
        };
        if !path.chars().all(|c| c.is_ascii_graphic()) {
            return Err(wrong("percent-encode the path"));
        }
        let path = if scheme.is_websocket() { path } else { "" };
        Ok(Self { scheme, host: host.into(), port, path: path.into() })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { scheme, host, port, path } = self;
        match host.contains(':') {
            true => write!(f, "{}://[{host}]:{port}{path}", scheme.name()),
            false => write!(f, "{}://{host}:{port}{path}", scheme.name()),
        }
    }
}
