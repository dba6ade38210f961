//! One end of a connection, with the test in place of the socket and the clock.

use framewire_proto::layout::Layout;
use framewire_proto::native::Hello;
use framewire_proto::{
    CloseReason, Codec, Direction, Endpoint, Extras, Frame, Id, Kind, Limits, SendError, Time, Wire,
};
use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub id: Id,
    pub extras: Extras,
    pub body: Vec<u8>,
}

impl Message {
    pub fn new(id: impl Into<Id>, body: impl AsRef<[u8]>) -> Self {
        Frame::new(id, &body).into()
    }

    pub fn frame(&self) -> Frame<'_> {
        Frame { id: self.id, extras: self.extras, body: &self.body }
    }
}

impl From<Frame<'_>> for Message {
    fn from(frame: Frame<'_>) -> Self {
        Self { id: frame.id, extras: frame.extras, body: frame.body.into() }
    }
}

/// A preset, or the text of a layout file.
pub fn wire(layout: &str) -> Wire {
    Layout::preset(layout).unwrap_or_else(|| Layout::parse(layout).unwrap()).into()
}

pub fn unhex(digits: &str) -> Vec<u8> {
    hex::decode(digits.replace(' ', "")).unwrap()
}

/// Bytes that do not compress.
pub fn noise(len: usize) -> Vec<u8> {
    let mut state = 7u64;
    let next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 56) as u8
    };
    std::iter::repeat_with(next).take(len).collect()
}

pub struct Peer {
    pub endpoint: Endpoint,
    pub codec: Codec,
    pub now: Time,
}

impl Peer {
    pub fn sending(to: Direction, wire: &Wire, limits: Limits) -> Self {
        let mut codec = Codec::new(wire.clone(), to, limits);
        let endpoint = match to {
            Direction::ToClient => Endpoint::server(&codec, Time::ZERO),
            Direction::ToServer => Endpoint::client(&mut codec, Hello::default(), Time::ZERO),
        };
        Self { endpoint, codec, now: Time::ZERO }
    }

    pub fn server(layout: &str) -> Self {
        Self::sending(Direction::ToClient, &wire(layout), Limits::default())
    }

    pub fn client(layout: &str) -> Self {
        Self::sending(Direction::ToServer, &wire(layout), Limits::default())
    }

    pub fn send(&mut self, message: &Message) -> Result<(), SendError> {
        self.send_as(Kind::Message, message)
    }

    pub fn send_as(&mut self, kind: Kind, message: &Message) -> Result<(), SendError> {
        self.endpoint.send(&mut self.codec, kind, &message.frame()).map(drop)
    }

    /// One write, to a socket that takes at most `room` bytes.
    pub fn write(&mut self, room: usize) -> Vec<u8> {
        let mut written = Vec::new();
        if self.endpoint.wants_transmit(&self.codec, self.now) {
            let result = self.endpoint.transmit(&mut self.codec, self.now, |slices| {
                written.extend(slices.iter().flat_map(|slice| slice.iter()).take(room));
                Ok(written.len())
            });
            result.unwrap();
        }
        written
    }

    pub fn flush(&mut self) -> Vec<u8> {
        let writes = std::iter::repeat_with(|| self.write(usize::MAX));
        writes.take_while(|bytes| !bytes.is_empty()).flatten().collect()
    }

    pub fn encode(&mut self, message: &Message) -> Vec<u8> {
        self.send(message).unwrap();
        self.flush()
    }

    pub fn receive(&mut self, bytes: &[u8]) {
        self.endpoint.receive(&mut self.codec, self.now, bytes);
    }

    /// The next message that is not a heartbeat.
    pub fn next(&mut self) -> Result<Option<Message>, CloseReason> {
        while let Some(incoming) = self.endpoint.next(&mut self.codec, self.now)? {
            if incoming.kind != Kind::Heartbeat {
                return Ok(Some(incoming.frame.into()));
            }
        }
        Ok(None)
    }

    pub fn read(&mut self, bytes: &[u8]) -> Result<Vec<Message>, CloseReason> {
        self.receive(bytes);
        std::iter::from_fn(|| self.next().transpose()).collect()
    }

    pub fn read_chunks<'a>(
        &mut self,
        chunks: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<Vec<Message>, CloseReason> {
        let batches: Result<Vec<_>, _> = chunks.into_iter().map(|chunk| self.read(chunk)).collect();
        Ok(batches?.concat())
    }

    /// Moves the clock, stopping only at the deadlines that the endpoint asks for.
    pub fn advance_ms(&mut self, millis: u64) {
        let end = self.now + Duration::from_millis(millis);
        while let deadline = self.endpoint.deadline(&self.codec)
            && deadline <= end
        {
            self.now = self.now.max(deadline);
            self.endpoint.handle_timeout(&mut self.codec, self.now);
            assert!(self.endpoint.deadline(&self.codec) > self.now, "the deadline is still due");
        }
        self.now = end;
    }
}
