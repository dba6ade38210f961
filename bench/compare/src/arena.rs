//! Puts one contestant under one load, each on a core of its own.

use crate::Options;
use crate::case::Case;
use crate::contestant::{Contestant, Program};
use crate::programs::Programs;
use crate::results::{Cell, Results, Row};
use crate::sample::Sample;
use crate::server::Server;
use anyhow::{Context, Result, bail};
use std::fs::File;
use std::process::Command;

const LOAD_CORE: usize = 1;
/// Far beyond any load.
const NO_LIMIT: &str = "100000000000";

pub struct Arena<'a> {
    pub options: &'a Options,
    programs: Programs,
    cores: usize,
    /// The JVM takes long to warm up, so it is kept between runs. Others start afresh for each.
    warm_netty: Option<Server>,
}

impl<'a> Arena<'a> {
    pub fn new(options: &'a Options, programs: Programs, cores: usize) -> Self {
        Self { options, programs, cores, warm_netty: None }
    }

    /// Whether a server with this many threads must share a core with the load.
    pub fn is_cramped(&self, threads: usize) -> bool {
        threads >= self.cores
    }

    /// Runs every case, with the contestants in turn. One that fails a case is not tried again.
    pub fn compare(&mut self, columns: Vec<Contestant>, cases: Vec<Case>) -> Result<Results> {
        let mut rows = Vec::new();
        for case in cases.into_iter().filter(|case| self.options.selects(&case.name)) {
            let mut cells = vec![Cell::default(); columns.len()];
            for _ in 0..self.options.rounds() {
                for (contestant, cell) in columns.iter().zip(&mut cells) {
                    if contestant.can_run(&case) && cell.failure.is_none() {
                        cell.add(self.run(contestant, &case)?);
                    }
                }
            }
            rows.push(Row { case, cells });
        }
        Ok(Results { columns, rows, remark: None })
    }

    /// The inner error is the contestant's failure under the load.
    pub fn run(&mut self, contestant: &Contestant, case: &Case) -> Result<Result<Sample>> {
        let is_netty = contestant.program == Program::Netty;
        let server = match self.warm_netty.take_if(|_| is_netty) {
            Some(server) if case.workload != "idle" => server,
            _ => self.start(contestant, case)?,
        };
        let timing = match self.options.short {
            true => ["--warmup", "250ms", "--duration", "750ms"],
            false => ["--warmup", "500ms", "--duration", "2s"],
        };
        let outcome = self.load(&server, &contestant.wire, case, &timing);
        let summary = match &outcome {
            Ok(sample) => case.metric.show(case.metric.of(sample)),
            Err(error) => error.to_string(),
        };
        eprintln!("{} / {}: {summary}", case.name, contestant.name);
        if is_netty && outcome.is_ok() {
            self.warm_netty = Some(server);
        }
        Ok(outcome)
    }

    fn start(&self, contestant: &Contestant, case: &Case) -> Result<Server> {
        let Programs { framewire, tokio, netty_classpath, cert, key } = &self.programs;
        let shares = self.is_cramped(contestant.threads);
        let cores = (0..).filter(|core| shares || *core != LOAD_CORE).take(contestant.threads);
        let mut command = pinned(cores);
        match &contestant.program {
            Program::Framewire => command.arg(framewire).arg("serve"),
            Program::Tokio => command.arg(tokio),
            Program::Netty => command.args(["java", "-cp", netty_classpath, "Peer"]),
            Program::Other(words) => command.args(words),
        };
        command.args(["--threads", &contestant.threads.to_string(), "--wire", &contestant.wire]);
        command.args(["--listen", &format!("{}://127.0.0.1:0", case.scheme)]);
        if case.scheme == "tls" {
            command.arg("--cert").arg(cert).arg("--key").arg(key);
        }
        if case.lifted && !contestant.is_baseline() {
            command.args(["--broadcast-rate", NO_LIMIT, "--broadcast-burst", NO_LIMIT]);
        }
        let log = cert.with_file_name("server.log");
        let server = Server::start(command.stderr(File::create(&log)?))
            .with_context(|| format!("see {}", log.display()))?;
        if contestant.program == Program::Netty {
            for workload in ["pipelined", "fanout"] {
                let timing = ["--warmup", "0s", "--duration", "5s"];
                self.load(&server, &contestant.wire, &Case::new(workload), &timing)?;
            }
        }
        Ok(server)
    }

    fn load(&self, server: &Server, wire: &str, case: &Case, timing: &[&str]) -> Result<Sample> {
        let mut command = pinned([LOAD_CORE].into_iter());
        command.arg(&self.programs.framewire).args(["bench", &server.url, "--json"]);
        command.args(["--wire", wire, "--workload", case.workload]).args(timing).args(&case.args);
        command.args(["--patience", case.patience()]);
        command.args(["--size", &case.size.to_string(), "--pid", &server.pid().to_string()]);
        if case.scheme == "tls" {
            command.arg("--ca").arg(&self.programs.cert);
        }
        let output = command.output()?;
        if !output.status.success() {
            bail!(
                "{}",
                String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("error: ")
            );
        }
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}

fn pinned(cores: impl Iterator<Item = usize>) -> Command {
    let cores: Vec<_> = cores.map(|core| core.to_string()).collect();
    let mut command = Command::new("taskset");
    command.args(["--cpu-list", &cores.join(",")]);
    command
}
