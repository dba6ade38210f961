//! An honest client and server under any schedule of sends, short writes, pauses and cuts.
//!
//! Each handles every message of the other once, and in order.

#![no_main]

use arbitrary::Arbitrary;
use framewire::proto::native::Handshake;
use framewire::proto::{CloseKind, Direction, Frame, Kind, Link, Time};
use framewire_fuzz::{End, MAX_MESSAGE, Received};

const CLIENT: usize = 0;
const SERVER: usize = 1;
const NOW: Time = Time::ZERO;

/// The flag picks the server.
#[derive(Arbitrary, Debug)]
enum Step {
    Send(bool, u16),
    Transmit(bool, u8),
    Deliver(bool, u8),
    Handle(bool),
    Cut { server_notices: bool },
}

struct Pair {
    ends: [End; 2],
    /// The server's end of a connection that has not yet named its session.
    stranger: Option<End>,
    /// Bytes on their way from each end.
    flying: [Vec<u8>; 2],
    sent: [Vec<Vec<u8>>; 2],
    handled: [Vec<Received>; 2],
}

impl Pair {
    fn send(&mut self, from: usize, len: usize) {
        let number = self.sent[from].len();
        // Even messages compress, and odd ones do not.
        let body: Vec<u8> = (0..len).map(|at| ((number % 2 * at * at * 31) >> 3) as u8).collect();
        let End { codec, endpoint } = &mut self.ends[from];
        endpoint.send(codec, Kind::Message, &Frame::new(number as u32, &body)).unwrap();
        self.sent[from].push(body);
    }

    fn transmit(&mut self, from: usize, room: usize) {
        let bytes = self.ends[from].transmit(NOW, room);
        // A server that has not noticed the cut writes into the old connection.
        if from == CLIENT || self.stranger.is_none() {
            self.flying[from].extend(bytes);
        }
    }

    fn deliver(&mut self, from: usize, len: usize) {
        let bytes: Vec<_> = self.flying[from].drain(..len.min(self.flying[from].len())).collect();
        let Some(stranger) = self.stranger.as_mut().filter(|_| from == CLIENT) else {
            self.ends[1 - from].receive(NOW, &bytes);
            return;
        };
        if let Some(Handshake::Resume(request)) = stranger.receive(NOW, &bytes) {
            let End { codec, endpoint } = &mut self.ends[SERVER];
            endpoint.resume(codec, NOW, &request).unwrap();
            self.stranger = None;
        }
    }

    fn handle(&mut self, at: usize) {
        self.ends[at].drain(NOW, &mut self.handled[at]).unwrap();
    }

    fn cut(&mut self, server_notices: bool) {
        for end in &mut self.ends[..=usize::from(server_notices)] {
            end.endpoint.cut(NOW, CloseKind::ConnectionLost.because(""));
            assert_eq!(end.endpoint.link(), Link::Detached);
        }
        let End { codec, endpoint } = &mut self.ends[CLIENT];
        endpoint.reconnect(codec, NOW);
        self.stranger = Some(End::new(codec.wire(), Direction::ToClient));
        self.flying = Default::default();
    }

    fn settle(&mut self) {
        loop {
            for at in [CLIENT, SERVER] {
                self.handle(at);
                self.transmit(at, usize::MAX);
            }
            if self.flying.iter().all(Vec::is_empty) {
                return;
            }
            self.deliver(CLIENT, usize::MAX);
            self.deliver(SERVER, usize::MAX);
        }
    }
}

libfuzzer_sys::fuzz_target!(|steps: Vec<Step>| {
    let (flying, sent, handled) = Default::default();
    let mut pair = Pair { ends: End::native_pair(), stranger: None, flying, sent, handled };
    for step in steps {
        match step {
            Step::Send(from, len) => pair.send(from.into(), usize::from(len) % (MAX_MESSAGE + 1)),
            Step::Transmit(from, room) => pair.transmit(from.into(), room.into()),
            Step::Deliver(from, len) => pair.deliver(from.into(), len.into()),
            Step::Handle(at) => pair.handle(at.into()),
            Step::Cut { server_notices } => pair.cut(server_notices),
        }
    }
    pair.settle();
    for from in [CLIENT, SERVER] {
        let handled = pair.handled[1 - from].iter().map(|message| (message.id.main, &message.body));
        assert!(handled.eq((0..).zip(&pair.sent[from])), "the messages of end {from} differ");
    }
});
