//! The server under test.

use super::{PATIENCE, RESUME_WINDOW};
use crate::bench::Process;
use anyhow::{Context, Result};
use framewire::transport::Address;
use std::fmt;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

const LISTENERS: [&str; 2] = ["tcp://127.0.0.1:0", "ws://127.0.0.1:0"];

pub struct Subject {
    child: Child,
    /// The first is plain TCP.
    pub addresses: Vec<Address>,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub memory: i64,
    pub descriptors: usize,
}

impl Subject {
    pub fn start(threads: u8) -> Result<Self> {
        let mut child = Command::new(std::env::current_exe()?)
            .args(["serve", "--log", "error", "--threads", &threads.to_string()])
            .args(["--resume-window", &humantime::format_duration(RESUME_WINDOW).to_string()])
            // A dribbled handshake takes some 60 timer wake-ups, which a busy machine drags out.
            .args(["--handshake-timeout", &humantime::format_duration(PATIENCE).to_string()])
            .args(LISTENERS.into_iter().flat_map(|url| ["--listen", url]))
            .stdout(Stdio::piped())
            .spawn()?;
        let mut lines = BufReader::new(child.stdout.take().expect("it is piped")).lines();
        let mut subject = Self { child, addresses: Vec::new() };
        for _ in LISTENERS {
            let line = lines.next().context("the server did not start")??;
            subject.addresses.push(line.trim_start_matches("listening on ").parse()?);
        }
        Ok(subject)
    }

    pub fn usage(&self) -> Result<Usage> {
        let pid = self.child.id();
        let memory = Process(pid).resident_bytes()?;
        Ok(Usage { memory, descriptors: std::fs::read_dir(format!("/proc/{pid}/fd"))?.count() })
    }

    /// The usage once it has no more descriptors than `before`, or has had the time for that.
    pub async fn usage_once_like(&self, before: Usage) -> Result<Usage> {
        let deadline = Instant::now() + PATIENCE;
        while self.usage()?.descriptors > before.descriptors && Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        self.usage()
    }
}

impl Drop for Subject {
    fn drop(&mut self) {
        // It may have exited already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Usage {
    pub fn peak(samples: &[Self]) -> Self {
        samples.iter().fold(Self::default(), |peak, sample| Self {
            memory: peak.memory.max(sample.memory),
            descriptors: peak.descriptors.max(sample.descriptors),
        })
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mib = self.memory as f64 / f64::from(1 << 20);
        write!(f, "{mib:>6.1} MiB, {:>5} descriptors", self.descriptors)
    }
}
