//! One connection's task. It feeds frames, and flushes once its input and outbox are drained.
//!
//! Broadcast frames are shared as `Bytes`. Outboxes are unbounded: this is a benchmark.

use crate::format::{Codec, Format, Relayed};
use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use std::collections::HashMap;
use std::io;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio_util::codec::{Decoder, Framed};

const ECHO: u32 = 1;
const JOIN: u32 = 2;
const BROADCAST: u32 = 3;

type Room = Arc<Mutex<Vec<UnboundedSender<Bytes>>>>;
pub type Rooms = Arc<Mutex<HashMap<u32, Room>>>;

struct Session {
    rooms: Rooms,
    room: Option<Room>,
    outbox: UnboundedSender<Bytes>,
}

impl Session {
    /// Handles one message and returns the direct reply, if there is one.
    #[inline(always)]
    fn dispatch(&mut self, Relayed { id, room, frame }: Relayed) -> io::Result<Option<Bytes>> {
        match id {
            ECHO => Ok(Some(frame)),
            JOIN => {
                let number = room.ok_or(io::ErrorKind::InvalidData)?;
                self.leave();
                let room = self.rooms.lock().unwrap().entry(number).or_default().clone();
                room.lock().unwrap().push(self.outbox.clone());
                self.room = Some(room);
                Ok(Some(frame))
            }
            BROADCAST => {
                if let Some(room) = &self.room {
                    for member in room.lock().unwrap().iter() {
                        let _ = member.send(frame.clone());
                    }
                }
                Ok(None)
            }
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }

    fn leave(&mut self) {
        if let Some(room) = self.room.take() {
            let mut members = room.lock().unwrap();
            if let Some(at) = members.iter().position(|member| member.same_channel(&self.outbox)) {
                members.remove(at);
            }
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.leave();
    }
}

pub async fn serve<F: Format, S: AsyncRead + AsyncWrite + Unpin>(
    stream: S,
    rooms: Rooms,
) -> io::Result<()> {
    let (outbox, mut inbox) = unbounded_channel();
    let mut session = Session { rooms, room: None, outbox };
    let mut socket = Framed::new(stream, Codec::<F>(PhantomData));
    socket.set_backpressure_boundary(64 * 1024);
    let mut batch = Vec::new();
    loop {
        tokio::select! {
            _ = inbox.recv_many(&mut batch, 1024) => {
                for frame in batch.drain(..) {
                    socket.feed(frame).await?;
                }
            }
            frame = socket.next() => {
                let Some(frame) = frame else { return Ok(()) };
                let mut next = Some(frame?);
                while let Some(frame) = next {
                    let reply = session.dispatch(F::relay(frame)?)?;
                    if let Some(reply) = reply {
                        socket.feed(reply).await?;
                    }
                    next = Codec::<F>(PhantomData).decode(socket.read_buffer_mut())?;
                }
            }
        }
        if inbox.is_empty() {
            socket.flush().await?;
        }
    }
}
