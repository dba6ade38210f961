//! A server's limits on connections and memory, just below and just above.

use crate::rig::*;
use framewire::{CloseKind, Frame};
use futures_util::future::join_all;

#[tokio::test]
async fn at_max_connections_those_never_heard_go_first() {
    for setup in layout_setups() {
        let rig = setup.limits(|limits| limits.max_connections = 4).start().await;
        let mut talkers = vec![rig.raw().await];
        let silent = rig.raw().await;
        talkers.extend([rig.raw().await, rig.raw().await]);
        join_all(talkers.iter_mut().map(|peer| peer.call(ECHO, b"heard"))).await;
        rig.until_connections(4).await;

        talkers.push(rig.raw().await);
        talkers[3].call(ECHO, b"in its place").await;
        silent.expect_drop("max_connections (4)").await;
        rig.raw().await.expect_drop("max_connections (4)").await;
        join_all(talkers.iter_mut().map(|peer| peer.call(ECHO, b"unharmed"))).await;

        talkers.pop();
        rig.until_connections(3).await;
        rig.raw().await.call(ECHO, b"room again").await;
    }
}

#[tokio::test]
async fn a_native_client_past_a_connection_limit_is_told_which() {
    type Change = fn(&mut framewire::Limits);
    let cases: [(Change, _); 2] = [
        (|limits| limits.max_connections = 3, "max_connections (3)"),
        (|limits| limits.max_connections_per_address = Some(3), "max_connections_per_address (3)"),
    ];
    for (change, words) in cases {
        for threads in THREADS {
            let rig = Setup::new(threads, "native").limits(change).start().await;
            let mut clients = join_all((0..3).map(|_| rig.client())).await;
            let refusal = soon(rig.builder().connect(rig.address())).await.unwrap_err();
            assert_reason(&refusal, CloseKind::Overloaded, words);
            soon(clients.remove(0).close()).await;
            rig.until_connections(2).await;
            rig.client().await;
        }
    }
}

#[tokio::test]
async fn the_limit_for_each_address_counts_proxied_clients_and_whole_ipv6_subnets() {
    for setup in layout_setups() {
        let setup = setup.limits(|limits| limits.max_connections_per_address = Some(2));
        let rig = setup.start_with(|server| server.proxy_protocol(true)).await;
        let mut admitted = Vec::new();
        for (source, has_room) in [
            ("TCP4 192.0.2.1 192.0.2.9", true),
            ("TCP4 192.0.2.1 192.0.2.9", true),
            ("TCP4 192.0.2.1 192.0.2.9", false),
            ("TCP4 192.0.2.2 192.0.2.9", true),
            ("TCP6 2001:db8::1 2001:db8::9", true),
            ("TCP6 2001:db8::2 2001:db8::9", true),
            ("TCP6 2001:db8::3 2001:db8::9", false),
            ("TCP6 2001:db8:0:1::1 2001:db8::9", true),
        ] {
            let mut peer = rig.raw().await;
            peer.write(format!("PROXY {source} 1 2\r\n").as_bytes()).await;
            if has_room {
                peer.call(ECHO, b"in").await;
                admitted.push(peer);
            } else {
                assert_eq!(peer.until_dropped().await, b"", "{source}");
            }
        }
        assert_eq!(rig.handle.stats().await.closes[&CloseKind::Overloaded], 2);
    }
}

#[tokio::test]
async fn past_max_buffered_the_largest_holder_goes() {
    for setup in layout_setups() {
        let rig = setup.limits(|limits| limits.max_buffered = 900 * KIB).start().await;
        let whole = frame(ECHO, &noise(1, MIB));
        let (mut small, mut large) = (rig.raw().await, rig.raw().await);
        small.write(&whole[..50 * KIB]).await;
        large.write(&whole[..350 * KIB]).await;
        until(async || rig.handle.stats().await.buffered >= 400 * KIB).await;
        assert_eq!(rig.handle.stats().await.sessions, 2);

        // The server may drop it before the last byte.
        let _ =
            tokio::io::AsyncWriteExt::write_all(&mut large.socket, &whole[350 * KIB..MIB]).await;
        large.expect_drop("max_buffered (921600 bytes)").await;
        let stats = rig.handle.stats().await;
        assert!(stats.sessions == 1 && stats.buffered < 200 * KIB, "{stats:?}");
    }
}

#[tokio::test]
async fn past_max_buffered_a_detached_session_goes_before_a_larger_one() {
    let setup = Setup::new(1, "native").limits(|limits| limits.max_buffered = 2 * MIB);
    let rig = setup.start().await;
    let link = link::Link::to(rig.address()).await;
    let away = soon(rig.builder().connect(&link.address)).await.unwrap();
    away.call(ECHO, b"").await;
    let away_id = rig.handle.sessions().await[0].id;
    link.go_down();
    away.put(ECHO, b"").await;
    until(async || rig.handle.stats().await.suspended == 1).await;
    let limits = framewire::Limits { window: 1, ..patient_limits() };
    let deaf = soon(rig.builder().limits(limits).connect(rig.address())).await.unwrap();
    deaf.call(ECHO, b"").await;
    let deaf_id = rig.handle.sessions().await.iter().find(|it| it.id != away_id).unwrap().id;

    let body = noise(1, 10 * KIB);
    for (id, count) in [(away_id, 30), (deaf_id, 300)] {
        for _ in 0..count {
            rig.handle.send(id, &Frame::new(ECHO, &body)).await.unwrap();
        }
    }
    // Closing the larger one alone would have been enough.
    for _ in 0..2 {
        assert_reason(&rig.next_end().await, CloseKind::Overloaded, "max_buffered");
    }
}
