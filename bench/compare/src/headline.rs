//! Searches for the most deliveries a second that a server makes at a p99 of 50 ms or less.

use crate::arena::Arena;
use crate::case::Case;
use crate::contestant::Contestant;
use crate::results::{Cell, Results, Row};
use crate::sample::{Metric, Sample};
use crate::targets::Target;
use crate::{chart, repository};
use anyhow::{Context, Result};

const ROOM_SIZES: [usize; 5] = [4, 16, 50, 200, 1000];
const CONNECTIONS: usize = 2000;
const P99_MS: f64 = 50.0;
/// A p99 up to this may be one hiccup of the machine, and earns a second try.
const NEAR_MISS_MS: f64 = 2.0 * P99_MS;
/// The bounds of the search, in messages a second from all senders together.
const SENDS: (f64, f64) = (500.0, 400_000.0);

/// A bisection between the highest rate of sends that passed and the lowest that did not.
#[derive(Clone)]
struct Search {
    low: f64,
    high: f64,
    best: Option<Sample>,
}

impl Search {
    fn step(&mut self, arena: &mut Arena, contestant: &Contestant, case: &Case) -> Result<()> {
        let sends = (self.low * self.high).sqrt();
        let rate = format!("{:.3}", sends / CONNECTIONS as f64);
        let probe = Case { metric: Metric::P99, ..case.clone().with("rate", rate) };
        let mut within = |p99| -> Result<_> {
            let sample = arena.run(contestant, &probe)?.ok();
            Ok(sample.filter(|sample| sample.keeps_up() && sample.latency_ms.p99 <= p99))
        };
        let sample = match within(NEAR_MISS_MS)? {
            Some(sample) if sample.latency_ms.p99 > P99_MS => within(P99_MS)?,
            sample => sample,
        };
        match sample {
            Some(sample) => (self.low, self.best) = (sends, Some(sample)),
            None => self.high = sends,
        }
        Ok(())
    }
}

pub fn run(arena: &mut Arena, columns: Vec<Contestant>) -> Result<(Results, Vec<Target>)> {
    let options = arena.options;
    // These narrow the bounds to within 11% and 5%.
    let steps = if options.short { 6 } else { 7 };
    let (mut rows, mut sizes) = (Vec::new(), Vec::new());
    for size in ROOM_SIZES {
        let case = Case::new("rooms").with("connections", CONNECTIONS).with("room-size", size);
        let case = Case { name: format!("rooms of {size}"), metric: Metric::Rate, ..case };
        if !options.selects(&case.name) {
            continue;
        }
        let mut cells = vec![Cell::default(); columns.len()];
        for _ in 0..options.rounds() {
            let mut searches =
                vec![Search { low: SENDS.0, high: SENDS.1, best: None }; cells.len()];
            for _ in 0..steps {
                for (search, contestant) in searches.iter_mut().zip(&columns) {
                    search.step(arena, contestant, &case)?;
                }
            }
            for (cell, search) in cells.iter_mut().zip(searches) {
                cell.add(search.best.context("no rate that was tried met the p99"));
            }
        }
        rows.push(Row { case, cells });
        sizes.push(size);
    }
    let remark = Some("The highest rate at a p99 of 50 ms or less; 2,000 connections send 32 B.");
    let results = Results { columns, rows, remark };
    if sizes == ROOM_SIZES {
        let path = options.chart.clone().unwrap_or(repository().join("docs/headline.svg"));
        chart::draw(&results, &path)?;
    }
    let rows = results.rows.iter().zip(sizes);
    let targets = rows.map(|(row, size)| target(&results, row, size)).collect();
    Ok((results, targets))
}

fn target(results: &Results, row: &Row, size: usize) -> Target {
    let baselines = results.columns.iter().filter(|column| column.is_baseline());
    let ratios = baselines.filter_map(|column| results.advantage(row, "framewire", &column.name));
    let (must, aim) = if size >= 50 { (2.0, Some(5.0)) } else { (1.0, None) };
    let name = format!("{}: against the best baseline", row.case.name);
    Target::ratio(name, ratios.reduce(f64::min), Some(must), aim)
}
