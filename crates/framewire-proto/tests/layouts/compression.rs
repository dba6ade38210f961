//! The three containers, against a DEFLATE that shares no code with ours.

use crate::peer::{Message, Peer, noise};
use libflate::{deflate, gzip, zlib};
use std::io::{Read, Write};

const KINDS: [&str; 3] = ["zlib", "deflate", "gzip"];

pub fn layout(kind: &str) -> String {
    format!(
        "header = [{{ field = 'length', size = 4, counts = 'body' }}]
         transforms = [{{ kind = '{kind}' }}]"
    )
}

fn framed(payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_le_bytes(), payload].concat()
}

fn compress(kind: &str, body: &[u8]) -> Vec<u8> {
    macro_rules! finish {
        ($encoder:expr) => {{
            let mut encoder = $encoder;
            encoder.write_all(body).unwrap();
            encoder.finish().into_result().unwrap()
        }};
    }
    match kind {
        "zlib" => finish!(zlib::Encoder::new(Vec::new()).unwrap()),
        "gzip" => finish!(gzip::Encoder::new(Vec::new()).unwrap()),
        _ => finish!(deflate::Encoder::new(Vec::new())),
    }
}

fn inflate(kind: &str, payload: &[u8]) -> Vec<u8> {
    let mut body = Vec::new();
    let read = match kind {
        "zlib" => zlib::Decoder::new(payload).unwrap().read_to_end(&mut body),
        "gzip" => gzip::Decoder::new(payload).unwrap().read_to_end(&mut body),
        _ => deflate::Decoder::new(payload).read_to_end(&mut body),
    };
    read.unwrap();
    body
}

fn bodies() -> [Vec<u8>; 7] {
    [b"a".into(), b"ab".repeat(20_000), vec![], noise(40_000), vec![0; 1024], noise(9), noise(9)]
}

#[test]
fn each_message_that_we_send_inflates_by_itself() {
    for kind in KINDS {
        let mut client = Peer::client(&layout(kind));
        for body in bodies() {
            assert!(inflate(kind, &client.encode(&Message::new(0, &body))[4..]) == body, "{kind}");
        }
    }
}

#[test]
fn we_inflate_each_message_of_another_compressor() {
    for kind in KINDS {
        let stream = bodies().map(|body| framed(&compress(kind, &body))).concat();
        let read = Peer::server(&layout(kind)).read(&stream).unwrap();
        assert!(read == bodies().map(|body| Message::new(0, body)), "{kind}");
    }
}

#[test]
fn a_stream_that_is_cut_short_or_runs_on_is_refused() {
    for kind in KINDS {
        let payload = compress(kind, b"hello, hello, hello");
        let refusal =
            |payload| Peer::server(&layout(kind)).read(&framed(payload)).unwrap_err().detail;
        for len in 1..payload.len() {
            assert!(refusal(&payload[..len]).contains(&format!("not valid {kind}")), "{len}");
        }
        let longer = [&payload[..], b"xy"].concat();
        assert!(refusal(&longer).contains("2 bytes follow"));
    }
}

#[test]
fn a_corrupt_message_does_not_spoil_the_inflater_for_other_sessions() {
    for kind in KINDS {
        let (mut server, good) = (Peer::server(&layout(kind)), compress(kind, b"hello"));
        server.read(&framed(&good[..good.len() - 2])).unwrap_err();
        server.endpoint = Peer::server(&layout(kind)).endpoint;
        assert_eq!(server.read(&framed(&good)), Ok(vec![Message::new(0, "hello")]));
    }
}
