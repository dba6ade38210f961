//! Heartbeats, `send_gap` and latest-wins messages.

use crate::peer::{Message, Peer, unhex};
use framewire_proto::{CloseKind, Kind};

fn layout(setting: &str) -> String {
    format!(
        "header = [{{ field = 'length', size = 1, counts = 'body' }}, {{ field = 'id', size = 1 }}]
         {setting}"
    )
}

#[test]
fn a_server_answers_heartbeats_by_itself() {
    for (setting, reply) in [("{ id = 9 }", "0109aa"), ("{ id = 9, reply = 8 }", "0108aa")] {
        let mut server = Peer::server(&layout(&format!("heartbeat = {setting}")));
        assert_eq!(server.read(&unhex("0109aa 0001")), Ok(vec![Message::new(1, "")]));
        assert_eq!(server.flush(), unhex(reply));
        server.advance_ms(3_600_000);
        assert_eq!(server.next(), Ok(None));
    }
}

#[test]
fn our_clients_heartbeats_keep_a_session_alive_and_stay_out_of_sight() {
    let layout = layout("heartbeat = { id = 9, reply = 8, idle_timeout = '3s' }");
    let (mut client, mut server) = (Peer::client(&layout), Peer::server(&layout));
    for _ in 0..20 {
        client.advance_ms(1000);
        server.advance_ms(1000);
        let beat = client.flush();
        assert_eq!(beat, [0, 9]);
        assert_eq!(server.read(&beat), Ok(vec![]));
        assert_eq!(client.read(&server.flush()), Ok(vec![]));
    }
    for mut peer in [client, server] {
        peer.advance_ms(2_999);
        assert_eq!(peer.next(), Ok(None));
        peer.advance_ms(1);
        assert_eq!(peer.next().unwrap_err().kind, CloseKind::TimedOut);
    }
}

#[test]
fn the_answer_to_an_applications_own_heartbeat_reaches_it() {
    let layout = layout("heartbeat = { id = 9 }");
    let (mut client, mut server) = (Peer::client(&layout), Peer::server(&layout));
    server.read(&client.encode(&Message::new(9, "stamp"))).unwrap();
    assert_eq!(client.read(&server.flush()), Ok(vec![Message::new(9, "stamp")]));
}

#[test]
fn without_a_gap_frames_share_a_write() {
    let mut server = Peer::server(&layout(""));
    server.send(&Message::new(1, "a")).unwrap();
    server.endpoint.push_shared(b"\x00\x02"[..].into());
    server.send(&Message::new(3, "")).unwrap();
    assert_eq!(server.write(100), unhex("010161 0002 0003"));
}

#[test]
fn send_gap_writes_one_frame_at_a_time() {
    let mut server = Peer::server(&layout("send_gap = '10ms'"));
    server.send(&Message::new(1, "abc")).unwrap();
    server.endpoint.push_shared(b"\x00\x02\x00\x03"[..].into());
    assert_eq!(server.write(2), unhex("0301"));
    assert_eq!(server.write(100), b"abc");
    server.send(&Message::new(4, "")).unwrap();
    server.endpoint.close(&mut server.codec, server.now, CloseKind::Kicked.because(""));
    for id in 2..=4 {
        assert!(!server.endpoint.is_done_sending(&server.codec));
        let gap = server.endpoint.deadline(&server.codec) - server.now;
        assert_eq!(gap.as_millis(), 10);
        server.advance_ms(9);
        assert_eq!(server.flush(), b"");
        server.advance_ms(1);
        assert_eq!(server.flush(), [0, id]);
    }
    assert!(server.endpoint.is_done_sending(&server.codec));
}

#[test]
fn send_gap_does_not_slow_a_client() {
    let mut client = Peer::client(&layout("send_gap = '10ms'"));
    (1..3).for_each(|id| client.send(&Message::new(id, "")).unwrap());
    assert_eq!(client.write(100), unhex("0001 0002"));
}

#[test]
fn a_latest_wins_message_replaces_an_unwritten_one_with_its_id_and_key() {
    let mut server = Peer::server(&layout(""));
    let sends = [
        (Kind::Latest(0), 1, "old"),
        (Kind::Latest(1), 1, "other key"),
        (Kind::Latest(0), 2, "other id"),
        (Kind::Message, 1, "plain"),
        (Kind::Latest(0), 1, "new"),
    ];
    let messages = sends.map(|(kind, id, body)| {
        server.send_as(kind, &Message::new(id, body)).unwrap();
        Message::new(id, body)
    });
    assert_eq!(Peer::client(&layout("")).read(&server.flush()).unwrap(), messages[1..]);
    assert_eq!(server.endpoint.backlog(), 0);
}

#[test]
fn latest_wins_messages_do_not_pile_up_behind_a_full_socket() {
    let mut server = Peer::server(&layout(""));
    server.send_as(Kind::Latest(0), &Message::new(1, "begun")).unwrap();
    let mut stream = server.write(3);
    for turn in 0..100 {
        server.send_as(Kind::Latest(0), &Message::new(1, [turn])).unwrap();
        server.write(0);
    }
    stream.extend(server.flush());
    let read = Peer::client(&layout("")).read(&stream);
    assert_eq!(read, Ok(vec![Message::new(1, "begun"), Message::new(1, [99])]));
}
