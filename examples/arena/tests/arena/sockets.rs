use crate::table::WIRES;
use std::process::Stdio;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

fn arena() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_arena"));
    command.stdout(Stdio::piped()).kill_on_drop(true);
    command
}

#[tokio::test]
async fn eight_bots_play_two_matches() {
    tokio::join!(play(WIRES[0]), play(WIRES[1]));
}

async fn play(wire: &str) {
    let folder = tempfile::tempdir().unwrap();
    let mut server = arena()
        .args(["--listen", "tcp://127.0.0.1:0", "--threads", "3", "--match-seconds", "5"])
        .args(["--wire", wire, "--db"])
        .arg(folder.path().join("arena.sqlite"))
        .spawn()
        .unwrap();
    let line = BufReader::new(server.stdout.take().unwrap()).lines().next_line().await;
    let line = line.unwrap().unwrap();
    let url = line.strip_prefix("listening on ").unwrap();

    let bots = arena().args(["bots", url, "--count", "8", "--wire", wire]).output().await.unwrap();
    assert!(bots.status.success(), "{bots:?}");
    let report = String::from_utf8(bots.stdout).unwrap();
    for place in 1..=4 {
        assert_eq!(report.matches(&format!("took place {place} ")).count(), 2, "{report}");
    }
    assert!(!report.contains("place 1 with 0 coins"), "{report}");
}
