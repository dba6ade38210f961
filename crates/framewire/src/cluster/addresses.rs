//! The addresses at which clients reach one node, rather than the load balancer.

use crate::transport::{Address, Scheme};
use serde::{Deserialize, Serialize};
use std::io::{self, ErrorKind};
use std::net::IpAddr;

/// An address for each scheme that a client may come by, or nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Advertised([String; 4]);

impl Advertised {
    pub fn new(texts: &[String], listeners: &[Address]) -> io::Result<Self> {
        let invalid = |text: String| io::Error::new(ErrorKind::InvalidInput, text);
        let mut advertised = Self::default();
        for text in texts {
            let address = text.parse::<Address>().map_err(|error| invalid(error.to_string()))?;
            let refuse = |why| invalid(format!("cannot advertise {address}: {why}"));
            if address.host().parse::<IpAddr>().is_ok_and(|ip| ip.is_unspecified()) {
                return Err(refuse("name a host at which clients can reach this node"));
            }
            let scheme = address.scheme();
            // A proxy in front of a plain listener may add TLS, but never take it away.
            let behind_proxy = if scheme.is_websocket() { Scheme::Ws } else { Scheme::Tcp };
            let listening = |scheme| listeners.iter().find(|listener| listener.scheme() == scheme);
            let listener = listening(scheme).or_else(|| listening(behind_proxy));
            let listener = listener.ok_or_else(|| refuse("no listener has that scheme"))?;
            let port = if address.port() == 0 { listener.port() } else { address.port() };
            let slot = &mut advertised.0[listener.scheme() as usize];
            if !slot.is_empty() {
                return Err(refuse("its listener already has an address"));
            }
            *slot = address.with_port(port).to_string();
        }
        Ok(advertised)
    }

    /// For a client that came by a listener with this scheme. It is empty if there is none.
    pub fn get(&self, scheme: Scheme) -> &str {
        &self.0[scheme as usize]
    }
}
