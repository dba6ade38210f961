//! The result of a run, as a table or as JSON.

use super::shape::{Pace, Shape, Workload};
use hdrhistogram::Histogram;
use indicatif::HumanCount;
use serde::Serialize;
use std::fmt;

/// A thread with this share of a core has no time left to wait in.
const SATURATED: f64 = 0.9;
/// Waits are whole milliseconds, so sends are up to one late even on an idle machine.
const USUAL_LATENESS_MS: f64 = 2.0;

#[derive(Clone, Copy, Serialize)]
pub struct Percentiles {
    p50: f64,
    p90: f64,
    p99: f64,
    p999: f64,
    max: f64,
}

impl Percentiles {
    /// In milliseconds, from a histogram of nanoseconds.
    pub fn of(histogram: &Histogram<u64>) -> Self {
        let [p50, p90, p99, p999, max] = [0.5, 0.9, 0.99, 0.999, 1.0]
            .map(|quantile| histogram.value_at_quantile(quantile) as f64 / 1e6);
        Self { p50, p90, p99, p999, max }
    }
}

#[derive(Serialize)]
pub struct ServerUse {
    /// In cores.
    pub cpu: f64,
    pub cpu_ns_each: f64,
    pub resident_growth: i64,
    pub resident_growth_per_connection: f64,
}

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub shape: Shape,
    pub seconds: f64,
    /// Deliveries, or whatever else the workload repeats.
    pub count: u64,
    pub per_second: f64,
    pub offered_per_second: Option<f64>,
    pub latency_ms: Percentiles,
    /// How long after their scheduled time an open loop's messages were sent.
    pub lateness_ms: Option<Percentiles>,
    pub load_cpu: f64,
    pub server: Option<ServerUse>,
    /// Why the figures say more about this program than about the server, if they do.
    pub bottleneck: Option<String>,
}

impl Report {
    pub fn find_bottleneck(&self) -> Option<String> {
        let server_had_time = self.server.as_ref().is_none_or(|server| server.cpu < SATURATED);
        match self.lateness_ms {
            Some(Percentiles { p99, .. })
                if p99 > USUAL_LATENESS_MS.max(self.latency_ms.p99 / 4.0) =>
            {
                Some(format!("its sends were {p99:.1} ms late at p99"))
            }
            _ => (self.load_cpu >= SATURATED && server_had_time)
                .then(|| format!("it used {:.0}% of a core", self.load_cpu * 100.0)),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut row = |name: &str, value: String| writeln!(f, "{name:<14}{value}");
        let Shape { workload, connections, room_size, senders, size, pace } = self.shape;
        row("connections", HumanCount(connections as u64).to_string())?;
        if let Some(room_size) = room_size {
            row("rooms", format!("of {room_size}, with {senders} sending"))?;
        }
        let pace = match pace {
            Pace::InFlight(count) => format!("{count} in flight"),
            Pace::Rate(rate) => format!("{rate} a second"),
            Pace::Lone => "one at a time".into(),
        };
        row("messages", format!("{size} bytes, {pace}"))?;
        let unit = match workload {
            Workload::Idle | Workload::Connects => "connects",
            Workload::Joins => "joins",
            Workload::Resume => "resumes",
            _ => "deliveries",
        };
        row(unit, format!("{} in {:.2} s, all checked", HumanCount(self.count), self.seconds))?;
        row("rate", format!("{} a second", HumanCount(self.per_second as u64)))?;
        if let Some(offered) = self.offered_per_second {
            row("offered", format!("{} a second", HumanCount(offered as u64)))?;
        }
        let Percentiles { p50, p90, p99, p999, max } = self.latency_ms;
        let latency = format!("p50 {p50:.3}  p90 {p90:.3}  p99 {p99:.3}  p99.9 {p999:.3}");
        row("latency, ms", format!("{latency}  max {max:.3}"))?;
        row("load CPU", format!("{:.0}%", self.load_cpu * 100.0))?;
        if let Some(server) = &self.server {
            let (percent, each) = (server.cpu * 100.0, server.cpu_ns_each);
            row("server CPU", format!("{percent:.0}%, {each:.0} ns each"))?;
            let (kib, each) =
                (server.resident_growth / 1024, server.resident_growth_per_connection);
            row("server memory", format!("{kib:+} KiB, {each:.0} bytes a connection"))?;
        }
        self.bottleneck.iter().try_for_each(|why| {
            row("warning", format!("the load generator was the bottleneck: {why}"))
        })
    }
}
