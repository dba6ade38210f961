//! The broker and the nodes. Each is killed when it is dropped.

use std::process::Stdio;
use std::time::Duration;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::net::TcpSocket;
use tokio::process::{Child, Command};
use tokio::sync::watch;

pub async fn in_time<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), future).await.expect("it took over a minute")
}

pub struct Process {
    child: Child,
    lines: watch::Receiver<Vec<String>>,
}

impl Process {
    pub fn start(program: &str, args: &[&str]) -> Self {
        let mut command = Command::new(program);
        command.args(args).env_remove("FRAMEWIRE_NATS").kill_on_drop(true);
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = child.unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
        let (sender, lines) = watch::channel(Vec::new());
        let pid = child.id().unwrap();
        tokio::spawn(collect(pid, child.stdout.take().unwrap(), sender.clone()));
        tokio::spawn(collect(pid, child.stderr.take().unwrap(), sender));
        Self { child, lines }
    }

    /// Waits for the `nth` line that has `text`, and returns what follows that.
    pub async fn nth_line(&self, nth: usize, text: &str) -> String {
        let find = |lines: &Vec<String>| {
            lines.iter().filter_map(|line| Some(line.split_once(text)?.1.to_owned())).nth(nth)
        };
        let mut lines = self.lines.clone();
        let lines = in_time(lines.wait_for(|lines| find(lines).is_some())).await;
        find(&lines.unwrap_or_else(|_| panic!("it ended without saying {text:?}"))).unwrap()
    }

    pub async fn line(&self, text: &str) -> String {
        self.nth_line(0, text).await
    }

    pub fn has_said(&self, text: &str) -> bool {
        self.lines.borrow().iter().any(|line| line.contains(text))
    }

    /// When it recorded `event`, in microseconds.
    pub fn times(&self, event: &str) -> Vec<u64> {
        let prefix = format!("{event} at ");
        self.lines
            .borrow()
            .iter()
            .filter_map(|line| line.strip_prefix(&prefix)?.parse().ok())
            .collect()
    }

    pub fn signal(&self, name: &str) {
        let script = format!("kill -{name} {}", self.child.id().unwrap());
        assert!(std::process::Command::new("sh").args(["-c", &script]).status().unwrap().success());
    }

    pub async fn succeeds(&mut self) -> bool {
        in_time(self.child.wait()).await.unwrap().success()
    }
}

async fn collect(pid: u32, pipe: impl AsyncRead + Unpin, all: watch::Sender<Vec<String>>) {
    let mut lines = BufReader::new(pipe).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        if !line.starts_with("spent") {
            println!("[{pid}] {line}");
        }
        all.send_modify(|all| all.push(line));
    }
}

pub struct Broker {
    pub process: Process,
    pub port: String,
    folder: TempDir,
    /// A port that it keeps calling, which no other test may get.
    reserved: Option<TcpSocket>,
}

impl Broker {
    pub async fn start() -> Self {
        Self::with_config("jetstream {}").await
    }

    pub async fn with_config(config: &str) -> Self {
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join("config"), config).unwrap();
        let (process, port) = Self::run(&folder, "-1").await;
        Self { process, port, folder, reserved: None }
    }

    /// Returns before they have elected a leader.
    pub async fn three() -> [Self; 3] {
        // JetStream wants a route even from the first, which has no one to call yet.
        let nobody = closed_port();
        let nowhere = nobody.local_addr().unwrap();
        let member = async |name: &str, route: &str| {
            let routes = format!("listen: \"127.0.0.1:-1\", routes: [\"nats://{route}\"]");
            let cluster = format!("cluster {{ name: c{}, {routes} }}", nowhere.port());
            Self::with_config(&format!("server_name: {name}\njetstream {{}}\n{cluster}")).await
        };
        let mut first = member("first", &nowhere.to_string()).await;
        first.reserved = Some(nobody);
        let seed = first.process.line("route connections on ").await;
        [first, member("second", &seed).await, member("third", &seed).await]
    }

    async fn run(folder: &TempDir, port: &str) -> (Process, String) {
        let folder = folder.path().to_str().unwrap();
        let args =
            ["-a", "127.0.0.1", "-p", port, "-sd", folder, "-c", &format!("{folder}/config")];
        let process = Process::start("nats-server", &args);
        let port = process.line("client connections on 127.0.0.1:").await;
        process.line("Server is ready").await;
        (process, port)
    }

    pub async fn kill(&mut self) {
        self.process.child.kill().await.unwrap();
    }

    pub async fn revive(&mut self) {
        self.process = Self::run(&self.folder, &self.port).await.0;
    }

    pub fn wipe(&self) {
        std::fs::remove_dir_all(self.folder.path().join("jetstream")).unwrap();
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    /// Starts them all at once.
    pub async fn nodes<const N: usize>(&self) -> [Process; N] {
        let nodes = [(); N].map(|()| node(&["--nats", &self.url()]));
        for node in &nodes {
            node.line("listening on ").await;
        }
        nodes
    }
}

/// Bound and not listening, so that nothing else can have the port.
pub fn closed_port() -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    socket
}

pub fn node(args: &[&str]) -> Process {
    Process::start(env!("CARGO_BIN_EXE_test-node"), args)
}
