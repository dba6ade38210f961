//! Turns a server's addresses into listeners.

use crate::shard::Listener;
use crate::transport::{Acceptor, Address, Transport};
use std::io::{self, ErrorKind};
use std::net::SocketAddr;

/// Also returns the addresses, with the real port where 0 was asked for.
pub(super) async fn bind_all(
    texts: &[String],
    acceptor: &Acceptor,
) -> io::Result<(Vec<Listener>, Vec<Address>)> {
    if texts.is_empty() {
        let remedy =
            r#"the server has no listener; add one, as in .listen("tcp://127.0.0.1:7000")"#;
        return Err(io::Error::new(ErrorKind::InvalidInput, remedy));
    }
    let asked = texts
        .iter()
        .map(|text| text.parse().map_err(|e| io::Error::new(ErrorKind::InvalidInput, e)));
    let asked = asked.collect::<io::Result<Vec<Address>>>()?;
    let (mut listeners, mut bound) = (Vec::new(), Vec::new());
    for address in &asked {
        let shares_port = address.port() != 0
            && asked.iter().filter(|other| other.port() == address.port()).count() > 1;
        let port = bind(address, shares_port, acceptor, &mut listeners).await.map_err(|error| {
            io::Error::new(error.kind(), format!("cannot listen on {address}: {error}"))
        })?;
        bound.push(address.with_port(port));
    }
    Ok((listeners, bound))
}

/// Binds each of a name's addresses that this machine has, since a client may pick any of them.
async fn bind(
    address: &Address,
    shares_port: bool,
    acceptor: &Acceptor,
    listeners: &mut Vec<Listener>,
) -> io::Result<u16> {
    Transport::server(address, acceptor)?;
    let mut resolved: Vec<_> =
        tokio::net::lookup_host((address.host(), 0)).await?.map(|at| at.ip()).collect();
    resolved.sort();
    resolved.dedup();
    let mut outcome = Err(io::Error::new(ErrorKind::NotFound, "the host has no address"));
    for ip in resolved {
        let at = SocketAddr::new(ip, *outcome.as_ref().unwrap_or(&address.port()));
        match Listener::bind(address, at, shares_port, acceptor) {
            Ok(listener) => {
                outcome = Ok(listener.port());
                listeners.push(listener);
            }
            Err(error) if error.kind() == ErrorKind::AddrInUse && address.port() != 0 => {
                return Err(error);
            }
            Err(error) => outcome = outcome.or(Err(error)),
        }
    }
    outcome
}
