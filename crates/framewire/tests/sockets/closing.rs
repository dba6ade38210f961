//! Promise 5: the last message arrives, and each session ends once.

use crate::rig::*;
use framewire::client::Error;
use framewire::{App, CloseKind, Frame, Room, RoomCx, Server};
use futures_util::future::join_all;
use std::time::Duration;
use tokio::io::AsyncWriteExt;

#[tokio::test]
async fn the_last_message_before_a_kick_arrives_despite_unread_input() {
    let last = noise(1, MIB);
    for setup in layout_setups() {
        let rig = setup.start().await;
        let mut peer = rig.raw().await;
        peer.write(&frame(KICK, &last)).await;
        // Closing a socket with this unread would reset it, and destroy the answer.
        peer.write(&frame(ECHO, &[0; 1000]).repeat(4000)).await;
        assert!(peer.rest().await == frame(KICK, &last));
        drop(peer);
        assert_reason(&rig.next_end().await, CloseKind::Kicked, "you asked for it");
        assert_eq!(rig.stop().await, []);
    }
}

#[tokio::test]
async fn a_native_client_gets_the_last_message_and_the_reason_of_a_kick() {
    for threads in THREADS {
        let rig = Setup::new(threads, "native").start().await;
        let client = rig.client().await;
        client.put(KICK, b"last words").await;
        for _ in 0..1000 {
            client.send(&Frame::new(ECHO, &[0; 1000])).unwrap();
        }
        assert_eq!(client.take().await.body, b"last words");
        assert_reason(&client.end().await, CloseKind::Kicked, "you asked for it");
        assert_eq!(rig.stop().await, [CloseKind::Kicked]);
    }
}

#[tokio::test]
async fn replies_follow_a_half_close() {
    for setup in layout_setups() {
        let rig = setup.start().await;
        let mut peer = rig.raw().await;
        let bytes = [frame(ECHO, b"one"), frame(WAIT, b"two"), frame(ECHO, &noise(1, MIB))];
        peer.write(&bytes[..2].concat()).await;
        assert_eq!(peer.take().await.1, b"one");
        let send = async {
            peer.write(&bytes[2]).await;
            peer.socket.shutdown().await.unwrap();
        };
        tokio::join!(send, async { rig.turnstile.add_permits(1) });
        assert!(peer.rest().await == bytes[1..].concat());
        assert_eq!(rig.stop().await, [CloseKind::Closed]);
    }
}

#[tokio::test]
async fn a_peer_that_never_closes_its_half_is_dropped_at_the_deadline() {
    for setup in layout_setups() {
        let rig = setup.limits(|limits| limits.close_timeout = BRIEF).start().await;
        let mut peer = rig.raw().await;
        peer.call(KICK, b"").await;
        rig.until_connections(0).await;
        assert_eq!(rig.stop().await, [CloseKind::Kicked]);
    }
}

#[tokio::test]
async fn each_way_to_end_gives_exactly_one_event() {
    use CloseKind::*;
    for setup in layout_setups() {
        let rig = setup.start().await;
        let mut peers = join_all((0..5).map(|_| rig.raw())).await;
        join_all(peers.iter_mut().map(|peer| peer.call(ECHO, b""))).await;
        peers[0].write(&[frame(KICK, b""), frame(PANIC, b"")].concat()).await;
        peers[1].write(&[frame(PANIC, b""), frame(KICK, b"")].concat()).await;
        peers[2].write(&frame(ECHO, b"cut short")[..10]).await;
        socket2::SockRef::from(&peers[3].socket).set_linger(Some(Duration::ZERO)).unwrap();
        drop(peers);
        rig.until_connections(0).await;
        let mut kinds = rig.stop().await;
        kinds.sort();
        assert_eq!(kinds, [Closed, Kicked, Violation, HandlerFailed, ConnectionLost]);
    }
}

#[tokio::test]
async fn a_shutdown_delivers_what_was_sent_and_waits_for_handlers() {
    for setup in setups() {
        let rig = setup.start().await;
        let members = join_all((0..4).map(|_| rig.member(b"a"))).await;
        members[0].put(WAIT, b"").await;
        let handled = async || rig.handle.stats().await.received.iter().count();
        // A row each for the echo, the join and the wait, and one for the rest.
        until(async || handled().await == 4).await;
        rig.handle.broadcast("a", &Frame::new(TO_ROOM, "goodbye")).await.unwrap();
        let mut drained = Box::pin(rig.handle.drain(Duration::ZERO));
        for member in &members {
            assert_eq!(member.take().await.body, b"goodbye");
            let told =
                if rig.wire.layout().is_some() { CloseKind::Closed } else { CloseKind::Restarting };
            assert_eq!(member.end().await.kind, told);
        }
        assert!(futures_util::FutureExt::now_or_never(&mut drained).is_none());
        rig.turnstile.add_permits(1);
        soon(drained).await;
        assert_eq!(rig.stop().await, [CloseKind::Restarting; 4]);
    }
}

/// A room that stays open until the drain's deadline.
pub struct Match;

impl Room for Match {
    type Params = ();
    type Guest = ();

    fn open(_: &mut RoomCx, (): ()) -> framewire::Result<Self> {
        Ok(Self)
    }
}

/// A server with one player in a match, which keeps a drain going.
pub async fn with_a_match(rig: &Rig) {
    let room = rig.handle.open_room::<Match>(()).await.unwrap();
    let player = rig.handle.sessions().await[0].id;
    rig.handle.enter::<Match>(room, player, ()).await.unwrap();
}

#[tokio::test]
async fn a_drain_refuses_new_sessions_and_lets_a_match_play_and_resume() {
    for threads in THREADS {
        let setup = Setup { app: game().room::<Match>(), ..Setup::new(threads, "native") };
        let rig = setup.start().await;
        let link = link::Link::to(rig.address()).await;
        let player = soon(rig.builder().connect(&link.address)).await.unwrap();
        player.call(ECHO, b"in").await;
        with_a_match(&rig).await;

        let drained = rig.handle.drain(10 * PATIENCE);
        let refusal = soon(rig.builder().connect(rig.address())).await.unwrap_err();
        assert_reason(&refusal, CloseKind::Restarting, "shutting down");
        assert!(rig.handle.open_room::<Match>(()).await.is_err());
        link.cut_after(0);
        player.call(ECHO, b"back").await;
        assert_eq!(link.cuts(), 1);

        // A second drain can only bring the deadline forward.
        soon(rig.handle.drain(Duration::ZERO)).await;
        soon(drained).await;
        assert_eq!(player.end().await.kind, CloseKind::Restarting);
        assert!(matches!(player.send(&Frame::new(ECHO, "")), Err(Error::Closed(_))));
        assert_eq!(rig.stop().await, [CloseKind::Restarting]);
    }
}

#[tokio::test]
async fn dropping_a_server_closes_its_sessions_and_frees_its_port() {
    let rig = Setup::new(3, "native").start().await;
    let (client, address) = (rig.client().await, rig.address().clone());
    drop(rig);
    assert_eq!(client.end().await.kind, CloseKind::Restarting);
    until(async || Server::new(App::<()>::new()).listen(&address).start().await.is_ok()).await;
}
