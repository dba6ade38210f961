//! A server's process, for as long as it is measured.

use anyhow::{Context, Result};
use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdout, Command, Stdio};

pub struct Server {
    pub url: String,
    process: Child,
    /// Kept open, so that the server can go on printing.
    stdout: BufReader<ChildStdout>,
}

impl Server {
    /// Returns once it says where it listens.
    pub fn start(command: &mut Command) -> Result<Self> {
        let mut process = command.stdout(Stdio::piped()).spawn().context("cannot run taskset")?;
        let stdout = BufReader::new(process.stdout.take().expect("it was piped"));
        let mut server = Self { url: String::new(), process, stdout };
        let mut lines = (&mut server.stdout).lines().map_while(Result::ok);
        let url = lines.find_map(|line| line.strip_prefix("listening on ").map(String::from));
        server.url = url.with_context(|| format!("{command:?} did not start to listen"))?;
        Ok(server)
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // It may have exited already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
