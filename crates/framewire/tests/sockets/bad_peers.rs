//! Promise 6: one bad peer or handler hurts only itself.

use crate::rig::*;
use framewire::{CloseKind, Frame};
use futures_util::future::join_all;
use std::io::{IoSlice, Write};

const HTTP: &[u8] = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";
/// The start of a ClientHello.
const TLS: &[u8] = b"\x16\x03\x01\x02\x00\x01\x00\x7f\xfc\x03\x03";

/// Bystanders on every shard are still served after `bytes` have been refused for `words`.
async fn refused(setup: Setup, cases: &[(&[u8], &str)]) {
    let rig = setup.start().await;
    let bystanders = join_all((0..3).map(|_| rig.member(b"a"))).await;
    for (bytes, words) in cases {
        let mut peer = rig.raw().await;
        peer.write(bytes).await;
        peer.expect_drop(words).await;
        join_all(bystanders.iter().map(|bystander| bystander.call(ECHO, b"unharmed"))).await;
    }
    assert_eq!(rig.handle.stats().await.sessions, 3);
}

#[tokio::test]
async fn a_bad_length_closes_its_connection_and_is_named() {
    let header = |len: i32| [ECHO.to_le_bytes(), len.to_le_bytes()].concat();
    for setup in layout_setups() {
        let cases = [
            (&header(-5)[..], "the length field is -5, but must not be negative"),
            (&header(1048577), "the length field is 1048577, past the limit of 1048576"),
        ];
        refused(setup, &cases).await;
    }
}

#[tokio::test]
async fn a_bad_sealed_frame_closes_its_connection_and_is_named() {
    for threads in THREADS {
        let cases: [(&[u8], _); 2] = [
            (&[2, 0, 0, 0], "the length field is 2, but must be at least 5"),
            (&[6, 0, 0, 0x34, 0x12, 1, 0, 9], "the checksum field is 0x1234"),
        ];
        refused(Setup::new(threads, "sealed16"), &cases).await;
    }
}

#[tokio::test]
async fn a_body_that_inflates_past_the_limit_closes_its_session() {
    for wire in ["sealed16", "native"] {
        for threads in THREADS {
            let setup = Setup::new(threads, wire).limits(|limits| limits.max_message = 10_000);
            let rig = setup.start().await;
            let (client, bystander) = (rig.client().await, rig.client().await);
            client.call(ECHO, &[0; 10_000]).await;
            client.put(ECHO, &[0; 10_001]).await;
            let words = "inflates past the limit of 10000";
            assert_reason(&rig.next_end().await, CloseKind::Violation, words);
            client.end().await;
            bystander.call(ECHO, b"unharmed").await;
        }
    }
}

#[tokio::test]
async fn messages_before_a_bad_frame_are_still_answered() {
    for setup in layout_setups() {
        let rig = setup.start().await;
        let mut peer = rig.raw().await;
        peer.write(&[frame(ECHO, b"good"), vec![0xff; 8]].concat()).await;
        assert_eq!(peer.rest().await, frame(ECHO, b"good"));
    }
}

#[tokio::test]
async fn a_panic_closes_its_session_and_is_logged_but_not_told() {
    for setup in setups() {
        let rig = setup.start().await;
        let members = join_all((0..4).map(|_| rig.member(b"a"))).await;
        let (unlucky, others) = members.split_first().unwrap();
        unlucky.put(PANIC, b"").await;
        assert!(!unlucky.end().await.detail.contains("bug"));
        assert_reason(&rig.next_end().await, CloseKind::HandlerFailed, "a bug in the game");
        log::expect(&["handler failed", "a bug in the game"]).await;
        others[0].put(TO_ROOM, b"a goes on").await;
        for other in others {
            assert_eq!(other.take().await.frame(), Frame::new(TO_ROOM, "a goes on"));
        }
    }
}

#[tokio::test]
async fn the_log_says_what_a_stranger_speaks_on_the_native_wire() {
    for threads in THREADS {
        let cases = [
            (&b"hello, server"[..], "not on the native wire: its first bytes are 68"),
            (b"\xf7FW\xf7\x09", "version 9 of the native wire"),
            (HTTP, "speaks HTTP"),
            (TLS, "speaks TLS"),
            (b"PROXY TCP4 ", "the PROXY protocol, which is not turned on"),
        ];
        refused(Setup::new(threads, "native"), &cases).await;
    }
}

#[tokio::test]
async fn the_log_says_what_a_stranger_speaks_on_a_layout() {
    let native = b"\xf7FW\xf7\x01\x20\x05\x80\x80\x40\0\0";
    for setup in layout_setups() {
        let cases =
            [(HTTP, "speaks HTTP"), (TLS, "speaks TLS"), (native, "speaks the native wire")];
        refused(setup, &cases).await;
    }
}

#[cfg(all(feature = "tls", feature = "ws"))]
#[tokio::test]
async fn the_log_says_when_the_scheme_is_wrong() {
    refused(Setup::new(1, "native").on(&["tls"]), &[(HTTP, "does not speak TLS")]).await;
    let cases = [
        (TLS, "expected WebSocket, but the peer speaks TLS"),
        (b"\xf7FW\xf7\x01", "expected WebSocket, but the peer speaks the native wire"),
        (HTTP, "an HTTP request that is not a WebSocket"),
    ];
    refused(Setup::new(1, "native").on(&["ws"]), &cases).await;
}

#[tokio::test]
async fn a_stalled_handshake_is_dropped_at_its_deadline() {
    let starts = [("tcp", &b"\xf7FW"[..]), ("tls", TLS), ("ws", &HTTP[..20]), ("wss", b"")];
    let starts = starts.into_iter().filter(|(scheme, _)| schemes().contains(scheme));
    join_all(starts.map(async |(scheme, start)| {
        let setup = Setup::new(3, "native").on(&[scheme]);
        let rig = setup.limits(|limits| limits.handshake_timeout = BRIEF).start().await;
        let mut peer = rig.raw().await;
        peer.write(start).await;
        peer.expect_drop("handshake_timeout of 200ms").await;
        assert_eq!(rig.stop().await, []);
    }))
    .await;
}

#[tokio::test]
async fn a_stalled_frame_is_dropped_at_its_deadline() {
    let rig = Setup::new(1, LAYOUT).limits(|limits| limits.frame_timeout = BRIEF).start().await;
    let (mut quiet, mut stalled) = (rig.raw().await, rig.raw().await);
    stalled.write(&frame(ECHO, b"never finished")[..12]).await;
    stalled.expect_drop("a frame stalled after 12 bytes").await;
    quiet.call(ECHO, b"silence between frames is allowed").await;
}

#[tokio::test]
async fn a_client_cannot_choose_the_kind_of_end_that_the_server_records() {
    use framewire::proto::{Codec, Endpoint, Time};
    let rig = Setup::new(1, "native").start().await;
    let mut codec =
        Codec::new(rig.wire.clone(), framewire::Direction::ToServer, Default::default());
    let mut client = Endpoint::client(&mut codec, Default::default(), Time::ZERO);
    let mut peer = rig.raw().await;
    client.close(&mut codec, Time::ZERO, CloseKind::Replaced.because("not true"));
    while !client.has_ended() {
        let mut output = Vec::new();
        while client.wants_transmit(&codec, Time::ZERO) {
            let write = |slices: &[IoSlice]| output.write_vectored(slices);
            client.transmit(&mut codec, Time::ZERO, write).unwrap();
        }
        peer.write(&output).await;
        client.receive(&mut codec, Time::ZERO, &peer.read(1).await);
    }
    assert_reason(&rig.next_end().await, CloseKind::Closed, "the client says replaced: not true");
}
