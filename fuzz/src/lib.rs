//! What the fuzz targets share: one end of a session, and the properties of every layout.

use framewire::proto::native::{Handshake, Hello, Ticket};
use framewire::proto::{
    CloseReason, Codec, Direction, Endpoint, Extras, Frame, Id, Kind, Limits, Time, Wire,
};

/// Small, so that short inputs reach the limits.
pub const MAX_MESSAGE: usize = 600;
pub const WINDOW: usize = 1000;

#[derive(Clone, Debug, PartialEq)]
pub struct Received {
    pub kind: Kind,
    pub id: Id,
    pub extras: Extras,
    pub body: Vec<u8>,
}

/// An endpoint with its codec.
pub struct End {
    pub codec: Codec,
    pub endpoint: Endpoint,
}

impl End {
    /// The end that sends in `direction`.
    pub fn new(wire: &Wire, direction: Direction) -> Self {
        let limits = Limits { max_message: MAX_MESSAGE, window: WINDOW, ..Limits::default() };
        let mut codec = Codec::new(wire.clone(), direction, limits);
        let endpoint = match direction {
            Direction::ToServer => Endpoint::client(&mut codec, Hello::default(), Time::ZERO),
            Direction::ToClient => Endpoint::server(&codec, Time::ZERO),
        };
        Self { codec, endpoint }
    }

    /// A native client and server that have finished their handshake.
    pub fn native_pair() -> [Self; 2] {
        let wire = Wire::native_compressing_above(100);
        let [mut client, mut server] =
            [Direction::ToServer, Direction::ToClient].map(|direction| Self::new(&wire, direction));
        for _ in 0..3 {
            server.receive(Time::ZERO, &client.transmit(Time::ZERO, usize::MAX));
            client.receive(Time::ZERO, &server.transmit(Time::ZERO, usize::MAX));
        }
        [client, server]
    }

    /// Takes bytes, and accepts any hello among them.
    pub fn receive(&mut self, now: Time, bytes: &[u8]) -> Option<Handshake> {
        let handshake = self.endpoint.receive(&mut self.codec, now, bytes);
        if let Some(Handshake::Hello(_)) = handshake {
            let ticket = Ticket { locator: [0; 16], token: [0; 16] };
            self.endpoint.accept(&mut self.codec, now, ticket, "");
        }
        handshake
    }

    /// What a socket with `room` for that many bytes would be given.
    pub fn transmit(&mut self, now: Time, room: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        while bytes.len() < room && self.endpoint.wants_transmit(&self.codec, now) {
            let before = bytes.len();
            let written = self.endpoint.transmit(&mut self.codec, now, |slices| {
                slices.iter().for_each(|slice| bytes.extend_from_slice(slice));
                bytes.truncate(room);
                Ok(bytes.len() - before)
            });
            assert_ne!(written.unwrap(), 0, "it wants to transmit, but has nothing");
        }
        bytes
    }

    /// Moves the waiting messages to `out`.
    pub fn drain(&mut self, now: Time, out: &mut Vec<Received>) -> Result<(), CloseReason> {
        while let Some(incoming) = self.endpoint.next(&mut self.codec, now)? {
            let Frame { id, extras, body } = incoming.frame;
            assert!(body.len() <= MAX_MESSAGE, "a body passed the limit");
            out.push(Received { kind: incoming.kind, id, extras, body: body.into() });
        }
        Ok(())
    }
}

/// The messages in a whole stream, and whether it ended in order.
fn decode(wire: &Wire, to: Direction, stream: &[u8], chunk: usize) -> (Vec<Received>, bool) {
    let (mut end, mut messages) = (End::new(wire, to.reverse()), Vec::new());
    let result = stream.chunks(chunk).try_for_each(|bytes| {
        end.receive(Time::ZERO, bytes);
        end.drain(Time::ZERO, &mut messages)
    });
    end.endpoint.receive_eof(Time::ZERO);
    let reason = result.and_then(|()| end.drain(Time::ZERO, &mut messages));
    let kind = reason.expect_err("the input has ended").kind;
    (messages, kind == framewire::proto::CloseKind::Closed)
}

/// However a stream is split it gives the same messages, and whatever is sent arrives unchanged.
pub fn check_layout(wire: &Wire, bytes: &[u8], chunk: usize) {
    for to in [Direction::ToServer, Direction::ToClient] {
        let whole = decode(wire, to, bytes, usize::MAX);
        assert_eq!(whole, decode(wire, to, bytes, chunk), "splitting changed the result");

        let seen = whole.0.iter().map(|Received { id, extras, body, .. }| Frame {
            id: *id,
            extras: *extras,
            body,
        });
        let (mut sender, mut stream) = (End::new(wire, to), Vec::new());
        let sent: Vec<_> = (seen.chain([Frame::new(0, bytes)]))
            .filter(|frame| sender.codec.encode(Kind::Message, frame, &mut stream).is_ok())
            .collect();
        let (arrived, is_clean) = decode(wire, to, &stream, chunk);
        let arrived = arrived.iter().map(|m| Frame { id: m.id, extras: m.extras, body: &m.body });
        assert_eq!(sent, arrived.collect::<Vec<_>>());
        assert!(is_clean, "what was sent left bytes over");
    }
}
