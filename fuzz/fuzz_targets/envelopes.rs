//! A node with a player and a room survives whatever another node sends it.

#![no_main]

use arbitrary::Arbitrary;
use framewire::testing::Simulation;
use framewire::{App, Frame, Result, Room, RoomCx, Server, SessionId};
use std::time::{Duration, Instant};

/// Ids are random, so no input could guess the node's own. It is spliced in.
#[derive(Arbitrary, Debug)]
enum Piece<'a> {
    Byte(u8),
    Bytes(&'a [u8]),
    OwnNode,
}

#[derive(Arbitrary, Debug)]
enum Step<'a> {
    /// Has the right length before it.
    Notice(Vec<Piece<'a>>),
    Raw(&'a [u8]),
    Join,
    LosePeer,
}

struct Table;

impl Room for Table {
    type Params = ();
    type Guest = ();

    fn open(_: &mut RoomCx, (): ()) -> Result<Self> {
        Ok(Self)
    }

    fn on_join(&mut self, cx: &mut RoomCx, _: SessionId, (): ()) -> Result {
        cx.broadcast(&Frame::new(1, "seated"))
    }
}

fn notice(pieces: &[Piece<'_>], node: u32) -> Vec<u8> {
    let mut body = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Byte(byte) => body.push(*byte),
            Piece::Bytes(bytes) => body.extend(*bytes),
            Piece::OwnNode => {
                body.extend([0, 7, 14, 21].map(|shift| (node >> shift) as u8 | 0x80));
                body.push((node >> 28) as u8);
            }
        }
    }
    [&(body.len() as u32).to_le_bytes()[..], &body].concat()
}

libfuzzer_sys::fuzz_target!(|steps: Vec<Step<'_>>| {
    const PEER: u32 = 1;
    let app = App::<()>::new().on_raw(1, |cx, _, _| cx.join("")).room::<Table>();
    let (node, mut gateway) = Simulation::nodes([Server::new(app)]).unwrap().remove(0);
    gateway.open(Instant::now() + Duration::from_secs(3600));
    let player = node.connect();
    for step in steps {
        gateway.add_peer(PEER);
        let is_lost = match step {
            Step::Notice(pieces) => gateway.receive(PEER, &notice(&pieces, gateway.id())).is_err(),
            Step::Raw(bytes) => gateway.receive(PEER, bytes).is_err(),
            Step::Join => player.send(&Frame::new(1, "")).is_err(),
            Step::LosePeer => true,
        };
        if is_lost {
            gateway.lose_peer(PEER);
        }
        node.advance(Duration::from_millis(2));
        gateway.transmit(|_, _| {});
    }
});
