//! Logging in to the broker, and what is refused.

use crate::player::Player;
use crate::processes::{Broker, closed_port, node};
use async_nats::jetstream::{self, stream};
use futures_util::StreamExt;

const WAITING: &str = "cannot join the cluster yet";

pub async fn is_refused(args: &[&str], text: &str) {
    let mut node = node(args);
    node.line(text).await;
    assert!(!node.succeeds().await);
    assert!(!node.has_said("secret") && !node.has_said("listening"));
    assert!(!node.has_said(WAITING), "waiting cannot mend this");
}

#[tokio::test]
async fn mistakes_at_the_start_are_named() {
    let closed = closed_port();
    let at = closed.local_addr().unwrap();
    let url = &format!("nats://ada:secret@{at}");
    is_refused(&["--nats", url], &format!("cannot connect to NATS at {at}")).await;
    is_refused(&["--nats", &format!("http://ada:secret@{at}")], "URL is wrong").await;
    is_refused(&["--nats", url, "--nats-name", "a.>"], "cannot name a cluster").await;
    is_refused(&["--nats", url, "--nats-creds", "absent.creds"], "cannot use absent.creds").await;
    is_refused(&["--nats", url, "--advertise", "tcp://0.0.0.0:7000"], "cannot advertise").await;
    is_refused(&["--nats", url, "--advertise", "ws://localhost"], "no listener has that").await;
}

#[tokio::test]
async fn a_broker_without_jetstream_is_named() {
    let broker = Broker::with_config("jetstream: disabled").await;
    is_refused(&["--nats", &broker.url()], "nats-server -js").await;
}

#[tokio::test]
async fn buckets_that_cannot_be_as_asked_are_named() {
    let broker = Broker::start().await;
    let url = &broker.url();
    is_refused(&["--nats", url, "--nats-replicas", "3"], "non-clustered").await;
    is_refused(&["--nats", url, "--nats-replicas", "6"], "from 1 to 5").await;
    is_refused(&["--nats", url, "--nats-replicas", "0"], "from 1 to 5").await;
    add_stream(&broker, "KV_framewire-leases").await;
    is_refused(&["--nats", url], "must have 12s").await;
}

/// The stream has the subjects of the leases.
async fn add_stream(broker: &Broker, name: &str) -> jetstream::Context {
    let jetstream = jetstream::new(async_nats::connect(broker.url()).await.unwrap());
    let (name, subjects) = (name.into(), vec!["$KV.framewire-leases.>".into()]);
    let config = stream::Config { name, subjects, max_messages_per_subject: 1, ..<_>::default() };
    jetstream.create_stream(config).await.unwrap();
    jetstream
}

/// Of two nodes that create a bucket at the same moment, one may get this very refusal.
#[tokio::test]
async fn a_starting_node_outlasts_a_refusal_that_passes() {
    let broker = Broker::start().await;
    let jetstream = add_stream(&broker, "rival").await;
    let node = node(&["--nats", &broker.url()]);
    assert!(node.line(WAITING).await.contains("subjects overlap"));
    jetstream.delete_stream("rival").await.unwrap();
    assert_eq!(Player::on(&node).await.ask("claim|ada").await, "claimed");
}

#[tokio::test]
async fn a_refusal_that_stays_ends_the_start_with_its_cause() {
    let broker = Broker::start().await;
    add_stream(&broker, "rival").await;
    let mut node = node(&["--nats", &broker.url()]);
    assert!(node.line("Error: ").await.contains("subjects overlap"));
    assert!(!node.succeeds().await);
}

#[tokio::test]
async fn nodes_start_together_with_three_new_brokers() {
    let brokers = Broker::three().await;
    let [a, b, c] =
        brokers.each_ref().map(|broker| node(&["--nats", &broker.url(), "--nats-replicas", "3"]));
    let (holder, listener) =
        (Player::after(&a, "claim|ada").await, Player::after(&b, "join|hall").await);
    let speaker = Player::after(&c, "claim|ada").await;
    assert_eq!(holder.next().await, Err(framewire::CloseKind::Replaced));
    let ((), heard) = tokio::join!(speaker.count("hall", 0..20), listener.follow(0..20));
    assert_eq!(heard, Ok(()));
}

#[tokio::test]
async fn a_node_on_another_wire_is_refused_unless_its_cluster_has_another_name() {
    let broker = Broker::start().await;
    let [a] = broker.nodes().await;
    let (player, url) = (Player::after(&a, "claim|ada").await, broker.url());
    is_refused(&["--nats", &url, "--wire", "zinx"], "wire: native").await;
    node(&["--nats", &url, "--wire", "zinx", "--nats-name", "old"]).line("listening").await;
    assert_eq!(player.ask("join|hall").await, "joined");
}

#[tokio::test]
async fn stray_messages_are_refused_and_logged() {
    let broker = Broker::start().await;
    let [a, b] = broker.nodes().await;
    let observer = async_nats::connect(broker.url()).await.unwrap();
    let mut traffic = observer.subscribe("framewire.mail.>").await.unwrap();
    observer.request("$JS.API.INFO", "".into()).await.unwrap();
    let (speaker, listener) = (Player::on(&a).await, Player::after(&b, "join|hall").await);
    let genuine = traffic.next().await.unwrap();

    let mut other_terms = genuine.payload.to_vec();
    other_terms[19] ^= 1;
    let subject = || genuine.subject.clone();
    observer.publish(subject(), other_terms.into()).await.unwrap();
    tokio::select! {
        _ = a.line("refused an envelope") => {}
        _ = b.line("refused an envelope") => {}
    }
    for len in 0..=genuine.payload.len() {
        observer.publish(subject(), genuine.payload.slice(..len)).await.unwrap();
        observer.publish(subject(), vec![0xff; len].into()).await.unwrap();
    }
    let ((), heard) = tokio::join!(speaker.count("hall", 0..20), listener.follow(0..20));
    assert_eq!(heard, Ok(()));
}

#[tokio::test]
async fn passwords_and_tokens_come_from_the_url() {
    for (login, in_url) in
        [("user: ada, password: \"p@ss\"", "ada:p%40ss"), ("token: t0ken", "t0ken")]
    {
        let broker =
            Broker::with_config(&format!("jetstream {{}}\nauthorization {{ {login} }}")).await;
        let url = |login| format!("nats://{login}@127.0.0.1:{}", broker.port);
        is_refused(&["--nats", &url("ada:secret")], "authorization violation").await;
        node(&["--nats", &url(in_url)]).line("listening").await;
    }
}

#[tokio::test]
async fn a_node_that_may_not_read_its_mail_gives_up_and_stops_holding_joins() {
    let deaf = r#"{ user: deaf, password: p, permissions: { subscribe: { deny: "*.mail.>" } } }"#;
    let users = format!("authorization {{ users: [{{ user: ada, password: p }}, {deaf}] }}");
    let broker = Broker::with_config(&format!("jetstream {{}}\n{users}")).await;
    let url = |user| format!("nats://{user}:p@127.0.0.1:{}", broker.port);
    let healthy = node(&["--nats", &url("ada")]);
    let player = Player::on(&healthy).await;
    is_refused(&["--nats", &url("deaf")], "has a lease and has not answered").await;
    assert_eq!(player.ask("join|hall").await, "joined");
}

#[tokio::test]
async fn tls_checks_both_ends() {
    let folder = tempfile::tempdir().unwrap();
    let [(cert, key), (stranger, _)] = ["ours", "theirs"].map(|name| {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        let path = |kind| format!("{}/{name}.{kind}", folder.path().display());
        std::fs::write(path("crt"), made.cert.pem()).unwrap();
        std::fs::write(path("key"), made.signing_key.serialize_pem()).unwrap();
        (path("crt"), path("key"))
    });
    let tls = format!("cert_file: {cert:?}, key_file: {key:?}, ca_file: {cert:?}, verify: true");
    let broker = Broker::with_config(&format!("jetstream {{}}\ntls {{ {tls} }}")).await;
    let url = &format!("tls://127.0.0.1:{}", broker.port);
    let args = |ca| ["--nats", url, "--nats-ca", ca, "--nats-cert", &cert, "--nats-key", &key];
    is_refused(&args(&stranger), "certificate").await;
    is_refused(&args(&cert)[..4], "cannot connect").await;
    node(&args(&cert)).line("listening").await;

    let plain = Broker::start().await;
    is_refused(&["--nats", &plain.url(), "--nats-ca", &cert], "cannot connect").await;
}
