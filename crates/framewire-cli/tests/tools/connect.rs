//! `connect`, mostly against `serve`.

use crate::command::{Running, finish, framewire, proxy, run, serve};
use crate::proxy::{mirror, server};
use serde_json::json;
use std::io::{Read, Write};
use std::time::Duration;

/// Nothing here needs to wait for replies: the server sends them before it closes.
fn connect(url: &str, args: &str) -> String {
    format!("connect {url} --wait 0 {args}")
}

#[test]
fn two_people_chat_in_a_room() {
    let (_server, url) = serve("");
    let [mut ada, mut bob] = [(); 2].map(|()| Running::start(&mut framewire(&connect(&url, ""))));
    let say = |who: &mut Running, line: &str| {
        writeln!(who.child.stdin.as_mut().unwrap(), "{line}").unwrap();
        assert_eq!(who.line(), line);
    };
    say(&mut ada, "2 lobby");
    say(&mut bob, "2 lobby");
    say(&mut ada, "3 hello, Bob");
    assert_eq!(bob.line(), "3 hello, Bob");
    say(&mut bob, "3 hex:1b5b324a");
    assert_eq!(ada.line(), "3 hex:1b5b324a");
}

#[test]
fn lines_need_no_id_where_the_wire_has_none_or_one_is_given() {
    let input = "\u{feff}3 apples\r\n\n \u{1b}[2J\nhex:ff\nlast";
    let shown = run(&connect(&mirror(), "-w len16"), input).success();
    assert_eq!(shown, "3 apples\n\n \\u001b[2J\nhex:ff\nlast\n");
    let shown = run(&connect(&mirror(), "-w len32-main-sub --id 0x10/2"), "3 apples").success();
    assert_eq!(shown, "16/2 3 apples\n");
}

#[test]
fn json_comes_back_as_it_went() {
    let lines = [
        ("native", r#"{"id":1,"hex":"aabb"}"#),
        ("sealed16", r#"{"id":65535,"hex":""}"#),
        ("len32-main-sub", r#"{"id":[1,-2],"hex":"00"}"#),
        ("lines", r#"{"hex":"6869"}"#),
    ];
    for (wire, line) in lines {
        let (_server, url) = serve(&format!("--wire {wire} --app echo"));
        let shown = run(&connect(&url, &format!("--wire {wire} --json")), line).success();
        assert_eq!(shown, format!("{line}\n"));
    }
}

#[test]
fn json_may_have_text_extras_and_what_decode_printed() {
    let layout = "header = [{ field = 'length', size = 1, counts = 'body' },
        { field = 'id', size = 1 }, { field = 'extra', name = 'seq', size = 1 }]";
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, layout).unwrap();
    let run = |args: &str, input: &str| finish(framewire(args).arg(file.path()), input.as_bytes());
    let decoded = run("decode - --json --wire", "01 07 09 61").success();
    let input = format!("{decoded}\n{}", r#"{ "extras": {"seq": 9}, "text": "a", "id": 7.0 }"#);
    let expected = json!({"id": 7, "hex": "61", "extras": {"seq": 9}});
    assert_eq!(run(&connect(&mirror(), "--json --wire"), &input).json(), vec![expected; 2]);
}

#[test]
fn a_schema_sends_and_shows_messages_by_name() {
    let (_server, url) = serve("");
    let args = connect(&url, "--schema game.proto");
    let shown = run(&args, "Login {\"name\": \"ada\"}\ngame.Login\n").success();
    assert_eq!(shown, "Login {\"name\":\"ada\",\"level\":0}\nLogin {\"name\":\"\",\"level\":0}\n");
    let shown = run(&format!("{args} --json"), r#"{"name":"Login","value":{"level":7}}"#).json();
    let value = json!({"name": "", "level": 7});
    assert_eq!(shown, [json!({"id": 1, "hex": "1007", "name": "Login", "value": value})]);
}

#[test]
fn a_bad_line_is_reported_and_the_others_still_go() {
    let (json, long) = (r#"{"id":1,"hex":"aa"}"#, format!("1 {}", "a".repeat(9000)));
    let mistakes = [
        ("", "1 a", "hello", "start the line with a message id"),
        ("", "1 a", "65536 a", "holds 0..=65535"),
        ("", "1 a", "1 hex:abc", "odd number of digits"),
        ("--max-message 100", "1 a", &long, "too long for --max-message"),
        ("--schema game.proto", "2 a", "Logout", "game.Login"),
        ("--schema game.proto", "2 a", r#"Login {"nick":1}"#, "it has: name, level"),
        ("--json", json, "1 hello", "one object a line"),
        ("--json", json, r#"{"hex":"aa"}"#, r#"needs an "id""#),
        ("--json", json, r#"{"id":1.5,"hex":"aa"}"#, "not a whole number"),
        ("--json", json, r#"{"id":1,"body":"aa"}"#, r#"unknown key "body""#),
    ];
    let url = mirror();
    for (args, good, bad, words) in mistakes {
        let outcome = run(&connect(&url, &format!("-w leaf {args}")), [good, bad, good].join("\n"));
        assert_eq!((outcome.code, outcome.stdout), (Some(1), format!("{good}\n{good}\n")));
        let stderr = outcome.stderr;
        assert!(stderr.contains("line 2 not sent") && stderr.contains(words), "{stderr}");
    }
}

fn numbered_lines(count: usize, len: usize) -> String {
    (0..count).map(|number| format!("1 {number}{}\n", "x".repeat(len))).collect()
}

#[test]
fn an_input_larger_than_every_queue_loses_nothing() {
    let input = numbered_lines(20_000, 10) + &numbered_lines(12_000, 1000);
    for wire in ["native", "zinx"] {
        let (_server, url) = serve(&format!("--wire {wire}"));
        assert!(run(&format!("connect {url} --wire {wire}"), &input).success() == input, "{wire}");
    }
}

#[test]
fn the_native_wire_resumes_through_cuts_and_says_so() {
    let (_server, url) = serve("");
    let (mut proxy, url) = proxy(&url, "--cut-every 3000 --id 9");
    let input = numbered_lines(200, 50);
    let outcome = run(&connect(&url, ""), &input);
    assert!(outcome.stderr.contains("* reconnecting (") && outcome.stderr.contains("* resumed"));
    assert_eq!(outcome.success(), input);
    proxy.line();
    assert!(proxy.line().ends_with("#1 cut after 3000 bytes"));
}

#[test]
fn the_hello_carries_the_version_and_the_credential() {
    let (_server, url) = serve("");
    let (mut proxy, url) = proxy(&url, "");
    run(&connect(&url, "--app-version 1.2 --credential secret"), "").success();
    let hello = std::iter::repeat_with(|| proxy.line()).find(|line| line.contains("hello"));
    assert!(hello.unwrap().ends_with(r#"version="1.2" credential_bytes=6"#));
}

#[test]
fn connect_and_proxy_work_on_every_transport() {
    let folder = tempfile::tempdir().unwrap();
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    std::fs::write(folder.path().join("cert.pem"), made.cert.pem()).unwrap();
    std::fs::write(folder.path().join("key.pem"), made.signing_key.serialize_pem()).unwrap();
    let (_server, mut url) = serve("");
    let mut chain = Vec::new();
    for scheme in ["tcp", "tls", "ws", "wss"] {
        let files = "--cert cert.pem --key key.pem --ca cert.pem";
        let args = format!("proxy -q --listen {scheme}://127.0.0.1:0 --upstream {url} {files}");
        let proxy;
        (proxy, url) = Running::listening(framewire(&args).current_dir(&folder));
        chain.push(proxy);
        let mut client = framewire(&connect(&url, "--ca cert.pem"));
        assert_eq!(finish(client.current_dir(&folder), b"1 hello").success(), "1 hello\n");
    }
    run(&connect(&url, ""), "").failure("cannot connect to wss://");
}

#[test]
fn a_server_that_ticks_does_not_keep_it_waiting() {
    let url = server(|mut socket| {
        socket.read_exact(&mut [0; 5])?;
        socket.set_read_timeout(Some(Duration::from_millis(20)))?;
        while socket.read(&mut [0]).is_err() {
            socket.write_all(b"\x00\x06\x00\x09tick")?;
        }
        Ok(())
    });
    let shown = run(&format!("connect {url} -w leaf --wait 1000"), "1 a").success();
    assert!(shown.starts_with("9 tick\n"));
}

#[test]
fn a_session_that_fails_is_one_line() {
    run("connect tcp://127.0.0.1:0", "").failure("cannot connect to tcp://127.0.0.1:0: ");
    let garbler = || {
        server(|mut socket| {
            socket.write_all(b"\x01\x00a\xff\xff")?;
            socket.read_to_end(&mut Vec::new()).map(drop)
        })
    };
    let shown = run(&connect(&garbler(), "-w len16"), "").failure("the length field is -1");
    assert_eq!(shown, "a\n");
    run(&connect(&garbler(), ""), "").failure("see --wire");
}
