//! Every wire on every transport.

use crate::rig::link::Link;
use crate::rig::*;
use framewire::{App, Frame, Id};
use futures_util::future::join_all;
use std::time::Duration;

/// One wire of each family, with the largest body that it carries.
const FAMILIES: [(&str, usize); 8] = [
    ("native", MIB),
    ("id32-len32", MIB),
    ("len32-main-sub", MIB),
    ("varint", MIB),
    ("sealed16", 60_000),
    ("delimited", MIB),
    ("lines", MIB),
    ("fixed", 10),
];

#[tokio::test]
async fn small_and_large_bodies_reach_a_slow_reader() {
    for (wire, largest) in FAMILIES {
        let app = App::new().fallback(|cx, (), frame| cx.reply(&frame));
        let mut setup = Setup { app, ..Setup::new(3, wire).on(&schemes()) };
        // Compressing megabytes takes seconds in a debug build, and `sealed16` does compress.
        if wire == "native" {
            setup.wire = framewire::Wire::native_compressing_above(usize::MAX);
        }
        let rig = setup.start().await;
        let id = Id::new(rig.wire.has_id().into());
        let letters: Vec<u8> = noise(1, largest).iter().map(|byte| b'a' + byte % 26).collect();
        let bodies = [1, largest, 5, largest, 10].map(|len| &letters[..len]);
        join_all(rig.running.addresses().iter().map(async |address| {
            let link = Link::new(address, Duration::from_millis(1)).await;
            let client = soon(rig.builder().connect(&link.address)).await.unwrap();
            bodies.iter().for_each(|body| client.send(&Frame::new(id, body)).unwrap());
            for body in bodies {
                assert!(client.take().await.body == body, "{wire} on {address}");
            }
            assert_eq!(soon(client.close()).await.kind, framewire::CloseKind::Closed);
        }))
        .await;
    }
}

#[tokio::test]
async fn more_than_the_socket_holds_arrives_before_a_kick() {
    for wire in WIRES {
        let mut setup = Setup::new(1, wire).on(&schemes()).limits(|l| l.backlog = 16 * MIB);
        if wire == "native" {
            setup.wire = framewire::Wire::native_compressing_above(usize::MAX);
        }
        let rig = setup.start().await;
        let body = noise(1, MIB);
        for address in rig.running.addresses() {
            let link = Link::to(address).await;
            let client = soon(rig.builder().connect(&link.address)).await.unwrap();
            client.call(ECHO, b"").await;
            let id = rig.handle.sessions().await[0].id;
            for _ in 0..8 {
                rig.handle.send(id, &Frame::new(ECHO, &body)).await.unwrap();
            }
            rig.handle.kick(id, "");
            rig.next_end().await;
            for _ in 0..8 {
                assert!(client.take().await.body == body, "{wire} on {address}");
            }
            client.end().await;
        }
    }
}

#[tokio::test]
async fn listeners_share_rooms() {
    for setup in setups() {
        let rig = setup.on(&schemes()).start().await;
        let members = join_all(rig.running.addresses().iter().map(async |address| {
            let client = soon(rig.builder().connect(address)).await.unwrap();
            client.call(JOIN, b"a").await;
            client
        }))
        .await;
        for (speaker, scheme) in members.iter().zip(schemes()) {
            let body = format!("a word from {scheme}").repeat(200).into_bytes();
            speaker.put(TO_ROOM, &body).await;
            for member in &members {
                assert!(member.take().await.body == body);
            }
        }
    }
}
