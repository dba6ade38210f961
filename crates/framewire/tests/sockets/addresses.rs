//! Where a server listens.

use crate::rig::*;
use framewire::{App, Server};
use std::net::SocketAddr;

async fn seen_as(rig: &Rig, host: &str) -> SocketAddr {
    let url = format!("tcp://{host}:{}", rig.address().port());
    let client = soon(rig.builder().connect(url)).await.unwrap();
    client.put(WHO, b"").await;
    String::from_utf8(client.take().await.body).unwrap().parse().unwrap()
}

async fn listening_on(url: &str) -> Rig {
    Setup { listen: vec![url.into()], ..Setup::new(1, "native") }.start().await
}

#[tokio::test]
async fn ipv6_is_served_or_refused_by_name() {
    if std::net::TcpListener::bind("[::1]:0").is_err() {
        return assert!(failure("tcp://[::1]:0").await.contains("cannot listen on tcp://[::1]:0"));
    }
    let rig = listening_on("tcp://[::1]:0").await;
    assert_eq!(rig.address().to_string(), format!("tcp://[::1]:{}", rig.address().port()));
    assert_eq!(seen_as(&rig, "[::1]").await.ip().to_string(), "::1");
}

#[tokio::test]
async fn a_host_name_works_at_both_ends() {
    let rig = listening_on("tcp://localhost:0").await;
    assert_eq!(rig.address().host(), "localhost");
    assert!(seen_as(&rig, "localhost").await.ip().is_loopback());
    assert_eq!(seen_as(&rig, "127.0.0.1").await.ip().to_string(), "127.0.0.1");
}

async fn failure(url: &str) -> String {
    Server::new(App::<()>::new()).listen(url).start().await.unwrap_err().to_string()
}

#[tokio::test]
async fn a_listener_that_cannot_start_says_why() {
    let rig = listening_on("tcp://127.0.0.1:0").await;
    let taken = rig.address().to_string();
    assert!(failure(&taken).await.starts_with(&format!("cannot listen on {taken}: ")));
    assert!(failure("127.0.0.1:0").await.contains("start it with tcp://"));
    assert!(failure("tcp://127.0.0.1").await.contains("add a port"));
    let lack = if cfg!(feature = "tls") { "needs a certificate" } else { "`tls` feature" };
    assert!(failure("tls://127.0.0.1:0").await.contains(lack));
}
