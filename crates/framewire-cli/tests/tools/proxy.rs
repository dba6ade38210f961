//! `proxy`, between programs that are not ours.

use crate::command::{Running, proxy, run, socket};
use serde_json::{Value, json};
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

/// A server that is the test's own, and its URL.
pub fn server(serve: impl Fn(TcpStream) -> io::Result<()> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("tcp://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            socket.set_nodelay(true).unwrap();
            let _ = serve(socket);
        }
    });
    url
}

pub fn mirror() -> String {
    server(|socket| io::copy(&mut &socket, &mut &socket).map(drop))
}

/// Sends `bytes`, half-closes, and returns all that comes back.
fn exchange(url: &str, bytes: &[u8]) -> Vec<u8> {
    let (socket, mut returned) = (socket(url), Vec::new());
    thread::scope(|scope| {
        scope.spawn(|| (&socket).write_all(bytes).and_then(|()| socket.shutdown(Shutdown::Write)));
        // A cut may show as a reset.
        let _ = (&socket).read_to_end(&mut returned);
    });
    returned
}

fn lines_until_closed(proxy: &mut Running) -> Vec<String> {
    std::iter::repeat_with(|| proxy.line()).take_while(|line| !line.contains("closed")).collect()
}

const GREETINGS: [&str; 3] = ["welcome to the game", "it is your turn now", "the match is over"];

/// Sends each greeting once the client has read the last, or has had ample time to.
fn greeter(was_read: mpsc::Receiver<()>, ample: Duration) -> String {
    server(move |mut socket| {
        for text in GREETINGS {
            socket.write_all(&[&[text.len() as u8, 0], text.as_bytes()].concat())?;
            let _ = was_read.recv_timeout(ample);
        }
        Ok(())
    })
}

/// The classic bug: it takes each read for one message.
fn naive_client(url: &str, has_read: mpsc::Sender<()>) -> Vec<String> {
    let (mut socket, mut buffer, mut messages) = (socket(url), [0; 1024], Vec::new());
    while let len @ 1.. = socket.read(&mut buffer).unwrap() {
        messages.push(String::from_utf8_lossy(&buffer[len.min(2)..len]).into_owned());
        let _ = has_read.send(());
    }
    messages
}

#[test]
fn a_client_with_the_classic_bug_works_until_bytes_are_split_or_merged() {
    let play = |faults: Option<&str>, ample| {
        let (has_read, was_read) = mpsc::channel();
        let url = greeter(was_read, Duration::from_millis(ample));
        let proxy = faults.map(|faults| proxy(&url, &format!("-w len16 {faults}")));
        naive_client(proxy.as_ref().map_or(&url, |(_, url)| url), has_read)
    };
    assert_eq!(play(None, 30_000), GREETINGS);
    assert_eq!(play(Some(""), 30_000), GREETINGS);
    assert!(play(Some("--split 4"), 30_000).len() > GREETINGS.len());
    assert!(play(Some("--merge 1000"), 5).len() < GREETINGS.len());
    assert_ne!(play(Some("--split 30 --merge 1000 --pace 20"), 5), GREETINGS);
    assert_ne!(play(Some("--random 1 --split 9 --merge 20"), 5), GREETINGS);
}

#[test]
fn our_client_is_unaffected() {
    for faults in ["--split 1", "--merge 50", "--split 30 --merge 50", "--random 1"] {
        let url = greeter(mpsc::channel().1, Duration::ZERO);
        let (_proxy, url) = proxy(&url, &format!("-w len16 {faults}"));
        let shown = run(&format!("connect {url} -w len16 --wait 30000"), "").success();
        assert_eq!(Vec::from_iter(shown.lines()), GREETINGS, "{faults}");
    }
}

#[test]
fn no_fault_changes_a_byte_even_of_what_cannot_be_decoded() {
    let mut bytes = vec![0; 20_000];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    let all = "--split 700 --merge 5 --delay 5 --throttle 1000000 --random 7";
    for faults in ["", "--split 1 --pace 0", "--merge 20", "--random 3 --pace 0", all] {
        let (mut proxy, url) = proxy(&mirror(), &format!("-w telepathy {faults}"));
        assert!(exchange(&url, &bytes) == bytes, "{faults}");
        let lines = lines_until_closed(&mut proxy);
        assert_eq!(lines.iter().filter(|line| line.contains("forwarded unread")).count(), 2);
    }
}

#[test]
fn delay_and_throttle_take_their_time() {
    for (faults, least) in [("--delay 100", 200), ("--throttle 20000 --to client", 170)] {
        let (_proxy, url) = proxy(&mirror(), &format!("--quiet {faults}"));
        let start = Instant::now();
        assert_eq!(exchange(&url, &[7; 4000]), [7; 4000]);
        assert!(start.elapsed() >= Duration::from_millis(least), "{faults}");
    }
}

#[test]
fn each_connection_is_cut_after_so_many_bytes() {
    let talker = server(|mut socket| socket.write_all(&[7; 5000]));
    let (mut proxy, url) = proxy(&talker, "--quiet --cut-every 1234");
    for number in 1..=2 {
        assert_eq!(exchange(&url, b"").len(), 1234);
        assert!(proxy.line().contains("opened"));
        assert!(proxy.line().ends_with(&format!("#{number} cut after 1234 bytes")));
    }
}

#[test]
fn frames_are_shown_with_their_time_connection_and_direction() {
    let frames = b"\x00\x07\x00\x01\x0a\x03ada\x00\x03\x00\x02x";
    let (mut plain, url) = proxy(&mirror(), "-w leaf --schema game.proto --id 1");
    exchange(&url, frames);
    let lines = lines_until_closed(&mut plain);
    let untimed: Vec<_> = lines[1..].iter().map(|line| &line["00:00:00.000 ".len()..]).collect();
    let login = r#"server     9 B  id 1 Login {"name":"ada","level":0}"#;
    assert_eq!(untimed, [format!("#1 -> {login}"), format!("#1 <- {login}")]);

    let (mut scripted, url) = proxy(&mirror(), "-w leaf --json --id 2");
    exchange(&url, frames);
    let mut line: Value = serde_json::from_str(&lines_until_closed(&mut scripted)[2]).unwrap();
    assert!(line.as_object_mut().unwrap().remove("time").unwrap().is_string());
    let expected =
        json!({"connection": 1, "to": "client", "id": 2, "hex": "78", "offset": 9, "size": 5});
    assert_eq!(line, expected);
}

#[test]
fn traffic_goes_on_when_nobody_reads_the_output() {
    let (_proxy, url) = proxy(&mirror(), "-w len16");
    let frames = [&[100, 0], &[b'a'; 100][..]].concat().repeat(40_000);
    assert!(exchange(&url, &frames) == frames);
}

#[test]
fn an_unreachable_server_fails_only_that_connection() {
    let (mut proxy, url) = proxy("tcp://127.0.0.1:0", "");
    for _ in 0..2 {
        assert_eq!(exchange(&url, b""), b"");
        proxy.line();
        assert!(proxy.line().contains("failed to connect to tcp://127.0.0.1:0: "));
    }
}

#[test]
fn a_listener_that_cannot_work_is_one_line() {
    let taken = mirror();
    let start = |listen: &str| run(&format!("proxy --listen {listen} --upstream {taken}"), "");
    start(&taken).failure("cannot listen on");
    start("tls://127.0.0.1:0").failure("needs --cert and --key");
}
