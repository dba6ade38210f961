//! Promise 6: running out of file descriptors backs off and recovers.

use crate::rig::*;
use futures_util::future::join_all;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

const TEST: &str = "descriptors::running_out_backs_off_and_recovers";
/// Set in the child process, to its number of threads.
const CHILD: &str = "FRAMEWIRE_TEST_STARVED_SERVER";
const LIMIT: u64 = 64;

/// The limit belongs to the whole process, so the server runs in a copy of this one.
#[tokio::test]
async fn running_out_backs_off_and_recovers() {
    if let Ok(threads) = std::env::var(CHILD) {
        return serve(threads.parse().unwrap()).await;
    }
    for threads in THREADS {
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args([TEST, "--exact", "--nocapture"])
            .env(CHILD, threads.to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let address = lines.next().unwrap().parse().unwrap();

        let mut early = Raw::connect(&address).await;
        early.call(ECHO, b"before").await;
        let mut crowd = Vec::new();
        for _ in 0..LIMIT + 20 {
            crowd.push(Raw::connect(&address).await);
        }
        assert_eq!(lines.next().unwrap(), "exhausted");
        early.call(ECHO, b"during").await;

        // No new connection comes to wake the listener.
        let mut waiting = crowd.split_off(LIMIT as usize);
        drop(crowd);
        join_all(waiting.iter_mut().map(|peer| peer.call(ECHO, b"after"))).await;
        assert!(child.wait().unwrap().success());
    }
}

async fn serve(threads: usize) {
    let rig = Setup::new(threads, LAYOUT).start().await;
    rlimit::Resource::NOFILE.set(LIMIT, LIMIT).unwrap();
    eprintln!("{}", rig.address());
    log::expect(&["cannot accept; backing off"]).await;
    eprintln!("exhausted");
    std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
}
