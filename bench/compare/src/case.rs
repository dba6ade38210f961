//! The rows of a table: a load, and what to read from it.

use crate::sample::Metric;
use serde::Serialize;

/// Bytes a second that a session may broadcast by default.
const BROADCAST_LIMIT: f64 = 256.0 * 1024.0;
/// More than one core delivers, in messages and in bytes, for judging what a closed loop will ask.
const CEILING: (f64, f64) = (30e6, 8e9);

#[derive(Clone, Debug, Serialize)]
pub struct Case {
    pub name: String,
    pub workload: &'static str,
    pub scheme: &'static str,
    pub metric: Metric,
    pub size: usize,
    /// Further arguments for `framewire bench`.
    pub args: Vec<String>,
    /// Whether it needs the limit on a session's broadcasts to be lifted.
    pub lifted: bool,
}

impl Case {
    pub fn new(workload: &'static str) -> Self {
        let metric = match workload {
            "rooms" | "crowd" | "resume" => Metric::P99,
            "lone-echo" | "lone-broadcast" => Metric::P50,
            "idle" => Metric::Memory,
            _ => Metric::Rate,
        };
        let (name, size) = (workload.into(), if workload == "fanout" { 64 } else { 32 });
        Self { name, workload, scheme: "tcp", metric, size, args: Vec::new(), lifted: false }
    }

    /// Adds a flag, and says so in the name.
    pub fn with(mut self, flag: &str, value: impl ToString) -> Self {
        self.name += &format!(", {flag} {}", value.to_string());
        self.args.extend([format!("--{flag}"), value.to_string()]);
        self
    }

    /// How long a message may take. An open loop that is seconds behind will not recover.
    pub fn patience(&self) -> &'static str {
        if matches!(self.workload, "rooms" | "crowd") { "2s" } else { "20s" }
    }

    pub fn size(self, size: usize) -> Self {
        Self { name: format!("{}, {size} B", self.name), size, ..self }
    }

    pub fn over(self, scheme: &'static str) -> Self {
        Self { name: format!("{scheme}: {}", self.name), scheme, ..self }
    }

    pub fn fanout(size: usize, members: usize, senders: usize, in_flight: usize) -> Self {
        let bytes = ((size + 8) as f64 * CEILING.0).min(CEILING.1);
        let lifted = bytes / (members * senders) as f64 > BROADCAST_LIMIT;
        let case = Self::new("fanout").size(size).with("connections", members);
        Self { lifted, ..case.with("senders", senders).with("in-flight", in_flight) }
    }
}
