//! A server that lives as long as its test.

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdout, Command, Stdio};

pub const ANY_PORT: &str = "tcp://127.0.0.1:0";

pub struct Process {
    pub url: String,
    pub stdout: BufReader<ChildStdout>,
    child: Child,
}

impl Process {
    pub fn start(program: &str, args: &[&str]) -> Self {
        let mut child = Command::new(program).args(args).stdout(Stdio::piped()).spawn().unwrap();
        let (mut stdout, mut line) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        stdout.read_line(&mut line).unwrap();
        Self { url: line.trim().strip_prefix("listening on ").unwrap().into(), stdout, child }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have exited already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
