//! Promise 4: nobody waits on a receiver.

use crate::rig::*;
use framewire::{CloseKind, Frame, Latest};

#[tokio::test]
async fn a_member_that_never_reads_is_closed_and_its_room_goes_on() {
    for setup in setups() {
        let rig = setup.limits(|limits| limits.broadcast_rate = 1000 * MIB).start().await;
        let (speaker, listener) = (rig.member(b"a").await, rig.member(b"a").await);
        // A client whose events are not taken stops reading, or on the native wire acknowledging.
        let deaf = rig.member(b"a").await;
        let mut sent = 0;
        while rig.handle.stats().await.sessions == 3 {
            let body = numbered(b'a', 0, sent, 64 * KIB);
            speaker.call(TO_ROOM, &body).await;
            assert!(listener.take().await.body == body);
            sent += 1;
            assert!(sent < 2000, "the backlog has no bound");
        }
        assert_reason(&rig.next_end().await, CloseKind::SlowConsumer, "the limit of 4194304");
        speaker.call(TO_ROOM, b"a goes on").await;
        assert_eq!(listener.take().await.body, b"a goes on");

        let mut tally = Tally::new();
        while let Ok(packet) = soon(deaf.next_packet()).await {
            tally.check(&packet.body);
        }
    }
}

#[tokio::test]
async fn a_flooder_is_paused_and_gets_nobody_closed() {
    for setup in setups() {
        let setup = setup.limits(|limits| {
            (limits.max_message, limits.backlog) = (16 * KIB, 256 * KIB);
            (limits.broadcast_burst, limits.broadcast_rate) = (64 * KIB, 1);
        });
        let rig = setup.start().await;
        let (flooder, member) = (rig.client().await, rig.member(b"a").await);
        for number in 0..2000 {
            flooder.put(TO_ROOM, &numbered(b'a', 0, number, 1000)).await;
        }
        let mut tally = Tally::new();
        // 65 frames fit the burst, and the one that passes it is the last.
        for _ in 0..66 {
            tally.check(&member.take().await.body);
        }
        for _ in 0..20 {
            member.call(TO_ROOM, b"a is still usable").await;
        }
        assert_eq!(rig.handle.stats().await.sessions, 2);
    }
}

#[tokio::test]
async fn a_paused_flooder_loses_nothing() {
    for setup in setups() {
        let setup =
            setup.limits(|limits| (limits.broadcast_burst, limits.broadcast_rate) = (KIB, 4 * MIB));
        let rig = setup.start().await;
        let (flooder, member) = (rig.client().await, rig.member(b"a").await);
        for number in 0..400 {
            flooder.put(TO_ROOM, &numbered(b'a', 0, number, 1000)).await;
        }
        let mut tally = Tally::new();
        for _ in 0..400 {
            tally.check(&member.take().await.body);
        }
    }
}

#[tokio::test]
async fn a_peer_that_sends_without_end_does_not_starve_its_shard() {
    for setup in layout_setups() {
        let mut setup = setup;
        setup.app = game().fallback(|_, (), _| Ok(()));
        let rig = setup.start().await;
        let mut socket = rig.raw().await.socket.into_std().unwrap();
        socket.set_nonblocking(false).unwrap();
        let stop = socket.try_clone().unwrap();
        let flood = frame(99, b"").repeat(64 * KIB);
        let flooder =
            std::thread::spawn(
                move || {
                    while std::io::Write::write_all(&mut socket, &flood).is_ok() {}
                },
            );
        let received = async || rig.handle.stats().await.received.iter().next().unwrap().1.messages;
        until(async || received().await > 0).await;
        for _ in 0..3 {
            rig.client().await.call(ECHO, b"served").await;
        }
        assert!(!flooder.is_finished());
        stop.shutdown(std::net::Shutdown::Both).unwrap();
        flooder.join().unwrap();
    }
}

#[tokio::test]
async fn snapshots_replace_each_other_for_a_member_that_has_stopped_reading() {
    const SNAPSHOTS: u32 = 400;
    for setup in layout_setups() {
        let rig = setup.start().await;
        let mut member = rig.raw().await;
        member.call(JOIN, b"a").await;
        for number in 0..SNAPSHOTS {
            let body = [&number.to_le_bytes()[..], &[0; 100 * KIB]].concat();
            rig.handle.broadcast("a", &Latest(0, &Frame::new(TO_ROOM, &body))).await.unwrap();
        }
        let mut seen = Vec::new();
        while seen.last() != Some(&(SNAPSHOTS - 1)) {
            seen.push(u32::from_le_bytes(member.take().await.1[..4].try_into().unwrap()));
        }
        assert!(seen.is_sorted_by(|a, b| a < b) && seen.len() < SNAPSHOTS as usize, "{seen:?}");
        member.call(ECHO, b"still here").await;
    }
}
