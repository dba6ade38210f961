use crate::process::{ANY_PORT, Process};
use framewire::{Client, Frame, Wire};
use std::process::Command;

const MEASURE: &str = env!("CARGO_BIN_EXE_measure");

#[tokio::test]
async fn the_typed_relay_returns_every_bit() {
    let server = Process::start(MEASURE, &["relay", "--wire", "id32-len32", "--listen", ANY_PORT]);
    let connect = || Client::builder().wire(Wire::load("id32-len32").unwrap()).connect(&server.url);
    let (ada, kit) = (connect().await.unwrap(), connect().await.unwrap());
    for (client, body) in [(&ada, "room"), (&kit, "room, and more")] {
        client.send(&Frame::new(2, body)).unwrap();
        assert_eq!(client.next_packet().await.unwrap().frame(), Frame::new(2, body));
    }
    // The second is full of signalling NaNs.
    for body in [Vec::from_iter(0..32), [1, 0, 0x80, 0xff].repeat(16)] {
        for id in [4, 1, 3] {
            ada.send(&Frame::new(id, &body)).unwrap();
        }
        for (client, id) in [(&ada, 1), (&ada, 3), (&kit, 4), (&kit, 3)] {
            assert_eq!(client.next_packet().await.unwrap().frame(), Frame::new(id, &body));
        }
    }
}

#[test]
fn ticks_are_measured_and_their_snapshots_arrive() {
    let args = ["ticks", "--rooms", "3", "--seconds", "1", "--listen", ANY_PORT];
    let mut server = Process::start(MEASURE, &args);
    let players = Command::new(MEASURE).args(["players", &server.url, "--rooms", "3"]).output();
    let players = players.unwrap();
    assert!(players.status.success(), "{players:?}");
    let report = std::io::read_to_string(&mut server.stdout).unwrap();
    assert!(report.starts_with("3 rooms of 4") && report.contains("p99.9"), "{report}");
}
