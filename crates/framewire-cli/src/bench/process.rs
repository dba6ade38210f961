//! What the server's process has used, from Linux's `/proc`.

use anyhow::{Context, Result};
use std::time::Duration;

/// The unit of `/proc/PID/stat`, whatever the kernel's own tick.
const TICK: Duration = Duration::from_millis(10);

#[derive(Clone, Copy)]
pub struct Process(pub u32);

impl Process {
    /// User and system time, over all threads.
    pub fn cpu_time(self) -> Result<Duration> {
        let stat = self.read("stat")?;
        // The name in brackets may itself hold spaces and brackets.
        let (_, fields) = stat.rsplit_once(')').context("the process has no name in /proc")?;
        let ticks = fields.split_whitespace().skip(11).take(2).map(str::parse::<u32>);
        Ok(TICK * ticks.sum::<Result<u32, _>>()?)
    }

    pub fn resident_bytes(self) -> Result<i64> {
        let status = self.read("status")?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
        let kib = line.context("the server has exited")?.trim_end_matches("kB").trim();
        Ok(kib.parse::<i64>()? * 1024)
    }

    fn read(self, file: &str) -> Result<String> {
        let path = format!("/proc/{}/{file}", self.0);
        std::fs::read_to_string(&path)
            .with_context(|| format!("--pid needs a running process on Linux: cannot read {path}"))
    }
}
