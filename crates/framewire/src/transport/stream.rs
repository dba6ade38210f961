//! A transport on a tokio socket.

use super::{Acceptor, Address, Transport, Trust};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// The head start of each address over the next, as RFC 8305 recommends.
const ATTEMPT_DELAY: Duration = Duration::from_millis(250);

/// A connection on any transport, with its handshakes done. Writes may be buffered until a flush.
pub struct Stream {
    socket: TcpStream,
    transport: Transport,
    /// What arrived together with the end of the handshake.
    early: Vec<u8>,
}

impl Stream {
    /// Connects to the first of the host's addresses that answers. It has no time-out of its own.
    pub async fn connect(address: &Address, trust: &Trust) -> io::Result<Self> {
        let transport = Transport::client(address, trust)?;
        let mut waiting = tokio::net::lookup_host((address.host(), address.port())).await?;
        let mut attempts = FuturesUnordered::new();
        let mut failure = io::Error::new(ErrorKind::NotFound, "the host has no address");
        loop {
            attempts.extend(waiting.next().map(TcpStream::connect));
            match tokio::time::timeout(ATTEMPT_DELAY, attempts.next()).await {
                Ok(Some(Ok(socket))) => return Self::open(socket, transport).await,
                Ok(Some(Err(error))) => failure = error,
                Ok(None) => return Err(failure),
                Err(_) => {}
            }
        }
    }

    /// Takes a connection that was accepted on `address`. It has no time-out of its own.
    pub async fn accept(
        socket: TcpStream,
        address: &Address,
        acceptor: &Acceptor,
    ) -> io::Result<Self> {
        Self::open(socket, Transport::server(address, acceptor)?).await
    }

    async fn open(socket: TcpStream, transport: Transport) -> io::Result<Self> {
        socket.set_nodelay(true)?;
        let mut stream = Self { socket, transport, early: Vec::new() };
        std::future::poll_fn(|cx| stream.poll_handshake(cx)).await?;
        Ok(stream)
    }

    fn poll_handshake(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut buf = [0; 4096];
        while !self.transport.is_ready() {
            let read = self.with(cx, |transport, socket| transport.read(socket, &mut buf))?;
            let _pending = self.with(cx, |transport, socket| transport.flush(socket))?;
            match read {
                Poll::Ready(len @ 1..) => self.early.extend_from_slice(&buf[..len]),
                _ if self.transport.is_ready() => {}
                Poll::Ready(_) => {
                    return Poll::Ready(Err(io::Error::other(
                        "the peer closed during the handshake",
                    )));
                }
                Poll::Pending => return Poll::Pending,
            }
        }
        self.with(cx, |transport, socket| transport.flush(socket))
    }

    /// The socket underneath.
    pub fn socket(&self) -> &TcpStream {
        &self.socket
    }

    fn with<T>(
        &mut self,
        cx: &mut Context<'_>,
        operation: impl FnOnce(&mut Transport, &mut Polled<'_, '_>) -> io::Result<T>,
    ) -> Poll<io::Result<T>> {
        match operation(&mut self.transport, &mut Polled { socket: Pin::new(&mut self.socket), cx })
        {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Poll::Pending,
            result => Poll::Ready(result),
        }
    }
}

impl AsyncRead for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if !self.early.is_empty() {
            let len = self.early.len().min(buf.remaining());
            buf.put_slice(self.early.drain(..len).as_slice());
            return Poll::Ready(Ok(()));
        }
        let read =
            self.with(cx, |transport, socket| transport.read(socket, buf.initialize_unfilled()));
        // Answers a WebSocket ping. A failure shows on the next write.
        let Self { transport, socket, .. } = &mut *self;
        let _ = transport.flush(&mut Tried(socket));
        read.map_ok(|len| buf.advance(len))
    }
}

impl AsyncWrite for Stream {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(buf)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.with(cx, |transport, socket| {
            let written = transport.write(socket, bufs)?;
            // The bytes have been accepted, so a failure belongs to the next write or flush.
            let _ = transport.flush(socket);
            Ok(written)
        })
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.with(cx, |transport, socket| transport.flush(socket))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.with(cx, |transport, socket| transport.finish(socket)))?;
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}

/// A tokio socket as a non-blocking one, which arranges a wake-up whenever it would block.
struct Polled<'a, 'b> {
    socket: Pin<&'a mut TcpStream>,
    cx: &'a mut Context<'b>,
}

pub(crate) fn or_would_block<T>(poll: Poll<io::Result<T>>) -> io::Result<T> {
    match poll {
        Poll::Ready(result) => result,
        Poll::Pending => Err(ErrorKind::WouldBlock.into()),
    }
}

impl Read for Polled<'_, '_> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        let mut buf = ReadBuf::new(buf);
        or_would_block(self.socket.as_mut().poll_read(self.cx, &mut buf))?;
        Ok(buf.filled().len())
    }
}

impl Write for Polled<'_, '_> {
    fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
        or_would_block(self.socket.as_mut().poll_write(self.cx, buf))
    }

    fn write_vectored(&mut self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        or_would_block(self.socket.as_mut().poll_write_vectored(self.cx, bufs))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Arranges no wake-up, which would take the place of that of a task that waits to write.
struct Tried<'a>(&'a TcpStream);

impl Read for Tried<'_> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        self.0.try_read(buf)
    }
}

impl Write for Tried<'_> {
    fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
        self.0.try_write(buf)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
