//! Plain sockets that send the golden frames, as a shipped client would.

use crate::process::{ANY_PORT, Process};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

struct Peer(TcpStream);

impl Peer {
    fn connect(server: &Process) -> Self {
        let socket = TcpStream::connect(server.url.strip_prefix("tcp://").unwrap()).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        Self(socket)
    }

    fn send(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.write_all(bytes).unwrap();
        self
    }

    #[track_caller]
    fn expect(&mut self, bytes: &[u8]) {
        let mut arrived = vec![0; bytes.len()];
        self.0.read_exact(&mut arrived).unwrap();
        assert_eq!(hex::encode(arrived), hex::encode(bytes));
    }

    #[track_caller]
    fn expect_end(&mut self) {
        assert_eq!(self.0.read(&mut [0]).unwrap(), 0);
    }
}

/// The example for `wire`, and that wire's golden frames.
fn start(wire: &str) -> (Process, Vec<Vec<u8>>) {
    let path = format!("{}/../spec/vectors/{wire}.json", env!("CARGO_MANIFEST_DIR"));
    let file: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let frames = file["frames"].as_array().unwrap().iter();
    let frames = frames.map(|frame| hex::decode(frame["wire"].as_str().unwrap()).unwrap());
    (
        Process::start(env!("CARGO_BIN_EXE_existing"), &[wire, "--listen", ANY_PORT]),
        frames.collect(),
    )
}

/// Two peers, each of which has sent a frame that reached all who were there.
fn meet(server: &Process, first: &[u8], second: &[u8]) -> (Peer, Peer) {
    let mut ada = Peer::connect(server);
    ada.send(first).expect(first);
    let mut kit = Peer::connect(server);
    kit.send(second).expect(second);
    ada.expect(second);
    (ada, kit)
}

#[test]
fn text_chat() {
    let (server, frames) = start("len16");
    let (mut ada, mut kit) = meet(&server, &frames[0], &frames[1]);
    ada.send(&frames.concat());
    kit.expect(&frames.concat());
}

#[test]
fn player_record() {
    let (server, frames) = start("id32-len32");
    let (mut ada, mut kit) = meet(&server, &frames[0], &frames[1]);
    kit.send(&frames[0]).expect_end();
    ada.send(&frames[0]).expect(&frames[0]);
}

#[test]
fn enter_game() {
    let (server, frames) = start("len32be-id32");
    let [enter, probe, nudge, _, _, reply, entered] = &frames[..] else { panic!("{frames:?}") };
    Peer::connect(&server).send(probe).expect_end();

    let mut ada = Peer::connect(&server);
    ada.send(enter).expect(entered);
    // The request that the golden reply answers: a zero byte after the id, and so one byte longer.
    let request = [&[0, 0, 0, reply[3] + 1], &reply[4..8], &[0], &reply[8..]].concat();
    ada.send(nudge).send(&request).expect(reply);

    Peer::connect(&server).send(enter).expect(entered);
    ada.expect_end();
}

#[test]
fn tagged_login() {
    let (server, frames) = start("len32-main-sub");
    let [ada, stranger, logged_in, _] = &frames[..] else { panic!("{frames:?}") };
    Peer::connect(&server).send(ada).expect(logged_in);
    Peer::connect(&server).send(stranger).expect_end();
}

#[test]
fn sealed_protobuf() {
    let (server, frames) = start("sealed16");
    let (mut ada, _kit) = meet(&server, &frames[0], &frames[0]);
    let mut damaged = frames[0].clone();
    *damaged.last_mut().unwrap() ^= 1;
    ada.send(&damaged).expect_end();
}
