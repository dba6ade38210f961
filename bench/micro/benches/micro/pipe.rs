//! A client's encoder and a server's endpoint on one wire.

use framewire_proto::native::{Handshake, Hello, Ticket};
use framewire_proto::{Codec, Direction, Endpoint, Frame, Kind, Limits, Time, Wire};
use std::hint::black_box;

pub struct Pipe {
    client: Codec,
    server: Codec,
    endpoint: Endpoint,
    pub bytes: Vec<u8>,
}

impl Pipe {
    pub fn new(wire: Wire) -> Self {
        // The server never acknowledges, so a native client must be allowed to run ahead for ever.
        let limits = Limits { window: usize::MAX, ..Limits::default() };
        let mut client = Codec::new(wire.clone(), Direction::ToServer, limits.clone());
        let mut server = Codec::new(wire, Direction::ToClient, limits);
        let mut endpoint = Endpoint::server(&server, Time::ZERO);
        let mut peer = Endpoint::client(&mut client, Hello::default(), Time::ZERO);
        while peer.wants_transmit(&client, Time::ZERO) {
            let greeting = output(&mut peer, &mut client);
            if let Some(Handshake::Hello(_)) = endpoint.receive(&mut server, Time::ZERO, &greeting)
            {
                let ticket = Ticket { locator: [0; 16], token: [0; 16] };
                endpoint.accept(&mut server, Time::ZERO, ticket, "");
                peer.receive(&mut client, Time::ZERO, &output(&mut endpoint, &mut server));
            }
        }
        Self { client, server, endpoint, bytes: Vec::new() }
    }

    /// Replaces `bytes` with `count` frames.
    pub fn encode(&mut self, body: &[u8], count: usize) {
        let frame = Frame::new(i32::from(self.client.wire().has_id()), body);
        self.bytes.clear();
        for _ in 0..count {
            self.client.encode(Kind::Message, black_box(&frame), &mut self.bytes).unwrap();
        }
    }

    /// Receives `bytes` in reads of at most `chunk`, and returns how many frames they held.
    pub fn decode(&mut self, chunk: usize) -> usize {
        let mut count = 0;
        for bytes in self.bytes.chunks(chunk) {
            self.endpoint.receive(&mut self.server, Time::ZERO, bytes);
            while let Some(incoming) = self.endpoint.next(&mut self.server, Time::ZERO).unwrap() {
                black_box(incoming.frame.body);
                count += 1;
            }
        }
        count
    }
}

fn output(endpoint: &mut Endpoint, codec: &mut Codec) -> Vec<u8> {
    let mut bytes = Vec::new();
    let written = endpoint
        .transmit(codec, Time::ZERO, |slices| std::io::Write::write_vectored(&mut bytes, slices));
    written.unwrap();
    bytes
}
