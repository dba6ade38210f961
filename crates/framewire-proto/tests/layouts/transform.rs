//! A connection's own transform.

use crate::peer::{Message, Peer};
use framewire_proto::{CloseKind, Extras, Kind, Transform};

const LAYOUT: &str = "
    header = [
      { field = 'length', size = 2, counts = 'rest' },
      { field = 'extra', name = 'seq', size = 1 },
      { field = 'compressed', size = 1 },
      { field = 'checksum', size = 4 },
    ]
    inner = [{ field = 'id', size = 1 }]
    transforms = [
      { kind = 'zlib', above = 20 },
      { kind = 'custom' },
      { kind = 'checksum', algorithm = 'crc32' },
    ]";

/// Numbers each frame, mixes the number and a key into it, and makes it a byte longer.
struct Cipher {
    key: u8,
    sealed: u8,
    opened: u8,
}

impl Transform for Cipher {
    fn seal(&mut self, payload: &mut Vec<u8>, extras: &mut Extras) {
        self.sealed += 1;
        extras[0] = self.sealed.into();
        payload.iter_mut().for_each(|byte| *byte ^= self.key ^ self.sealed);
        payload.push(self.key);
    }

    fn open(&mut self, payload: &mut Vec<u8>, extras: &Extras) -> Result<(), String> {
        self.opened += 1;
        if extras[0] != u64::from(self.opened) || payload.pop() != Some(self.key) {
            return Err("wrong number or key".into());
        }
        payload.iter_mut().for_each(|byte| *byte ^= self.key ^ self.opened);
        Ok(())
    }
}

fn set_key(peer: &mut Peer, key: u8) -> bool {
    peer.endpoint.set_transform(&mut peer.codec, Box::new(Cipher { key, sealed: 0, opened: 0 }))
}

fn numbered(seq: u64, message: &Message) -> Message {
    Message { extras: [seq, 0, 0, 0], ..message.clone() }
}

#[test]
fn it_starts_between_messages_that_are_queued_or_have_arrived() {
    let (mut client, mut server) = (Peer::client(LAYOUT), Peer::server(LAYOUT));
    let messages =
        [Message::new(1, "clear"), Message::new(2, "first key"), Message::new(3, [7; 99])];
    server.send(&messages[0]).unwrap();
    let mut stream = server.write(3);
    for (key, message) in [(0x40, &messages[1]), (0x80, &messages[2])] {
        assert!(set_key(&mut server, key));
        server.send(message).unwrap();
    }
    stream.extend(server.flush());
    assert!(!stream.windows(5).any(|bytes| bytes == b"first"));

    client.receive(&stream);
    assert_eq!(client.next(), Ok(Some(messages[0].clone())));
    for (key, message) in [(0x40, &messages[1]), (0x80, &messages[2])] {
        set_key(&mut client, key);
        assert_eq!(client.next(), Ok(Some(numbered(1, message))));
    }
}

#[test]
fn every_kind_of_output_is_sealed_for_its_connection_in_the_order_of_the_wire() {
    let layout = format!("{LAYOUT}\nheartbeat = {{ id = 9 }}");
    let [direct, broadcast, latest, beat] =
        [(1, &b"direct"[..]), (2, &[7; 99]), (3, b"latest"), (9, b"beat")]
            .map(|(id, body)| Message::new(id, body));
    let shared = bytes::Bytes::from(Peer::server(&layout).encode(&broadcast).repeat(2));
    for (key, room) in [(0x40, 1), (0x80, 1000)] {
        let (mut client, mut server) = (Peer::client(&layout), Peer::server(&layout));
        assert!(set_key(&mut client, key) && set_key(&mut server, key));
        server.send_as(Kind::Latest(0), &Message::new(3, "replaced")).unwrap();
        server.send(&direct).unwrap();
        server.endpoint.push_shared(shared.clone());
        server.send_as(Kind::Latest(0), &latest).unwrap();
        let mut stream = server.write(room);
        server.read(&client.encode(&beat)).unwrap();
        server.endpoint.push(&mut server.codec, &shared);
        stream.extend(server.flush());

        let order = [&direct, &broadcast, &broadcast, &latest, &beat, &broadcast, &broadcast];
        let expected: Vec<_> = (1..).zip(order).map(|(seq, sent)| numbered(seq, sent)).collect();
        assert_eq!(client.read(&stream), Ok(expected));
    }
}

#[test]
fn its_refusal_closes_the_connection_with_its_words() {
    let (mut client, mut server) = (Peer::client(LAYOUT), Peer::server(LAYOUT));
    assert!(set_key(&mut client, 1) && set_key(&mut server, 2));
    let reason = server.read(&client.encode(&Message::new(1, "a"))).unwrap_err();
    assert!(reason.detail.ends_with("wrong number or key"), "{reason}");
}

#[test]
fn a_payload_that_outgrows_its_frame_ends_the_session() {
    let mut server = Peer::server("fixed = { size = 2 }\ntransforms = [{ kind = 'custom' }]");
    set_key(&mut server, 1);
    assert_eq!(server.encode(&Message::new(0, "ab")), b"");
    assert_eq!(server.next().unwrap_err().kind, CloseKind::HandlerFailed);
}

#[test]
fn it_needs_a_custom_step() {
    let mut server = Peer::server("len16");
    assert!(!set_key(&mut server, 1));
    assert_eq!(server.encode(&Message::new(0, "a")), b"\x01\x00a");
}
