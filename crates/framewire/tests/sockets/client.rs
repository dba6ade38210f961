//! The Rust client.

use crate::rig::*;
use framewire::client::{Error, Event};
use framewire::{Client, CloseKind, Frame, Limits, SendError, Wire};
use std::time::{Duration, Instant};
use tokio::net::TcpListener;

async fn listener() -> (TcpListener, std::net::SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

#[tokio::test]
async fn a_server_that_never_answers_times_out() {
    let (_listener, address) = listener().await;
    let limits = Limits { handshake_timeout: BRIEF, ..Limits::default() };
    for scheme in ["tcp", "ws"].into_iter().filter(|scheme| schemes().contains(scheme)) {
        let attempt =
            Client::builder().limits(limits.clone()).connect(format!("{scheme}://{address}"));
        let reason = soon(attempt).await.unwrap_err();
        assert!(reason.detail.contains("200ms"), "{reason}");
    }
}

#[tokio::test]
async fn a_failure_to_connect_names_its_cause() {
    // Bound and not listening, so that nothing else can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("tcp://{}", socket.local_addr().unwrap());
    for wire in WIRES.map(|wire| Wire::load(wire).unwrap()) {
        let reason = soon(Client::builder().wire(wire.clone()).connect(&url)).await.unwrap_err();
        assert_reason(&reason, CloseKind::ConnectionLost, &format!("cannot connect to {url}"));
        let reason = soon(Client::builder().wire(wire).connect("127.0.0.1")).await.unwrap_err();
        assert_reason(&reason, CloseKind::ConnectionLost, "start it with tcp://");
    }
}

#[tokio::test]
async fn bad_bytes_from_a_server_are_named() {
    let (listener, address) = listener().await;
    for (wire, bytes, words) in [
        (LAYOUT, &[0xff; 8][..], "must not be negative"),
        (LAYOUT, &[1, 0, 0], "ended 3 bytes into a frame"),
        ("native", b"HTTP/1.1 400 Bad Request\r\n", "speaks HTTP"),
    ] {
        let client =
            Client::builder().wire(Wire::load(wire).unwrap()).start(format!("tcp://{address}"));
        let (mut socket, _) = soon(listener.accept()).await.unwrap();
        tokio::io::AsyncWriteExt::write_all(&mut socket, bytes).await.unwrap();
        tokio::io::AsyncWriteExt::shutdown(&mut socket).await.unwrap();
        assert_reason(&client.end().await, CloseKind::Violation, words);
    }
}

#[test]
fn a_game_loop_needs_no_runtime() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    for setup in setups() {
        let rig = runtime.block_on(setup.start());
        let client = rig.builder().start(rig.address());
        client.send(&Frame::new(KICK, "sent before it was connected")).unwrap();
        let (mut events, deadline) = (Vec::new(), Instant::now() + PATIENCE);
        while !matches!(events.last(), Some(Event::Closed(_))) {
            assert!(Instant::now() < deadline, "{events:?}");
            std::thread::sleep(Duration::from_millis(1));
            events.extend(std::iter::from_fn(|| client.poll()));
        }
        let [Event::Connected, Event::Message(echo), _] = &events[..] else { panic!("{events:?}") };
        assert_eq!(echo.body, b"sent before it was connected");
        assert_eq!(client.poll(), None);
    }
}

#[tokio::test]
async fn a_full_queue_refuses_at_once_and_loses_nothing() {
    for wire in WIRES {
        let rig = Setup::new(1, wire).start().await;
        let client = rig.client().await;
        client.put(WAIT, b"").await;
        let send = |number| client.send(&Frame::new(ECHO, &numbered(0, 0, number, 64 * KIB)));
        let accepted = (0..100).find(|number| send(*number).is_err()).unwrap();
        assert_eq!((accepted, send(accepted)), (64, Err(Error::Full(4 * MIB))));

        rig.turnstile.add_permits(1);
        assert_eq!(client.take().await.id, WAIT.into());
        let mut tally = Tally::new();
        for _ in 0..accepted {
            tally.check(&client.take().await.body);
        }
        let too_long = SendError::TooLong { len: MIB + 1, max: MIB };
        assert_eq!(client.send(&Frame::new(ECHO, &vec![0; MIB + 1])), Err(too_long.into()));
        client.call(ECHO, b"still usable").await;
    }
}

#[tokio::test]
async fn a_game_that_stops_polling_stays_connected_and_loses_nothing() {
    for wire in WIRES {
        let rig =
            Setup::new(1, wire).limits(|l| l.heartbeat = Duration::from_millis(5)).start().await;
        let limits = Limits { window: 16 * KIB, ..patient_limits() };
        let client = soon(rig.builder().limits(limits).connect(rig.address())).await.unwrap();
        client.call(JOIN, b"a").await;
        for number in 0..1000 {
            let body = numbered(b'a', 0, number, 1000);
            rig.handle.broadcast("a", &Frame::new(TO_ROOM, &body)).await.unwrap();
        }
        // Each new round-trip time is a ping that has passed the full window.
        for _ in 0..if wire == "native" { 3 } else { 0 } {
            until(async || rig.handle.stats().await.backlog > 900_000).await;
            let before = rig.handle.sessions().await[0].clone();
            until(async || rig.handle.sessions().await[0].rtt != before.rtt).await;
        }
        let mut tally = Tally::new();
        for _ in 0..1000 {
            let Event::Message(packet) = soon(client.next_event()).await else { panic!("cut") };
            tally.check(&packet.body);
        }
    }
}

#[tokio::test]
async fn closing_or_dropping_delivers_what_is_queued() {
    for wire in WIRES {
        let rig = Setup::new(1, wire).start().await;
        let witness = rig.member(b"a").await;
        let client = rig.client().await;
        client.put(TO_ROOM, b"a closed").await;
        assert_eq!(soon(client.close()).await.kind, CloseKind::Closed);
        assert_eq!(witness.take().await.body, b"a closed");
        rig.client().await.put(TO_ROOM, b"a dropped").await;
        assert_eq!(witness.take().await.body, b"a dropped");

        witness.put(ECHO, b"answered after finish").await;
        witness.finish();
        assert_eq!(witness.take().await.body, b"answered after finish");
        assert_eq!(witness.end().await.kind, CloseKind::Closed);
        rig.until_connections(0).await;
        assert_eq!(rig.stop().await, [CloseKind::Closed; 3]);
    }
}

#[tokio::test]
async fn a_request_is_answered_times_out_or_has_an_unknown_outcome() {
    for wire in WIRES {
        let rig = Setup::new(1, wire).start().await;
        let client = rig.client().await;
        let late = client.request_within(Duration::from_millis(10), &Wait(vec![1]));
        assert_eq!(soon(late).await, Err(Error::TimedOut));
        rig.turnstile.add_permits(2);
        assert_eq!(soon(client.request(&Wait(vec![2]))).await, Ok(Wait(vec![2])));

        let pending = client.request(&Wait(vec![3]));
        rig.handle.kick(rig.handle.sessions().await[0].id, "");
        assert!(matches!(soon(pending).await, Err(Error::OutcomeUnknown(_))));
        rig.turnstile.add_permits(1);
    }
}

#[tokio::test]
async fn a_session_that_cannot_be_resumed_is_reported_and_not_replaced() {
    let rig = Setup::new(1, "native").limits(|limits| limits.resume_window = BRIEF).start().await;
    let link = link::Link::to(rig.address()).await;
    let client = soon(rig.builder().connect(&link.address)).await.unwrap();
    client.call(ECHO, b"").await;
    link.go_down();
    client.put(ECHO, b"").await;
    assert!(matches!(soon(client.next_event()).await, Event::Reconnecting(_)));
    assert_eq!(client.end().await.kind, CloseKind::SessionLost);
    assert_eq!(rig.next_end().await.kind, CloseKind::SessionLost);
}
