//! Runs framewire beside the baselines, pinned and interleaved, and prints Markdown tables.

mod arena;
mod case;
mod chart;
mod contestant;
mod headline;
mod programs;
mod results;
mod sample;
mod server;
mod suites;
mod targets;

use anyhow::{Result, ensure};
use arena::Arena;
use clap::{Parser, ValueEnum};
use contestant::Extra;
use serde_json::json;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Suite {
    /// The six standard workloads, against their targets
    Targets,
    /// Other connection counts, depths and sizes
    Shapes,
    /// Wires, transports and body sizes
    Matrix,
    /// Deliveries a second at a p99 of 50 ms, by room size; draws the chart
    Headline,
    /// One message on an idle server
    Latency,
    /// Connects, joins and resumes
    Churn,
    /// Two threads against one
    Threads,
}

/// Runs framewire beside the baselines (Linux, two cores or more)
#[derive(Parser)]
struct Options {
    #[arg(value_enum, default_value = "targets")]
    suites: Vec<Suite>,
    /// Brief runs, and fewer rows in the matrix
    #[arg(long)]
    short: bool,
    /// Runs to take the median of [default: 3, or 1 with --short]
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: Option<u8>,
    /// Only the rows whose name contains this; may be repeated
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// Add the Netty baseline (needs a JDK, and Debian's libnetty-java)
    #[arg(long)]
    netty: bool,
    /// Add a relay that takes the arguments of `framewire serve`, and compare it with framewire
    #[arg(long, value_name = "NAME[@WIRE]=COMMAND")]
    add: Vec<Extra>,
    /// Use the programs that are already built in this Cargo profile
    #[arg(long, value_parser = ["release", "debug"], value_name = "PROFILE")]
    built: Option<String>,
    /// Where each suite's SUITE.md and SUITE.json go [default: bench/target/results]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Where the chart goes [default: docs/headline.svg]
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

impl Options {
    fn rounds(&self) -> u8 {
        self.rounds.unwrap_or(if self.short { 1 } else { 3 })
    }

    fn selects(&self, row: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|text| row.contains(text))
    }
}

fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

fn main() -> Result<()> {
    let options = Options::parse();
    let cores = std::thread::available_parallelism()?.get();
    ensure!(cores >= 2, "the server and the load each need a core");
    // The servers inherit it.
    rlimit::increase_nofile_limit(u64::MAX)?;
    let out = options.out.clone().unwrap_or(repository().join("bench/target/results"));
    fs::create_dir_all(&out)?;
    let mut arena = Arena::new(&options, programs::Programs::build(&options)?, cores);
    for suite in &options.suites {
        let name = format!("{suite:?}").to_lowercase();
        let (results, targets) = suites::run(*suite, &mut arena)?;
        let markdown = format!("## {name}\n\n{results}{}", targets::table(&targets));
        print!("{markdown}");
        fs::write(out.join(format!("{name}.md")), markdown)?;
        let record = json!({ "short": options.short, "results": results, "targets": targets });
        fs::write(out.join(format!("{name}.json")), serde_json::to_string_pretty(&record)?)?;
    }
    Ok(())
}
