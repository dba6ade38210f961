//! TLS 1.2 and 1.3, through rustls.

mod identity;
mod trust;

pub use identity::Identity;

use super::layer::{Layer, Stack, invalid};
use super::{Address, Trust};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::ServerName;
use rustls::{ClientConnection, Connection, InvalidMessage, ServerConnection, Side};
use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::sync::Arc;

/// Named outright, as rustls cannot choose when another crate turns on a second provider.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
fn provider(side: Side) -> Arc<CryptoProvider> {
    use rustls::crypto::ring::{default_provider, kx_group};
    let mut kx_groups = vec![kx_group::X25519, kx_group::SECP256R1];
    // A rustls server that has P-384 insists on it, whatever the order. Most clients open with
    // X25519, so their connects would cost one more round trip, and five times the work.
    kx_groups.extend((side == Side::Client).then_some(kx_group::SECP384R1));
    Arc::new(CryptoProvider { kx_groups, ..default_provider() })
}

pub(super) struct Tls(Connection);

impl Tls {
    pub fn client(address: &Address, trust: &Trust) -> io::Result<Self> {
        let name = ServerName::try_from(address.host().to_owned()).map_err(io::Error::other)?;
        Ok(Self(ClientConnection::new(trust.config()?, name).map_err(io::Error::other)?.into()))
    }

    pub fn server(identity: Option<&Identity>) -> io::Result<Self> {
        let identity =
            identity.ok_or_else(|| io::Error::other("TLS needs a certificate and its key"))?;
        Ok(Self(ServerConnection::new(identity.config()).map_err(io::Error::other)?.into()))
    }
}

impl Layer for Tls {
    fn is_ready(&self) -> bool {
        !self.0.is_handshaking()
    }

    fn read(&mut self, below: &mut Stack<'_>, buf: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.reader().read(buf) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                // Many clients skip close_notify, and the wire notices a truncated frame by itself.
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(0),
                result => return result,
            }
            self.0.read_tls(below)?;
            if let Err(error) = self.0.process_new_packets() {
                // The alert is a courtesy; the error that matters is the first.
                let _ = self.flush(below);
                return Err(match error {
                    rustls::Error::InvalidMessage(InvalidMessage::InvalidContentType) => {
                        invalid("the peer does not speak TLS; use the same scheme at both ends")
                    }
                    error => invalid(format!("TLS: {error}")),
                });
            }
        }
    }

    fn write(&mut self, below: &mut Stack<'_>, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        self.flush(below)?;
        if !self.is_ready() {
            return Err(ErrorKind::WouldBlock.into());
        }
        self.0.writer().write_vectored(bufs)
    }

    fn flush(&mut self, below: &mut Stack<'_>) -> io::Result<()> {
        while self.0.wants_write() {
            if self.0.write_tls(below)? == 0 {
                return Err(ErrorKind::WriteZero.into());
            }
        }
        Ok(())
    }

    fn finish(&mut self) {
        self.0.send_close_notify();
    }
}
