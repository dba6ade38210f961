//! The PROXY protocol, by which a load balancer passes on the client's address.

use super::layer::{Layer, Stack, invalid};
use ppp::{v1, v2};
use std::io::{self, Read};
use std::net::SocketAddr;

const V1_PREFIX: &[u8] = b"PROXY ";
const V1_MAX: usize = 107;
const V2_FIXED: usize = 16;

#[derive(Default)]
pub(super) struct ProxyHeader {
    /// The header so far, and afterwards what was read beyond it.
    bytes: Vec<u8>,
    is_read: bool,
    peer: Option<SocketAddr>,
}

impl Layer for ProxyHeader {
    fn is_ready(&self) -> bool {
        self.is_read
    }

    fn read(&mut self, below: &mut Stack<'_>, buf: &mut [u8]) -> io::Result<usize> {
        while !self.is_read {
            let len = below.read(buf)?;
            if len == 0 {
                return Ok(0);
            }
            self.bytes.extend_from_slice(&buf[..len]);
            if let Some((len, peer)) = parse(&self.bytes)? {
                (self.bytes, self.peer, self.is_read) = (self.bytes.split_off(len), peer, true);
            }
        }
        if self.bytes.is_empty() {
            return below.read(buf);
        }
        let len = self.bytes.as_slice().read(buf)?;
        self.bytes = self.bytes.split_off(len);
        Ok(len)
    }

    fn peer(&self) -> Option<SocketAddr> {
        self.peer
    }
}

/// The header's size and the client's address, once it is whole. A health check has no address.
fn parse(bytes: &[u8]) -> io::Result<Option<(usize, Option<SocketAddr>)>> {
    let agrees = |prefix: &[u8]| bytes.iter().zip(prefix).all(|(a, b)| a == b);
    let malformed =
        |cause: &dyn std::error::Error| invalid(format!("malformed PROXY header: {cause}"));
    if agrees(V1_PREFIX) {
        let Some(end) = bytes.iter().take(V1_MAX).position(|byte| *byte == b'\n') else {
            let too_long =
                || invalid(format!("the PROXY header does not end within {V1_MAX} bytes"));
            return if bytes.len() < V1_MAX { Ok(None) } else { Err(too_long()) };
        };
        let header = v1::Header::try_from(&bytes[..=end]).map_err(|error| malformed(&error))?;
        let peer = match header.addresses {
            v1::Addresses::Tcp4(ends) => Some((ends.source_address, ends.source_port).into()),
            v1::Addresses::Tcp6(ends) => Some((ends.source_address, ends.source_port).into()),
            v1::Addresses::Unknown => None,
        };
        Ok(Some((end + 1, peer)))
    } else if agrees(v2::PROTOCOL_PREFIX) {
        let Some(&[.., high, low]) = bytes.first_chunk::<V2_FIXED>() else { return Ok(None) };
        let len = V2_FIXED + usize::from(u16::from_be_bytes([high, low]));
        let Some(whole) = bytes.get(..len) else { return Ok(None) };
        let header = v2::Header::try_from(whole).map_err(|error| malformed(&error))?;
        let peer = match header.addresses {
            _ if header.command == v2::Command::Local => None,
            v2::Addresses::IPv4(ends) => Some((ends.source_address, ends.source_port).into()),
            v2::Addresses::IPv6(ends) => Some((ends.source_address, ends.source_port).into()),
            _ => None,
        };
        Ok(Some((len, peer)))
    } else {
        Err(invalid(
            "the connection does not start with a PROXY header, which this listener requires",
        ))
    }
}
