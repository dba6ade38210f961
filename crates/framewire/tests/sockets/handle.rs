//! Acting on a server from outside.

use crate::rig::*;
use framewire::{Audience, CloseKind, Frame, SendError, TrySendError};
use futures_util::future::join_all;
use std::sync::{Arc, Barrier};

#[tokio::test]
async fn sends_from_another_thread_keep_their_order() {
    for setup in setups() {
        let rig = setup.start().await;
        let members = join_all((0..4).map(|_| rig.member(b"a"))).await;
        let (handle, ids) = (rig.handle.clone(), rig.handle.members("a").await);
        let sender = std::thread::spawn(move || {
            for number in 0..900 {
                let body = numbered(0, 0, number, 20);
                let frame = Frame::new(ECHO, &body);
                match number % 3 {
                    0 => ids.iter().try_for_each(|id| handle.try_send(*id, &frame)),
                    1 => handle.try_broadcast("a", &frame),
                    _ => handle.try_broadcast(Audience::EVERYONE, &frame),
                }
                .unwrap();
            }
        });
        for member in &members {
            let mut tally = Tally::new();
            for _ in 0..900 {
                tally.check(&member.take().await.body);
            }
        }
        sender.join().unwrap();
    }
}

#[tokio::test]
async fn it_lists_and_kicks_and_a_stale_id_misses() {
    for setup in setups() {
        let rig = setup.start().await;
        let first = rig.member(b"a").await;
        let sessions = rig.handle.sessions().await;
        let id = sessions[0].id;
        assert!(sessions.len() == 1 && sessions[0].peer.ip().is_loopback());
        assert_eq!(
            (rig.handle.members("a").await, rig.handle.rooms()),
            (vec![id], vec![b"a".into()])
        );

        rig.handle.send(id, &Frame::new(ECHO, "last")).await.unwrap();
        rig.handle.kick(id, "banned");
        assert_eq!(first.take().await.body, b"last");
        first.end().await;
        assert_reason(&rig.next_end().await, CloseKind::Kicked, "banned");
        rig.until_connections(0).await;
        assert!(rig.handle.rooms().is_empty());

        // One of these takes the first one's place in its shard.
        let heirs = join_all((0..3).map(|_| rig.client())).await;
        rig.handle.send(id, &Frame::new(ECHO, "stale")).await.unwrap();
        rig.handle.kick(id, "stale");
        rig.handle.broadcast(Audience::EVERYONE, &Frame::new(ECHO, "fresh")).await.unwrap();
        for heir in &heirs {
            assert_eq!(heir.take().await.body, b"fresh");
        }
    }
}

#[tokio::test]
async fn a_busy_shard_makes_try_send_full_and_send_wait() {
    const BLOCK: i32 = 20;
    let barrier = Arc::new(Barrier::new(2));
    let inside = barrier.clone();
    let app = game().on_raw(BLOCK, move |_, (), _| {
        inside.wait();
        inside.wait();
        Ok(())
    });
    let setup = Setup { app, ..Setup::new(1, LAYOUT) };
    let rig = setup.limits(|limits| limits.backlog = 200 * MIB).start().await;
    let mut peer = rig.raw().await;
    peer.call(ECHO, b"").await;
    let id = rig.handle.sessions().await[0].id;
    peer.write(&frame(BLOCK, b"")).await;
    barrier.wait();

    let body = |number| numbered(0, 0, number, 64 * KIB);
    let is_full =
        |n: &u32| rig.handle.try_send(id, &Frame::new(ECHO, &body(*n))) == Err(TrySendError::Full);
    let accepted = (0..2000).find(is_full).unwrap();
    let last = body(accepted);
    let last = Frame::new(ECHO, &last);
    let mut waiting = Box::pin(rig.handle.send(id, &last));
    assert!(futures_util::FutureExt::now_or_never(&mut waiting).is_none());
    barrier.wait();
    soon(waiting).await.unwrap();
    let mut tally = Tally::new();
    for _ in 0..=accepted {
        tally.check(&peer.take().await.1);
    }
    let too_long = rig.handle.send(id, &Frame::new(ECHO, &vec![0; MIB + 1])).await;
    assert_eq!(too_long, Err(SendError::TooLong { len: MIB + 1, max: MIB }));
}
