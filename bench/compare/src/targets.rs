//! What framewire must reach, and what it aims at.

use crate::contestant::Program;
use crate::results::{Results, Row};
use serde::Serialize;
use std::fmt::Write;

#[derive(Serialize)]
pub struct Target {
    name: String,
    /// None if a run that it needs failed.
    measured: Option<f64>,
    unit: &'static str,
    must: Option<Bar>,
    aim: Option<Bar>,
}

#[derive(Serialize)]
struct Bar {
    level: f64,
    met: bool,
}

impl Target {
    pub fn ratio(name: String, measured: Option<f64>, must: Option<f64>, aim: Option<f64>) -> Self {
        let bar = |level| Bar { level, met: measured.is_some_and(|ratio| ratio >= level) };
        Self { name, measured, unit: "x", must: must.map(bar), aim: aim.map(bar) }
    }

    fn bytes(name: String, measured: Option<f64>, must: f64, aim: f64) -> Self {
        let bar = |level| Some(Bar { level, met: measured.is_some_and(|bytes| bytes <= level) });
        Self { name, measured, unit: " B", must: bar(must), aim: bar(aim) }
    }
}

/// The targets of the standard workloads.
pub fn standard(results: &Results) -> Vec<Target> {
    let mut targets = Vec::new();
    for row in &results.rows {
        let name = &row.case.name;
        let against_tokio = |must, aim| {
            let ratio = results.advantage(row, "framewire", "tokio");
            Target::ratio(format!("{name}: against tokio"), ratio, Some(must), Some(aim))
        };
        let against_rooms = |must, aim| {
            let tokio = results.row("rooms").and_then(|rooms| results.value(rooms, "tokio"));
            let ratio = tokio.zip(results.value(row, "framewire")).map(|(tokio, us)| tokio / us);
            Target::ratio(format!("{name}: against tokio's p99 on rooms"), ratio, must, aim)
        };
        let memory = |column, must, aim| {
            Target::bytes(format!("{name}: {column}"), results.value(row, column), must, aim)
        };
        match name.as_str() {
            "pingpong" => targets.push(against_tokio(1.0, 1.25)),
            "pipelined" => targets.push(against_tokio(1.6, 2.1)),
            "rooms" => targets.push(against_tokio(2.0, 3.0)),
            "fanout" => targets.push(against_tokio(2.5, 3.3)),
            "crowd" => targets.push(against_rooms(Some(1.0), None)),
            "idle" => {
                targets.extend([memory("framewire", 512., 256.), memory("native", 1024., 512.)]);
                continue;
            }
            _ => targets.push(against_rooms(None, Some(1.0))),
        }
        targets.extend(variants(results, row));
    }
    targets
}

/// The native wire, and added servers, stay within 20% of what they vary, and aim at 5%.
fn variants(results: &Results, row: &Row) -> Vec<Target> {
    let pairs = results.columns.iter().filter_map(|column| match column.program {
        Program::Other(_) => Some((column.name.as_str(), column.versus.as_deref()?)),
        _ => None,
    });
    let target = |(column, versus)| {
        let name = format!("{}: {column} against {versus}", row.case.name);
        Target::ratio(name, results.advantage(row, column, versus), Some(0.8), Some(0.95))
    };
    [("native", "framewire")].into_iter().chain(pairs).map(target).collect()
}

pub fn table(targets: &[Target]) -> String {
    if targets.is_empty() {
        return String::new();
    }
    let mut table = String::from("| target | measured | must | aim |\n|---|---:|---|---|\n");
    for Target { name, measured, unit, must, aim } in targets {
        let measured = measured.map_or("none".into(), |value| format!("{value:.2}{unit}"));
        let [must, aim] = [must, aim].map(|bar| match bar {
            Some(Bar { level, met: true }) => format!("{level}{unit}: met"),
            Some(Bar { level, met: false }) => format!("{level}{unit}: **missed**"),
            None => String::new(),
        });
        writeln!(table, "| {name} | {measured} | {must} | {aim} |").expect("a String takes all");
    }
    table + "\n"
}
