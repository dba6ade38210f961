//! The default limits, just below and just above.

use crate::messages::*;
use framewire::client::Error;
use framewire::testing::{Break, Player, Simulation};
use framewire::{
    App, Audience, CloseKind, Frame, Latest, Limits, SendError, Server, TrySendError, Wire,
};

const MIB: usize = 1 << 20;

fn app(diary: &Diary) -> App {
    App::new()
        .provide(diary.clone())
        .on_raw(1, |cx, _, frame| cx.send(&frame))
        .on_raw(2, |cx, _, frame| cx.broadcast(Audience::EVERYONE.except(cx.id()), &frame))
        .on_disconnect(async |cx, _, reason| note(cx, reason))
}

fn noise(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

fn count(player: &Player) -> usize {
    events(player)
        .iter()
        .filter(|event| matches!(event, framewire::client::Event::Message(_)))
        .count()
}

#[tokio::test]
async fn a_message_may_have_exactly_one_mebibyte() {
    for wire in both_wires() {
        let simulation = simulate(app(&Diary::default()), wire, 1);
        let player = simulation.connect();
        for body in [noise(MIB), vec![7; MIB]] {
            player.send(&Frame::new(1, &body)).unwrap();
            assert!(player.next_packet().await.unwrap().body == body);
        }
        let too_long = SendError::TooLong { len: MIB + 1, max: MIB };
        assert_eq!(player.send(&Frame::new(1, &noise(MIB + 1))), Err(Error::Send(too_long)));
    }
}

#[tokio::test]
async fn a_member_that_does_not_read_is_closed_at_its_backlog_and_not_before() {
    for wire in both_wires() {
        let diary = Diary::default();
        let simulation = simulate(app(&diary), wire, 1);
        let (reader, sleeper, handle) =
            (simulation.connect(), simulation.connect(), simulation.handle());
        sleeper.set_stalled(true);
        let body = noise(64 * 1024 - 8);
        for sent in 1..=66 {
            handle.try_broadcast(Audience::EVERYONE, &Frame::new(1, &body)).unwrap();
            simulation.advance(ms(2));
            assert_eq!(count(&reader), 1);
            let closed = diary.take();
            assert_eq!(closed.len(), usize::from(sent == 65), "after {sent} messages");
            assert!(
                closed.iter().all(|reason| reason.starts_with("slow consumer: its backlog of "))
            );
        }
    }
}

#[test]
fn snapshots_never_pile_up_behind_a_slow_link() {
    for wire in both_wires() {
        let diary = Diary::default();
        let simulation = simulate(app(&diary), wire, 1);
        let (player, handle, mut body) = (simulation.connect(), simulation.handle(), noise(60_000));
        player.set_stalled(true);
        for n in 0..200 {
            body[0] = n;
            handle.try_broadcast(Audience::EVERYONE, &Latest(1, &Frame::new(1, &body))).unwrap();
            simulation.advance(ms(50));
        }
        player.set_stalled(false);
        simulation.advance(ms(1));
        let seen = events(&player).into_iter().filter_map(|event| match event {
            framewire::client::Event::Message(packet) => Some(packet.body[0]),
            _ => None,
        });
        assert_eq!(seen.collect::<Vec<_>>(), [0, 199]);
        assert_eq!(diary.take(), [""; 0]);
    }
}

#[test]
fn a_flooder_gets_its_burst_and_then_its_rate_and_loses_nothing() {
    for wire in both_wires() {
        let simulation = simulate(app(&Diary::default()), wire, 2);
        let (flooder, victim) = (simulation.connect(), simulation.connect());
        let body = noise(1024 - 8);
        (0..3000).for_each(|_| flooder.send(&Frame::new(2, &body)).unwrap());
        let mut received = 0;
        for (span, expected) in [(ms(1), 1024), (secs(1), 1280), (secs(2), 1792), (secs(10), 3000)]
        {
            simulation.advance(span);
            // A client on a layout reads on only as its events are taken.
            while let taken @ 1.. = count(&victim) {
                received += taken;
                simulation.advance(ms(0));
            }
            assert!(received.abs_diff(expected) < 16, "{received} instead of about {expected}");
        }
        assert_eq!(received, 3000);
    }
}

#[test]
fn a_sender_that_never_reads_its_replies_is_held_and_then_closed() {
    let diary = Diary::default();
    let simulation = simulate(app(&diary), layout(), 1);
    let player = simulation.connect();
    player.set_stalled(true);
    (0..60).for_each(|_| player.send(&Frame::new(1, &noise(60_000))).unwrap());
    simulation.advance(ms(14_999));
    assert_eq!(diary.take(), [""; 0]);
    simulation.advance(ms(1));
    assert!(
        diary.take()[0].starts_with("slow consumer: it kept sending, and read none of its backlog")
    );
}

#[tokio::test]
async fn a_handle_is_full_until_the_shard_has_taken_its_mail() {
    let simulation = simulate(app(&Diary::default()), layout(), 1);
    let (player, handle, body) = (simulation.connect(), simulation.handle(), noise(100_000));
    let frame = Frame::new(1, &body);
    let accepted = (0..)
        .take_while(|_| handle.try_broadcast(Audience::EVERYONE, &frame) != Err(TrySendError::Full))
        .count();
    assert_eq!(accepted, 11);
    simulation.until(handle.broadcast(Audience::EVERYONE, &frame)).await.unwrap();
    for _ in 0..12 {
        player.next_packet().await.unwrap();
    }
}

#[tokio::test]
async fn past_the_memory_limit_detached_sessions_go_first_and_then_the_largest() {
    let limits = Limits { max_buffered: 2 * MIB, ..Limits::default() };
    let simulation = Simulation::new(Server::new(app(&Diary::default())).limits(limits)).unwrap();
    let ([detached, large, small], handle) =
        ([(); 3].map(|()| simulation.connect()), simulation.handle());
    let ids: Vec<_> =
        simulation.until(handle.sessions()).await.iter().map(|session| session.id).collect();
    detached.set_offline(true);
    detached.cut(Break::Reset);
    [&large, &small].iter().for_each(|player| player.set_stalled(true));
    let mut left = Vec::new();
    for (to, len) in [(0, 500_000), (1, 900_000), (2, 300_000), (2, 400_000), (1, 900_000)] {
        handle.try_send(ids[to], &Frame::new(1, &noise(len))).unwrap();
        simulation.advance(ms(1));
        let sessions = simulation.until(handle.sessions()).await;
        left.push(
            ids.iter().map(|id| sessions.iter().any(|s| s.id == *id) as u8).collect::<Vec<_>>(),
        );
    }
    assert_eq!(left[2..], [[1, 1, 1], [0, 1, 1], [0, 0, 1]]);
    assert_eq!(simulation.until(handle.stats()).await.closes[&CloseKind::Overloaded], 2);
}

#[test]
fn a_layout_that_only_listens_is_kept_unless_an_idle_timeout_is_set() {
    for (idle_timeout, closed) in [(None, 0), (Some(secs(90)), 1)] {
        let diary = Diary::default();
        let server = Server::new(app(&diary))
            .wire(layout())
            .limits(Limits { idle_timeout, ..Limits::default() });
        let simulation = Simulation::new(server).unwrap();
        let _listener = simulation.connect();
        simulation.advance(ms(89_999));
        assert_eq!(diary.take().len(), 0);
        simulation.advance(secs(3600));
        assert_eq!(diary.take().len(), closed);
    }
}

#[tokio::test]
async fn a_peer_that_does_not_take_its_last_messages_is_dropped_at_the_close_timeout() {
    for wire in [Wire::native(), layout()] {
        let simulation = simulate(app(&Diary::default()), wire, 1);
        let (player, handle) = (simulation.connect(), simulation.handle());
        let session = simulation.until(handle.sessions()).await[0].id;
        player.set_stalled(true);
        handle.try_send(session, &Frame::new(1, &noise(100_000))).unwrap();
        handle.kick(session, "");
        for (span, connections) in [(ms(4_999), 1), (ms(1), 0)] {
            simulation.advance(span);
            assert_eq!(simulation.until(handle.stats()).await.connections, connections);
        }
    }
}

#[tokio::test]
async fn a_session_may_be_in_1024_rooms() {
    let app = App::<()>::new().on_request(|cx, _, Ask(room)| cx.join(&room).map(|()| Answer(room)));
    let simulation = simulate(app, Wire::native(), 1);
    let player = simulation.connect();
    let mut joins: Vec<_> =
        (0..=1024).chain([0]).map(|room| player.ask(&Ask(room.to_string()))).collect();
    simulation.advance(ms(1));
    let refused = (0..joins.len()).filter(|index| joins[*index].try_take().unwrap().is_err());
    assert_eq!(refused.collect::<Vec<_>>(), [1024]);
}

#[tokio::test]
async fn detached_sessions_count_against_the_memory_limit_even_with_nothing_queued() {
    let limits = Limits { max_buffered: 8 * 1024, ..Limits::default() };
    let simulation = Simulation::new(Server::new(app(&Diary::default())).limits(limits)).unwrap();
    for _ in 0..30 {
        let player = simulation.connect();
        player.set_offline(true);
        player.cut(Break::Reset);
    }
    assert!((1..=8).contains(&simulation.until(simulation.handle().stats()).await.suspended));
}

#[tokio::test]
async fn a_shared_snapshot_is_counted_once() {
    let simulation = simulate(app(&Diary::default()), Wire::native(), 1);
    let (_players, handle) = ([(); 20].map(|()| simulation.connect()), simulation.handle());
    for key in 0..50 {
        handle
            .try_broadcast(Audience::EVERYONE, &Latest(key, &Frame::new(1, &noise(1000))))
            .unwrap();
    }
    simulation.advance(ms(1));
    assert_eq!(simulation.until(handle.stats()).await.buffered / 10_000, 5);
}

#[tokio::test]
async fn buffers_that_a_burst_has_enlarged_do_not_stay_in_circulation() {
    let simulation = simulate(app(&Diary::default()), Wire::native(), 1);
    let players = [(); 20].map(|()| simulation.connect());
    let buffered_after = async |len, rounds| {
        for _ in 0..rounds {
            players.iter().for_each(|player| player.send(&Frame::new(1, &noise(len))).unwrap());
            simulation.advance(ms(500));
            assert!(players.iter().all(|player| count(player) == 1));
        }
        simulation.until(simulation.handle().stats()).await.buffered
    };
    assert!(buffered_after(30_000, 1).await >= 20 * 30_000);
    assert!(buffered_after(10, 40).await < 30_000);
}

#[tokio::test]
async fn a_hello_has_five_seconds() {
    let simulation = simulate(app(&Diary::default()), Wire::native(), 1);
    let (player, handle) = (simulation.player(Default::default()), simulation.handle());
    player.cut_next_after(framewire::Direction::ToServer, 3, Break::Silence);
    for (span, connections) in [(ms(4_999), 1), (ms(1), 0)] {
        simulation.advance(span);
        assert_eq!(simulation.until(handle.stats()).await.connections, connections);
    }
}

#[tokio::test]
async fn an_async_handler_has_thirty_seconds() {
    let app = App::<()>::new().on_async(async |cx, _, Say(millis)| {
        cx.sleep(ms(millis.parse()?)).await;
        cx.send(&say("done"))
    });
    let player = simulate(app, Wire::native(), 1).connect();
    player.send(&say(29_999)).unwrap();
    assert_eq!(player.recv::<Say>().await.unwrap().0, "done");
    player.send(&say(30_001)).unwrap();
    assert!(player.closed().await.detail.contains("handler_timeout of 30s"));
}

#[tokio::test]
async fn a_server_takes_100_000_connections() {
    let simulation = simulate(App::<()>::new(), Wire::native(), 1);
    let _players: Vec<_> = (1..100_000).map(|_| simulation.player(Default::default())).collect();
    let last = simulation.connect();
    assert!(simulation.connect().closed().await.detail.contains("max_connections (100000)"));
    assert_eq!(events(&last), [framewire::client::Event::Connected]);
    assert_eq!(simulation.until(simulation.handle().stats()).await.sessions, 100_000);
}
