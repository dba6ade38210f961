//! What one run of `framewire bench --json` reports, and the figures that are read from it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Sample {
    pub per_second: f64,
    pub offered_per_second: Option<f64>,
    pub latency_ms: Latency,
    pub load_cpu: f64,
    pub server: ServerUse,
    pub bottleneck: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Latency {
    pub p50: f64,
    pub p99: f64,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ServerUse {
    pub cpu: f64,
    pub cpu_ns_each: f64,
    pub resident_growth_per_connection: f64,
}

impl Sample {
    /// The margin is for messages that are on their way when a short run ends.
    pub fn keeps_up(&self) -> bool {
        self.offered_per_second.is_none_or(|offered| self.per_second >= offered * 0.9)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Metric {
    Rate,
    P50,
    P99,
    Memory,
    CpuEach,
}

impl Metric {
    pub fn of(self, sample: &Sample) -> f64 {
        match self {
            Self::Rate => sample.per_second,
            Self::P50 => sample.latency_ms.p50,
            Self::P99 => sample.latency_ms.p99,
            Self::Memory => sample.server.resident_growth_per_connection,
            Self::CpuEach => sample.server.cpu_ns_each,
        }
    }

    /// How many times better `value` is than `other`.
    pub fn advantage(self, value: f64, other: f64) -> f64 {
        if self == Self::Rate { value / other } else { other / value }
    }

    pub fn show(self, value: f64) -> String {
        match self {
            Self::Rate if value >= 1e6 => format!("{} M/s", three_digits(value / 1e6)),
            Self::Rate if value >= 1e3 => format!("{} k/s", three_digits(value / 1e3)),
            Self::Rate => format!("{}/s", three_digits(value)),
            Self::P50 => format!("p50 {} ms", three_digits(value)),
            Self::P99 => format!("p99 {} ms", three_digits(value)),
            Self::Memory => format!("{value:.0} B"),
            Self::CpuEach if value >= 1e3 => format!("{} µs", three_digits(value / 1e3)),
            Self::CpuEach => format!("{} ns", three_digits(value)),
        }
    }
}

fn three_digits(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 3.0) as usize;
    format!("{value:.decimals$}")
}
