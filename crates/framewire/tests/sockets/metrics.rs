//! Metrics and the health check.

use crate::closing::{Match, with_a_match};
use crate::rig::*;
use framewire::{App, Server};
use futures_util::future::join_all;

async fn exporting(setup: Setup) -> Rig {
    setup.start_with(|server| server.metrics("127.0.0.1:0")).await
}

async fn visitor(rig: &Rig) -> Raw {
    Raw::connect(&format!("tcp://{}", rig.running.metrics_address().unwrap()).parse().unwrap())
        .await
}

async fn ask(rig: &Rig, request: &str) -> (u16, String) {
    let mut peer = visitor(rig).await;
    peer.write(format!("{request} HTTP/1.1\r\nHost: localhost\r\n\r\n").as_bytes()).await;
    let response = String::from_utf8(peer.rest().await).unwrap();
    (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.into())
}

async fn expect_samples(rig: &Rig, samples: &[&str]) {
    let (_, text) = ask(rig, "GET /metrics").await;
    for sample in samples {
        assert!(text.contains(&format!("\nframewire_{sample}\n")), "no {sample} in\n{text}");
    }
}

#[tokio::test]
async fn the_figures_follow_what_happens() {
    for threads in THREADS {
        let rig = exporting(Setup::new(threads, "native")).await;
        let members = join_all((0..3).map(|_| rig.member(b"a"))).await;
        members[0].put(TO_ROOM, b"a, ten long").await;
        join_all(members.iter().map(Play::take)).await;
        members[1].put(77, b"unknown").await;
        members[1].call(KICK, b"").await;
        members[1].end().await;
        let link = link::Link::to(rig.address()).await;
        let traveller = soon(rig.builder().connect(&link.address)).await.unwrap();
        traveller.call(JOIN, b"b").await;
        link.cut_after(0);
        rig.turnstile.add_permits(1);
        traveller.call(WAIT, b"").await;
        rig.until_connections(3).await;
        let samples = [
            "sessions 3",
            "suspended_sessions 0",
            "connections 3",
            "rooms 2",
            "resumes_total 1",
            r#"closes_total{reason="kicked"} 1"#,
            r#"received_messages_total{id="3"} 1"#,
            r#"received_bytes_total{id="3"} 11"#,
            r#"received_messages_total{id="other"} 1"#,
            r#"sent_messages_total{id="3"} 3"#,
            r#"sent_bytes_total{id="3"} 42"#,
            // The wait, and one `on_disconnect`.
            r#"handler_seconds_bucket{le="+Inf"} 2"#,
            "tick_lateness_seconds_count 0",
        ];
        expect_samples(&rig, &samples).await;
    }
}

#[tokio::test]
async fn a_peer_cannot_make_rows_without_end() {
    let app = game().fallback(|cx, (), frame| cx.reply(&frame));
    let rig = exporting(Setup { app, ..Setup::new(1, LAYOUT) }).await;
    let bytes: Vec<u8> = (100..1100).flat_map(|id| frame(id, b"")).collect();
    let mut peer = rig.raw().await;
    peer.write(&bytes).await;
    peer.read(bytes.len()).await;
    let rest = ["received", "sent"].map(|way| format!("{way}_messages_total{{id=\"other\"}} 744"));
    expect_samples(&rig, &[&rest[0], &rest[1]]).await;
}

#[tokio::test]
async fn the_health_check_fails_while_draining() {
    let rig = exporting(Setup { app: game().room::<Match>(), ..Setup::new(3, "native") }).await;
    let _player = rig.client().await;
    with_a_match(&rig).await;
    assert_eq!(ask(&rig, "GET /health").await, (200, "ok\n".into()));
    drop(rig.handle.drain(10 * PATIENCE));
    assert_eq!(ask(&rig, "GET /health").await, (503, "draining\n".into()));
    expect_samples(&rig, &["draining 1", "stateful_rooms 1"]).await;
}

#[tokio::test]
async fn idle_and_bad_visitors_do_not_lock_out_the_health_check() {
    let rig = exporting(Setup::new(1, "native")).await;
    let mut idle = Vec::new();
    for _ in 0..40 {
        idle.push(visitor(&rig).await);
    }
    idle[39].write(&noise(1, 100)).await;
    assert!(idle[39].until_dropped().await.starts_with(b"HTTP/1.1 400 "));
    assert_eq!(idle[0].until_dropped().await, b"");
    assert_eq!(ask(&rig, "HEAD /health?from=balancer").await, (200, String::new()));
    assert_eq!(ask(&rig, "GET /").await.0, 404);
    assert_eq!(ask(&rig, "POST /metrics").await.0, 405);
}

#[tokio::test]
async fn a_wrong_address_stops_the_start() {
    let rig = exporting(Setup::new(1, "native")).await;
    let taken = rig.running.metrics_address().unwrap().to_string();
    for (address, words) in [(&*taken, &*taken), ("9100", "as in"), ("http://[::1]:9100", "as in")]
    {
        let server = Server::new(App::<()>::new()).listen("tcp://127.0.0.1:0").metrics(address);
        let error = server.start().await.unwrap_err().to_string();
        assert!(error.starts_with("cannot serve metrics on") && error.contains(words), "{error}");
    }
}
