//! `framewire serve`.

use crate::command::{Running, framewire, run, socket};
use serde_json::Value;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

const ANY_PORT: &str = "--listen tcp://127.0.0.1:0";

fn serve(args: &str) -> (Running, String) {
    Running::listening(&mut framewire(&format!("serve {ANY_PORT} {args}")))
}

/// A frame of the `leaf` wire.
fn frame(id: u8, body: &str) -> Vec<u8> {
    [&[0, body.len() as u8 + 2, 0, id], body.as_bytes()].concat()
}

#[track_caller]
fn expect(mut socket: &TcpStream, expected: &[u8]) {
    let mut found = vec![0; expected.len()];
    socket.read_exact(&mut found).unwrap();
    assert_eq!(found.escape_ascii().to_string(), expected.escape_ascii().to_string());
}

#[track_caller]
fn call(mut socket: &TcpStream, bytes: &[u8]) {
    socket.write_all(bytes).unwrap();
    expect(socket, bytes);
}

/// A server with JSON logs, its URL, and a way to wait for a log entry by its message.
fn logging(args: &str) -> (Running, String, impl FnMut(&str) -> Value + use<>) {
    let mut command = framewire(&format!("serve {ANY_PORT} --log-json {args}"));
    let mut server = Running::start(command.env_remove("FRAMEWIRE_LOG"));
    let url = server.line().strip_prefix("listening on ").unwrap().to_owned();
    let lines = BufReader::new(server.child.stderr.take().unwrap()).lines();
    let mut entries = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    (server, url, move |words: &str| {
        entries.find(|entry| entry["message"].as_str().unwrap().contains(words)).unwrap()
    })
}

#[test]
fn the_relay_echoes_joins_and_broadcasts() {
    for threads in [1, 3] {
        let (_server, url) = serve(&format!("--wire leaf --threads {threads}"));
        let [mut ada, bob, cy] = [(); 3].map(|()| socket(&url));
        ada.write_all(&[frame(3, "in no room"), frame(9, "unknown")].concat()).unwrap();
        call(&ada, &frame(1, "echo"));
        call(&ada, &frame(2, "room one"));
        call(&bob, &frame(2, "room, by its first four bytes"));
        call(&cy, &frame(2, "roo"));

        ada.write_all(&frame(4, "to the others")).unwrap();
        call(&ada, &frame(3, "to all"));
        expect(&bob, &[frame(4, "to the others"), frame(3, "to all")].concat());

        call(&bob, &frame(2, "roo"));
        call(&ada, &frame(3, "alone"));
        call(&bob, &frame(3, "moved"));
        expect(&cy, &frame(3, "moved"));
    }
}

#[test]
fn echo_answers_the_sender_and_a_wire_with_no_id_broadcasts() {
    let (_server, url) = serve("--wire leaf --app echo");
    call(&socket(&url), &frame(200, "any id"));

    let (_server, url) = serve("--wire lines");
    let first = socket(&url);
    call(&first, b"alone\n");
    call(&socket(&url), b"to everyone\n");
    expect(&first, b"to everyone\n");
}

#[test]
fn the_default_wire_is_native() {
    let (_server, url) = serve("");
    let line = "{\"id\":1,\"hex\":\"aabb\"}\n";
    assert_eq!(run(&format!("connect {url} --wire native --json"), line).success(), line);
}

#[cfg(unix)]
#[test]
fn stdout_has_one_line_for_each_listener_and_a_signal_drains() {
    for signal in ["-INT", "-TERM"] {
        let args = format!("serve -w leaf {ANY_PORT} -l ws://127.0.0.1:0 --metrics 127.0.0.1:0");
        let mut server = Running::start(&mut framewire(&args));
        let (tcp, ws) = (server.line(), server.line());
        let port = ws.strip_prefix("listening on ws://127.0.0.1:").unwrap();
        assert_ne!(port.parse::<u16>().unwrap(), 0);
        let mut player = socket(tcp.strip_prefix("listening on ").unwrap());
        call(&player, &frame(1, "here"));

        let kill = format!("kill {signal} {}", server.child.id());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(player.read(&mut [0]).unwrap(), 0);
        drop(player);
        assert_eq!(server.child.wait().unwrap().code(), Some(0));
        assert_eq!(server.rest(), "");
    }
}

#[cfg(unix)]
#[test]
fn what_arrived_while_the_process_was_stopped_is_not_taken_for_silence() {
    let (server, url) = serve("--wire leaf --idle-timeout 2s");
    let signal = |name: &str| {
        let kill = format!("kill -{name} {}", server.child.id());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    };
    let mut player = socket(&url);
    call(&player, &frame(1, "before"));
    signal("STOP");
    // The clock of a stopped process can only be the real one.
    std::thread::sleep(std::time::Duration::from_millis(2100));
    player.write_all(&frame(1, "meanwhile")).unwrap();
    signal("CONT");
    expect(&player, &frame(1, "meanwhile"));
}

#[test]
fn the_log_names_the_session_the_peer_and_the_limit() {
    let (_server, url, mut entry) = logging("--wire leaf --max-message 10");
    assert!(entry("limit on open descriptors")["limit"].is_u64());
    let mut player = socket(&url);
    player.write_all(&frame(9, "")).unwrap();
    assert_eq!(entry("unknown id")["id"], "9");
    call(&player, &frame(1, "ten bytes."));
    player.write_all(&frame(1, "eleven long")).unwrap();
    let closed = entry("closed");
    assert_eq!(closed["peer"], player.local_addr().unwrap().to_string());
    assert!(closed["session"].is_string(), "{closed}");
    assert!(closed["reason"].as_str().unwrap().contains("past the limit of"), "{closed}");
}

#[test]
fn metrics_are_served_where_the_log_says() {
    let (_server, url, mut entry) = logging("--wire leaf --metrics 127.0.0.1:0");
    let mut scraper = socket(&format!("tcp://{}", entry("/metrics")["address"].as_str().unwrap()));
    let player = socket(&url);
    call(&player, &frame(1, "counted"));
    scraper.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    let text = std::io::read_to_string(scraper).unwrap();
    assert!(text.contains("\nframewire_received_bytes_total{id=\"1\"} 7\n"), "{text}");
}

#[test]
fn a_mistake_is_one_line_and_a_failure() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = listener.local_addr().unwrap();
    for (args, words) in [
        (format!("--listen tcp://{taken}"), format!("cannot listen on tcp://{taken}")),
        (format!("--metrics {taken}"), "cannot serve metrics".into()),
        ("--listen tls://127.0.0.1:0".into(), "needs a certificate".into()),
        ("--cert absent.pem --key absent.key".into(), "absent.pem".into()),
        ("--wire nonesuch".into(), "no wire is called".into()),
        ("--wire lines --app relay".into(), "the relay needs ids".into()),
        ("--backlog 1KiB".into(), "twice max_message".into()),
    ] {
        assert_eq!(run(&format!("serve {ANY_PORT} {args}"), "").failure(&words), "");
    }
    assert_eq!(run("serve --listen 127.0.0.1:0", "").code, Some(2));
}

#[test]
fn a_wrong_layout_file_is_named_with_its_line() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("game.toml"), "byte_order = \"big\"\nheadr = []\n").unwrap();
    let mut command = framewire(&format!("serve {ANY_PORT} --wire game.toml"));
    let outcome = crate::command::finish(command.current_dir(&folder), b"");
    assert!(outcome.stderr.contains("game.toml") && outcome.stderr.contains('2'), "{outcome:?}");
    outcome.failure("headr");
}
