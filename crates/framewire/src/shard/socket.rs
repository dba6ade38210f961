//! A non-blocking socket that remembers its readiness, and so makes no call that is sure to fail.

use crate::testing::PipeEnd;
use mio::net::TcpStream;
use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::net::Shutdown;

/// Only Linux promises a new event for data that arrives after a short read.
const SHORT_READ_DRAINS: bool = cfg!(target_os = "linux");

pub(crate) enum Medium {
    Tcp(TcpStream),
    Memory(PipeEnd),
}

pub(crate) struct Socket {
    pub medium: Medium,
    is_readable: bool,
    is_writable: bool,
    /// The end of the stream is waiting, and no further event will say so.
    has_hung_up: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Readiness {
    pub readable: bool,
    pub writable: bool,
    pub hung_up: bool,
}

impl Socket {
    pub fn new(medium: Medium) -> Self {
        Self { medium, is_readable: false, is_writable: true, has_hung_up: false }
    }

    #[inline]
    pub fn notify(&mut self, readiness: Readiness) {
        self.has_hung_up |= readiness.hung_up;
        self.is_readable |= readiness.readable || readiness.hung_up;
        // Not on a hang-up: Windows repeats that after each write that blocks, which would spin.
        self.is_writable |= readiness.writable;
    }

    pub fn half_close(&mut self) -> io::Result<()> {
        match &mut self.medium {
            Medium::Tcp(stream) => stream.shutdown(Shutdown::Write),
            Medium::Memory(end) => {
                end.half_close();
                Ok(())
            }
        }
    }

    #[inline]
    fn write_with(
        &mut self,
        write: impl Fn(&mut dyn Write) -> io::Result<usize>,
    ) -> io::Result<usize> {
        attempt(&mut self.is_writable, || match &mut self.medium {
            Medium::Tcp(stream) => write(stream),
            Medium::Memory(end) => write(end),
        })
    }
}

#[inline]
fn attempt(is_ready: &mut bool, mut call: impl FnMut() -> io::Result<usize>) -> io::Result<usize> {
    while *is_ready {
        match call() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => *is_ready = false,
            result => return result,
        }
    }
    Err(ErrorKind::WouldBlock.into())
}

impl Read for Socket {
    #[inline]
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        let len = attempt(&mut self.is_readable, || match &mut self.medium {
            Medium::Tcp(stream) => stream.read(buf),
            Medium::Memory(end) => end.read(buf),
        })?;
        self.is_readable = !SHORT_READ_DRAINS || self.has_hung_up || len == buf.len() || len == 0;
        Ok(len)
    }
}

impl Write for Socket {
    #[inline]
    fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
        self.write_with(|medium| medium.write(buf))
    }

    #[inline]
    fn write_vectored(&mut self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        // Unlike `writev`, `sendmsg` skips the file layer. mio must see the call on Windows.
        #[cfg(target_os = "linux")]
        if let Medium::Tcp(stream) = &self.medium {
            return attempt(&mut self.is_writable, || {
                socket2::SockRef::from(stream).send_vectored_with_flags(bufs, libc::MSG_NOSIGNAL)
            });
        }
        self.write_with(|medium| medium.write_vectored(bufs))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
