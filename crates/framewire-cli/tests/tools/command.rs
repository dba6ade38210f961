//! Runs the binary.

use serde_json::Value;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// The binary with piped streams, in the folder of the tests. `args` is split at spaces.
pub fn framewire(args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_framewire"));
    command.args(args.split_whitespace()).env_remove("CLICOLOR_FORCE");
    command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools"));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(args: &str, input: impl AsRef<[u8]>) -> Outcome {
    finish(&mut framewire(args), input.as_ref())
}

pub fn finish(command: &mut Command, input: &[u8]) -> Outcome {
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // A command that fails need not read its input.
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Outcome {
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Vec<Value> {
        self.success().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// It failed with one line that has `words` in it.
    #[track_caller]
    pub fn failure(self, words: &str) -> String {
        assert_eq!((self.code, self.stderr.lines().count()), (Some(1), 1), "{self:?}");
        assert!(self.stderr.contains(words), "{}", self.stderr);
        self.stdout
    }
}

/// A command that runs until it is dropped.
pub struct Running {
    pub child: Child,
    stdout: BufReader<ChildStdout>,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap();
        Self { stdout: BufReader::new(child.stdout.take().unwrap()), child }
    }

    /// A server or a proxy, and the URL that it listens on.
    pub fn listening(command: &mut Command) -> (Self, String) {
        let mut running = Self::start(command.stderr(Stdio::null()));
        let url = running.line().strip_prefix("listening on ").unwrap().to_owned();
        (running, url)
    }

    /// The output up to its end.
    #[cfg(unix)]
    pub fn rest(&mut self) -> String {
        std::io::read_to_string(&mut self.stdout).unwrap()
    }

    pub fn line(&mut self) -> String {
        let mut line = String::new();
        assert_ne!(self.stdout.read_line(&mut line).unwrap(), 0, "the output has ended");
        line.trim_end_matches('\n').to_owned()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn serve(args: &str) -> (Running, String) {
    Running::listening(&mut framewire(&format!("serve --listen tcp://127.0.0.1:0 {args}")))
}

pub fn proxy(upstream: &str, args: &str) -> (Running, String) {
    let args = format!("proxy --listen tcp://127.0.0.1:0 --upstream {upstream} {args}");
    Running::listening(&mut framewire(&args))
}

pub fn socket(url: &str) -> TcpStream {
    let socket = TcpStream::connect(url.strip_prefix("tcp://").unwrap()).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket.set_nodelay(true).unwrap();
    socket
}
