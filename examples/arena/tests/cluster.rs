//! The game on three nodes and a real nats-server. `.ci/suites/nats` runs this.

use arena::bot;
use arena::messages::{Heard, Whisper};
use framewire::client::Error;
use framewire::{Client, CloseKind, Wire};
use std::process::Stdio;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::process::{Child, Command};
use tokio::task::JoinSet;

/// What follows `text` in the first line that has it. The rest of the output is discarded.
async fn announced(output: impl AsyncRead + Send + Unpin + 'static, text: &str) -> String {
    let mut lines = BufReader::new(output).lines();
    loop {
        let line = lines.next_line().await.unwrap().expect("it has stopped");
        if let Some((_, rest)) = line.split_once(text) {
            tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
            return rest.into();
        }
    }
}

/// Returns the processes, and the nodes' addresses.
async fn start(wire: &str, folder: &std::path::Path) -> (Vec<Child>, Vec<String>) {
    let mut broker = Command::new("nats-server");
    broker.args(["-js", "-a", "127.0.0.1", "-p", "-1", "-sd"]).arg(folder);
    let mut broker = broker.stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let url = announced(broker.stderr.take().unwrap(), "client connections on ").await;
    let (mut processes, mut addresses) = (vec![broker], Vec::new());
    for _ in 0..3 {
        let mut node = Command::new(env!("CARGO_BIN_EXE_arena"));
        node.args(["--listen", "tcp://127.0.0.1:0", "--threads", "2", "--match-seconds", "3"]);
        node.args(["--nats", &url, "--wire", wire, "--db"]).arg(folder.join("arena.sqlite"));
        let mut node = node.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        addresses.push(announced(node.stdout.take().unwrap(), "listening on ").await);
        processes.push(node);
    }
    (processes, addresses)
}

async fn play(wire: &str) {
    let folder = tempfile::tempdir().unwrap();
    let (_processes, nodes) = start(wire, folder.path()).await;
    let connect = async |node: usize| {
        Client::builder().wire(Wire::load(wire).unwrap()).connect(&nodes[node % 3]).await.unwrap()
    };

    // No node has a multiple of four players, so matches have to cross nodes.
    let mut bots = JoinSet::new();
    for node in [0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 0, 1, 1, 2, 2, 0] {
        let (client, login) = (connect(node).await, bot::new_account().unwrap());
        bots.spawn(async move { (bot::play(&client, &login).await.unwrap(), login, client, node) });
    }
    let played = bots.join_all().await;
    for (results, login, ..) in &played {
        assert!(results.runners.iter().any(|runner| runner.name == login.name));
        assert_eq!(played.iter().filter(|(other, ..)| other == results).count(), 4);
    }
    assert!(played.iter().any(|(results, ..)| results.runners[0].coins > 0));

    let (_, login, first, node) = &played[0];
    let second = connect(node + 1).await;
    assert_eq!(second.request(login).await.unwrap().matches, 1);
    let reason = loop {
        if let Err(Error::Closed(reason)) = first.next_packet().await {
            break reason;
        }
    };
    assert!(wire != "native" || reason.kind == CloseKind::Replaced, "{reason}");

    let friend = connect(node + 2).await;
    friend.request(&bot::new_account().unwrap()).await.unwrap();
    for text in (0..50).map(|number| number.to_string()) {
        let whisper = Whisper { to: login.name.clone(), text: text.clone() };
        assert!(friend.request(&whisper).await.unwrap().online);
        assert_eq!(second.recv::<Heard>().await.unwrap().text, text);
    }
}

#[tokio::test]
async fn matches_accounts_and_whispers_cross_nodes() {
    let both = async { tokio::join!(play("native"), play("len32be-id32")) };
    tokio::time::timeout(Duration::from_secs(120), both).await.unwrap();
}
