//! A WebSocket as a byte stream, so that a flush of many frames is one binary message.

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt, future};
use std::io;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_util::io::{CopyToBytes, SinkWriter, StreamReader};

/// tungstenite clears its whole buffer before each read, and by default that is 128 KiB.
const READ_BUFFER: usize = 16 * 1024;

pub async fn accept(tcp: TcpStream) -> io::Result<impl AsyncRead + AsyncWrite + Unpin> {
    let config = WebSocketConfig::default().read_buffer_size(READ_BUFFER);
    let socket = tokio_tungstenite::accept_async_with_config(tcp, Some(config)).await;
    let payloads = socket
        .map_err(io::Error::other)?
        .map(|message| match message.map_err(io::Error::other)? {
            Message::Binary(payload) => Ok(payload),
            _ => io::Result::Ok(Bytes::new()),
        })
        .sink_map_err(io::Error::other)
        .with(|payload: Bytes| future::ready(io::Result::Ok(Message::Binary(payload))));
    Ok(SinkWriter::new(StreamReader::new(CopyToBytes::new(payloads))))
}
