//! WebSocket, byte by byte against RFC 6455.

use crate::rig::*;
use framewire::transport::{Address, Stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

const FINAL: u8 = 0x80;
const CONTINUATION: u8 = 0;
const TEXT: u8 = 1;
const BINARY: u8 = 2;
const CLOSE: u8 = FINAL | 8;
const PING: u8 = FINAL | 9;
const PONG: u8 = FINAL | 10;

/// With the key of the example in section 1.3.
fn request(more: &str) -> String {
    format!(
        "GET /game HTTP/1.1\r\nHost: localhost\r\nUpgrade: WebSocket\r\n\
         Connection: keep-alive, Upgrade\r\nSec-WebSocket-Version: 13\r\n\
         Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n{more}\r\n"
    )
}

async fn response(peer: &mut Raw) -> String {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.extend(peer.read(1).await);
    }
    String::from_utf8(head).unwrap()
}

async fn open(rig: &Rig) -> Raw {
    let mut peer = rig.raw().await;
    peer.write(request("").as_bytes()).await;
    assert!(response(&mut peer).await.starts_with("HTTP/1.1 101 "));
    peer
}

async fn server() -> Rig {
    Setup::new(1, LAYOUT).on(&["ws"]).start().await
}

fn masked(first: u8, payload: &[u8]) -> Vec<u8> {
    let mask = [0x37, 0xfa, 0x21, 0x3d];
    let length = match payload.len() {
        len @ ..126 => vec![0x80 | len as u8],
        len @ ..65536 => [&[0xfe][..], &(len as u16).to_be_bytes()].concat(),
        len => [&[0xff][..], &(len as u64).to_be_bytes()].concat(),
    };
    let payload: Vec<u8> = payload.iter().zip(mask.iter().cycle()).map(|(a, b)| a ^ b).collect();
    [&[first][..], &length, &mask, &payload].concat()
}

/// A server's frame is unmasked, and its length has the shortest form (section 5.2).
async fn next_frame(peer: &mut Raw) -> (u8, Vec<u8>) {
    let header = peer.read(2).await;
    let (width, least) = match header[1] {
        len @ ..126 => return (header[0], peer.read(len.into()).await),
        126 => (2, 126),
        127 => (8, 65536),
        _ => panic!("the server masked a frame"),
    };
    let len = peer.read(width).await.iter().fold(0, |len, byte| len << 8 | usize::from(*byte));
    assert!(len >= least);
    (header[0], peer.read(len).await)
}

async fn expect_stream(peer: &mut Raw, expected: &[u8]) {
    let mut stream = Vec::new();
    while stream.len() < expected.len() {
        let (first, payload) = next_frame(peer).await;
        assert_eq!(first, FINAL | BINARY);
        stream.extend(payload);
    }
    assert!(stream == expected);
}

#[tokio::test]
async fn the_handshake_and_a_first_frame_may_split_anywhere() {
    let (rig, echo) = (server().await, frame(ECHO, b"early"));
    let bytes = [request("").into_bytes(), masked(FINAL | BINARY, &echo)].concat();
    for at in 0..bytes.len() {
        let mut peer = rig.raw().await;
        peer.write_apart(&bytes[..at]).await;
        peer.write(&bytes[at..]).await;
        assert!(response(&mut peer).await.contains(": s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n"));
        expect_stream(&mut peer, &echo).await;
    }
}

#[tokio::test]
async fn lengths_of_each_form_pass() {
    let rig = server().await;
    let mut peer = open(&rig).await;
    for len in [8, 125, 126, 65535, 65536, MIB] {
        let echo = frame(ECHO, &noise(1, len - 8));
        peer.write(&masked(FINAL | BINARY, &echo)).await;
        expect_stream(&mut peer, &echo).await;
    }
}

#[tokio::test]
async fn fragments_are_joined_around_control_frames() {
    let (rig, echo) = (server().await, frame(ECHO, b"in three pieces"));
    let mut peer = open(&rig).await;
    let start = [masked(BINARY, &echo[..3]), masked(PONG, b"unasked"), masked(PING, &[7; 125])];
    peer.write(&start.concat()).await;
    assert_eq!(next_frame(&mut peer).await, (PONG, vec![7; 125]));
    let rest = [(CONTINUATION, &echo[3..3]), (CONTINUATION, &echo[3..10]), (FINAL, &echo[10..])];
    for byte in rest.map(|(first, part)| masked(first, part)).concat() {
        peer.write_apart(&[byte]).await;
    }
    expect_stream(&mut peer, &echo).await;

    peer.write(&masked(FINAL | TEXT, &echo)).await;
    expect_stream(&mut peer, &echo).await;
}

#[tokio::test]
async fn a_close_is_answered_after_the_last_reply() {
    let (rig, echo) = (server().await, frame(ECHO, b"last"));
    for status in [&[][..], b"\x03\xe9going away"] {
        let mut peer = open(&rig).await;
        peer.write(&[masked(FINAL | BINARY, &echo), masked(CLOSE, status)].concat()).await;
        expect_stream(&mut peer, &echo).await;
        assert_eq!(next_frame(&mut peer).await, (CLOSE, 1000u16.to_be_bytes().into()));
        assert_eq!(peer.rest().await, b"");
        assert_eq!(rig.next_end().await.kind, framewire::CloseKind::Closed);
    }
}

#[tokio::test]
async fn a_kick_ends_with_a_close_frame() {
    let (rig, kick) = (server().await, frame(KICK, b"last"));
    let mut peer = open(&rig).await;
    peer.write(&masked(FINAL | BINARY, &kick)).await;
    expect_stream(&mut peer, &kick).await;
    assert_eq!(next_frame(&mut peer).await.0, CLOSE);
    peer.write(&masked(CLOSE, &1000u16.to_be_bytes())).await;
    assert_eq!(peer.rest().await, b"");
    rig.until_connections(0).await;
}

#[tokio::test]
async fn a_forbidden_frame_fails_the_connection_with_status_1002() {
    let rig = server().await;
    for (bytes, words) in [
        (vec![FINAL | BINARY, 1, 0], "must be masked"),
        (masked(FINAL | 0x40 | BINARY, b"x"), "an extension that was not agreed"),
        (masked(FINAL | 3, b"x"), "opcode"),
        (masked(FINAL | 11, b"x"), "opcode"),
        (masked(PING, &[0; 126]), "at most 125 bytes"),
        (masked(PING & !FINAL, b""), "must be whole"),
        (masked(FINAL | CONTINUATION, b"x"), "out of turn"),
        ([masked(BINARY, b""), masked(BINARY, b"")].concat(), "out of turn"),
    ] {
        let mut peer = open(&rig).await;
        peer.write(&bytes).await;
        assert_eq!(peer.expect_drop(words).await, [CLOSE, 2, 0x03, 0xea], "{words}");
    }
}

#[tokio::test]
async fn a_message_merged_with_a_forbidden_frame_is_still_handled() {
    let (rig, good) = (server().await, frame(TO_ROOM, b"a good one"));
    let (witness, mut peer) = (rig.member(b"a").await, open(&rig).await);
    peer.write(&[masked(FINAL | BINARY, &good), masked(FINAL | 3, b"")].concat()).await;
    assert_eq!(witness.take().await.body, b"a good one");
}

#[tokio::test]
async fn an_endless_handshake_is_refused() {
    let rig = server().await;
    let mut peer = rig.raw().await;
    peer.write(request(&format!("Cookie: {}\r\n", "x".repeat(16 * KIB))).as_bytes()).await;
    peer.expect_drop("passes the limit of 16384 bytes").await;
}

async fn allows(rig: &Rig, origin: &str) -> bool {
    let mut peer = rig.raw().await;
    peer.write(request(&format!("Origin: {origin}\r\n")).as_bytes()).await;
    let response = response(&mut peer).await;
    if response.starts_with("HTTP/1.1 403 ") {
        peer.expect_drop("is not among the allowed origins").await;
    }
    response.starts_with("HTTP/1.1 101 ")
}

#[tokio::test]
async fn a_loopback_listener_accepts_only_loopback_origins() {
    let rig = server().await;
    for origin in ["http://localhost:8080", "https://127.0.0.1", "http://[::1]:3000"] {
        assert!(allows(&rig, origin).await, "{origin}");
    }
    for origin in ["https://game.example", "http://localhost.game.example", "null", ""] {
        assert!(!allows(&rig, origin).await, "{origin}");
    }
}

#[tokio::test]
async fn a_public_listener_accepts_any_origin() {
    // Only the name is public, so that the test opens no port to the network.
    let public = "ws://game.example".parse().unwrap();
    let (listener, address) = listener().await;
    let mut peer = Raw::connect(&address).await;
    peer.write(request("Origin: https://portal.example\r\n").as_bytes()).await;
    let (socket, _) = listener.accept().await.unwrap();
    soon(Stream::accept(socket, &public, &Default::default())).await.unwrap();
    assert!(response(&mut peer).await.starts_with("HTTP/1.1 101 "));
}

#[tokio::test]
async fn an_allow_list_replaces_the_default() {
    let listed = |origin: &'static str| {
        Setup::new(1, LAYOUT).on(&["ws"]).start_with(move |server| server.allow_origin(origin))
    };
    let rig = listed("https://Game.example/").await;
    assert!(allows(&rig, "https://game.example").await);
    for origin in ["http://game.example", "https://game.example:8443", "http://localhost"] {
        assert!(!allows(&rig, origin).await, "{origin}");
    }
    // Only browsers send an origin.
    rig.client().await;
    assert!(allows(&listed("*").await, "https://any.example").await);
}

#[tokio::test]
async fn the_first_subprotocol_that_is_offered_is_chosen() {
    let rig = server().await;
    let mut peer = rig.raw().await;
    peer.write(request("Sec-WebSocket-Protocol: binary , base64\r\n").as_bytes()).await;
    let response = response(&mut peer).await.to_lowercase();
    assert!(response.contains("\r\nsec-websocket-protocol: binary\r\n"), "{response}");
}

#[test]
fn a_burst_of_frames_with_no_message_is_refused_past_its_limit() {
    /// Always has more to read, as a socket has under a flood.
    struct Flood(std::io::Cursor<Vec<u8>>);
    impl std::io::Read for Flood {
        fn read(&mut self, buf: &mut [u8]) -> std::io::Result<usize> {
            std::io::Read::read(&mut self.0, buf)
        }
    }
    impl std::io::Write for Flood {
        fn write(&mut self, buf: &[u8]) -> std::io::Result<usize> {
            Ok(buf.len())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let read_after = |flood: usize| {
        let empty = masked(FINAL | BINARY, b"");
        let bytes =
            [request("").into_bytes(), empty.repeat(flood / empty.len()), masked(BINARY, b"x")];
        let address = "ws://127.0.0.1".parse().unwrap();
        let transport = framewire::transport::Transport::server(&address, &Default::default());
        transport.unwrap().read(&mut Flood(std::io::Cursor::new(bytes.concat())), &mut [0; KIB])
    };
    assert_eq!(read_after(255 * KIB).unwrap(), 1);
    assert!(read_after(258 * KIB).unwrap_err().to_string().contains("passed 262144 bytes"));
}

async fn listener() -> (TcpListener, Address) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("ws://{}", listener.local_addr().unwrap()).parse().unwrap();
    (listener, address)
}

#[tokio::test]
async fn a_client_fails_on_each_answer_that_section_4_1_forbids() {
    let (rig, (listener, address)) = (server().await, listener().await);
    for (from, to, words) in [
        ("101", "200", "HTTP 200"),
        ("upgrade: websocket", "upgrade: h2c", "Upgrade header"),
        ("connection: Upgrade", "connection: close", "Connection header"),
        ("accept: ", "accept: x", "Sec-WebSocket-Accept header"),
        ("\r\n\r\n", "\r\nSec-WebSocket-Extensions: x\r\n\r\n", "Sec-WebSocket-Extensions header"),
        ("\r\n\r\n", "\r\nSec-WebSocket-Protocol: x\r\n\r\n", "Sec-WebSocket-Protocol header"),
    ] {
        let meddle = async {
            let (socket, peer) = listener.accept().await.unwrap();
            let (mut client, mut server) = (Raw { socket, peer }, rig.raw().await);
            server.write(response(&mut client).await.as_bytes()).await;
            client.write(response(&mut server).await.replacen(from, to, 1).as_bytes()).await;
            client
        };
        let trust = Default::default();
        let (outcome, _open) = tokio::join!(soon(Stream::connect(&address, &trust)), meddle);
        let error = outcome.err().expect(words).to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[tokio::test]
async fn a_task_that_reads_a_stream_does_not_strand_the_one_that_writes() {
    let ((listener, address), trust) = (listener().await, Default::default());
    let accept =
        async { Stream::accept(listener.accept().await?.0, &address, &Default::default()).await };
    let (near, mut far) = tokio::try_join!(Stream::connect(&address, &trust), accept).unwrap();
    socket2::SockRef::from(near.socket()).set_send_buffer_size(64 * KIB).unwrap();
    let (mut reading, mut writing) = tokio::io::split(near);
    tokio::spawn(async move {
        writing.write_all(&[7; MIB]).await?;
        writing.shutdown().await
    });
    tokio::spawn(async move { reading.read_u8().await });
    // Both tasks now run until they block.
    tokio::task::yield_now().await;
    assert_eq!(soon(far.read_to_end(&mut Vec::new())).await.unwrap(), MIB);
}
