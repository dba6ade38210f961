//! A peer that shares no code with the product.

use super::soon;
use framewire::transport::Address;
use std::net::{IpAddr, SocketAddr};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

/// A frame of the `id32-len32` layout.
pub fn frame(id: i32, body: &[u8]) -> Vec<u8> {
    [&id.to_le_bytes(), &(body.len() as i32).to_le_bytes(), body].concat()
}

pub struct Raw {
    pub socket: TcpStream,
    /// What the server knows it by.
    pub peer: SocketAddr,
}

impl Raw {
    pub async fn connect(address: &Address) -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        // Or the system would hide many megabytes that have not been read.
        socket.set_recv_buffer_size(128 * 1024).unwrap();
        let ip: IpAddr = address.host().parse().unwrap();
        let socket = soon(socket.connect((ip, address.port()).into())).await.unwrap();
        socket.set_nodelay(true).unwrap();
        Self { peer: socket.local_addr().unwrap(), socket }
    }

    pub async fn write(&mut self, bytes: &[u8]) {
        soon(self.socket.write_all(bytes)).await.unwrap();
    }

    /// Writes, and gives the server a moment to read these bytes by themselves.
    pub async fn write_apart(&mut self, bytes: &[u8]) {
        self.write(bytes).await;
        tokio::time::sleep(std::time::Duration::from_millis(1)).await;
    }

    pub async fn read(&mut self, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        soon(self.socket.read_exact(&mut bytes)).await.unwrap();
        bytes
    }

    pub async fn take(&mut self) -> (i32, Vec<u8>) {
        let header = self.read(8).await;
        let [id, len] = [0, 4].map(|at| i32::from_le_bytes(header[at..at + 4].try_into().unwrap()));
        (id, self.read(len as usize).await)
    }

    /// Sends a message that the game echoes, and expects the echo next.
    pub async fn call(&mut self, id: i32, body: &[u8]) {
        self.write(&frame(id, body)).await;
        assert!(self.take().await == (id, body.into()), "no echo came");
    }

    /// Everything up to an orderly end of the stream.
    pub async fn rest(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        soon(self.socket.read_to_end(&mut bytes)).await.unwrap();
        bytes
    }

    /// Everything up to an end of any kind, a reset included.
    pub async fn until_dropped(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let _ = soon(self.socket.read_to_end(&mut bytes)).await;
        bytes
    }

    /// Expects the server to end the connection, and to log `words` as the reason.
    pub async fn expect_drop(mut self, words: &str) -> Vec<u8> {
        let last = self.until_dropped().await;
        super::log::expect(&[&format!("peer={} reason=", self.peer), words]).await;
        last
    }
}
