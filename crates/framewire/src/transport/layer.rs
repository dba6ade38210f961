//! How layers stack on a socket.

use std::io::{self, IoSlice, Read, Write};
use std::net::SocketAddr;

pub(super) trait Socket: Read + Write {}

impl<T: Read + Write> Socket for T {}

/// A protocol that carries a byte stream. Each method works on the stack below it.
pub(super) trait Layer: Send + 'static {
    fn is_ready(&self) -> bool;

    fn read(&mut self, below: &mut Stack<'_>, buf: &mut [u8]) -> io::Result<usize>;

    fn write(&mut self, below: &mut Stack<'_>, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        below.write_vectored(bufs)
    }

    /// Hands down everything that it holds.
    fn flush(&mut self, _below: &mut Stack<'_>) -> io::Result<()> {
        Ok(())
    }

    /// Queues its goodbye, once.
    fn finish(&mut self) {}

    fn peer(&self) -> Option<SocketAddr> {
        None
    }
}

pub(super) struct Stack<'a> {
    pub layers: &'a mut [Box<dyn Layer>],
    pub socket: &'a mut dyn Socket,
}

impl Stack<'_> {
    #[inline]
    fn split(&mut self) -> Option<(&mut dyn Layer, Stack<'_>)> {
        let (top, layers) = self.layers.split_first_mut()?;
        Some((&mut **top, Stack { layers, socket: self.socket }))
    }

    pub fn finish(&mut self) -> io::Result<()> {
        let Some((top, mut below)) = self.split() else { return Ok(()) };
        top.finish();
        top.flush(&mut below)?;
        below.finish()
    }
}

impl Read for Stack<'_> {
    #[inline]
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        match self.split() {
            Some((top, mut below)) => top.read(&mut below, buf),
            None => self.socket.read(buf),
        }
    }
}

impl Write for Stack<'_> {
    fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(buf)])
    }

    #[inline]
    fn write_vectored(&mut self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        match (self.split(), bufs) {
            (Some((top, mut below)), _) => top.write(&mut below, bufs),
            // `send` is cheaper than `writev`.
            (None, [only]) => self.socket.write(only),
            (None, _) => self.socket.write_vectored(bufs),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        let Some((top, mut below)) = self.split() else { return Ok(()) };
        top.flush(&mut below)?;
        below.flush()
    }
}

/// An error that is the peer's fault.
pub(super) fn invalid(cause: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}
