//! Each limit on input, just below and just above.

use crate::compression;
use crate::peer::{Message, Peer, unhex, wire};
use framewire_proto::{CloseKind, CloseReason, Direction, Limits};
use std::time::Duration;

fn server(layout: &str, limits: Limits) -> Peer {
    Peer::sending(Direction::ToClient, &wire(layout), limits)
}

fn max_message(max_message: usize) -> Limits {
    Limits { max_message, ..Limits::default() }
}

fn frame(layout: &str, len: usize) -> Vec<u8> {
    Peer::client(layout).encode(&Message::new(0, vec![b'a'; len]))
}

#[track_caller]
fn assert_ends<T: std::fmt::Debug>(result: Result<T, CloseReason>, kind: CloseKind, words: &str) {
    let reason = result.unwrap_err();
    assert!(reason.kind == kind && reason.detail.contains(words), "{reason}");
}

#[test]
fn the_size_of_a_message() {
    let inner = "header = [{ field = 'length', size = 2, counts = 'frame' }]
                 inner = [{ field = 'id', size = 'varint' }]";
    let padded = "fixed = { size = 200, pad = 0 }";
    for layout in
        ["len16", "len32be-id32", "sealed16", "varint", "delimited", "lines", inner, padded]
    {
        let read = |len| server(layout, max_message(150)).read(&frame(layout, len));
        assert_eq!(read(150).unwrap()[0].body.len(), 150, "{layout}");
        assert_ends(read(151), CloseKind::Violation, "limit of 15");
    }
}

#[test]
fn a_length_past_the_default_limit_is_refused_before_the_body() {
    assert_eq!(Peer::server("telepathy").read(&unhex("00100000")), Ok(vec![]));
    let words = "the length field is 1048577, past the limit of 1048576";
    assert_ends(Peer::server("telepathy").read(&unhex("00100001")), CloseKind::Violation, words);
}

#[test]
fn input_with_no_delimiter_is_refused_at_the_limit() {
    let mut server = server("delimited", max_message(100));
    assert_eq!(server.read(&[b'a'; 100]), Ok(vec![]));
    assert_ends(server.read(b"a"), CloseKind::Violation, "no delimiter");
}

#[test]
fn the_size_of_a_frame_in_each_direction() {
    let length = |size, counts| {
        format!("header = [{{ field = 'length', size = {size}, counts = '{counts}' }}]")
    };
    let framings = [
        length("2", "body"),
        length("2", "rest"),
        length("2", "frame"),
        length("'varint'", "body"),
        "delimiter = '$$'".to_owned(),
    ];
    for open in framings {
        let capped = format!("{open}\nmax_frame = {{ server = 200 }}");
        let [fits, misfit] = [198, 199].map(|len| frame(&open, len));
        assert_eq!(Peer::server(&capped).read(&fits).unwrap().len(), 1, "{open}");
        assert_ends(Peer::server(&capped).read(&misfit), CloseKind::Violation, "limit");
        assert_eq!(Peer::client(&capped).read(&misfit).unwrap().len(), 1, "{open}");
    }
}

#[test]
fn inflation() {
    for layout in ["zlib", "deflate", "gzip"].map(compression::layout) {
        for max in [100, 1024, 5000] {
            let read = |len| server(&layout, max_message(max)).read(&frame(&layout, len));
            assert_eq!(read(max).unwrap()[0].body.len(), max);
            let words = format!("inflates past the limit of {max}");
            assert_ends(read(max + 1), CloseKind::Violation, &words);
            assert_ends(read(max * 2), CloseKind::Violation, &words);
        }
    }
}

#[test]
fn a_started_frame_has_30_seconds() {
    let mut server = Peer::server("len16");
    server.advance_ms(3_600_000);
    server.read(&[5]).unwrap();
    server.advance_ms(29_999);
    assert_eq!(server.next(), Ok(None));
    server.advance_ms(1);
    assert_ends(server.next(), CloseKind::TimedOut, "frame_timeout");
}

#[test]
fn a_long_frame_must_then_arrive_at_a_kibibyte_a_second() {
    let bytes = frame("telepathy", 200_000);
    let drip = |rate| {
        let mut server = Peer::server("telepathy");
        bytes.chunks(rate).try_fold(0, |count, chunk| {
            server.advance_ms(1000);
            Ok(count + server.read(chunk)?.len())
        })
    };
    assert_eq!(drip(1024), Ok(1));
    assert_ends(drip(800), CloseKind::TimedOut, "1024 bytes a second");
}

#[test]
fn each_frame_has_a_time_of_its_own() {
    let mut server = Peer::server("len16");
    server.read(b"\x01").unwrap();
    for _ in 0..5 {
        server.advance_ms(29_000);
        assert_eq!(server.read(b"\x00a\x01").unwrap().len(), 1);
    }
}

fn idle_after_10_seconds() -> Peer {
    server("len16", Limits { idle_timeout: Some(Duration::from_secs(10)), ..Limits::default() })
}

#[test]
fn the_idle_timeout_runs_from_the_last_byte() {
    let mut server = idle_after_10_seconds();
    server.advance_ms(9_999);
    server.read(&[5]).unwrap();
    server.advance_ms(9_999);
    assert_eq!(server.next(), Ok(None));
    server.advance_ms(1);
    assert_ends(server.next(), CloseKind::TimedOut, "idle_timeout of 10s");
}

#[test]
fn read_timers_wait_while_messages_are_not_being_handled() {
    let mut server = idle_after_10_seconds();
    server.read(b"\x01").unwrap();
    server.receive(b"\x00a\x01\x00b\x01");
    server.advance_ms(100_000);
    assert_eq!(server.read(b"").unwrap().len(), 2);
    assert_eq!(server.read(b"\x00c").unwrap().len(), 1);
}

#[test]
fn the_end_of_input_comes_after_the_whole_messages() {
    for (tail, kind) in [(&b""[..], CloseKind::Closed), (b"\x05\x00x", CloseKind::Violation)] {
        let mut server = Peer::server("len16");
        server.receive(&[b"\x01\x00a", tail].concat());
        server.endpoint.receive_eof(server.now);
        assert_eq!(server.next(), Ok(Some(Message::new(0, "a"))));
        assert_eq!(server.next().unwrap_err().kind, kind);
        assert_eq!(server.encode(&Message::new(0, "reply")), b"\x05\x00reply");
    }
}

#[test]
fn a_peer_on_the_wrong_protocol_is_named() {
    assert_ends(Peer::server("telepathy").read(b"GET / HTTP/1.1"), CloseKind::Violation, "HTTP");
}
