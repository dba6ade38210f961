//! The samples of a suite, their medians, and their tables.

use crate::case::Case;
use crate::contestant::Contestant;
use crate::sample::{Metric, Sample};
use serde::Serialize;
use std::fmt;

#[derive(Clone, Default, Serialize)]
pub struct Cell {
    pub samples: Vec<Sample>,
    pub failure: Option<String>,
}

impl Cell {
    pub fn add(&mut self, outcome: anyhow::Result<Sample>) {
        match outcome {
            Ok(sample) => self.samples.push(sample),
            Err(error) => self.failure = Some(error.to_string()),
        }
    }

    /// None if a run failed, or if most fell behind.
    pub fn median(&self, metric: Metric) -> Option<f64> {
        let mut values: Vec<_> = self.samples.iter().map(|sample| metric.of(sample)).collect();
        values.sort_by(f64::total_cmp);
        let counts = self.failure.is_none() && self.mostly(Sample::keeps_up);
        counts.then(|| values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]))
    }

    fn mostly(&self, holds: impl Fn(&Sample) -> bool) -> bool {
        self.samples.iter().filter(|sample| holds(sample)).count() * 2 > self.samples.len()
    }

    fn is_load_bound(&self) -> bool {
        self.mostly(|sample| sample.bottleneck.is_some())
    }
}

#[derive(Serialize)]
pub struct Row {
    pub case: Case,
    pub cells: Vec<Cell>,
}

#[derive(Serialize)]
pub struct Results {
    pub columns: Vec<Contestant>,
    pub rows: Vec<Row>,
    pub remark: Option<&'static str>,
}

impl Results {
    pub fn row(&self, name: &str) -> Option<&Row> {
        self.rows.iter().find(|row| row.case.name == name)
    }

    pub fn median(&self, row: &Row, column: &str, metric: Metric) -> Option<f64> {
        let at = self.columns.iter().position(|contestant| contestant.name == column)?;
        row.cells[at].median(metric)
    }

    /// The row's own figure.
    pub fn value(&self, row: &Row, column: &str) -> Option<f64> {
        self.median(row, column, row.case.metric)
    }

    pub fn advantage(&self, row: &Row, column: &str, versus: &str) -> Option<f64> {
        Some(row.case.metric.advantage(self.value(row, column)?, self.value(row, versus)?))
    }

    fn show(&self, row: &Row, contestant: &Contestant, cell: &Cell, metric: Metric) -> String {
        let Some(value) = cell.median(metric) else {
            return match cell {
                Cell { failure: Some(_), .. } => "fails".into(),
                Cell { samples, .. } if samples.is_empty() => String::new(),
                _ => "falls behind".into(),
            };
        };
        if metric == Metric::CpuEach && value == 0.0 {
            return "under one tick".into();
        }
        let other = contestant.versus.as_ref().and_then(|name| self.median(row, name, metric));
        let other = other.filter(|other| *other > 0.0);
        let ratio = other.map(|other| format!(" ({:.2}x)", metric.advantage(value, other)));
        let is_timed = !matches!(metric, Metric::Memory | Metric::CpuEach);
        let mark = if is_timed && cell.is_load_bound() { " †" } else { "" };
        format!("{}{}{mark}", metric.show(value), ratio.unwrap_or_default())
    }

    fn table(&self, f: &mut fmt::Formatter, title: &str, metric: Option<Metric>) -> fmt::Result {
        write!(f, "| {title} |")?;
        for Contestant { name, versus, .. } in &self.columns {
            match versus {
                Some(versus) => write!(f, " {name} (vs {versus}) |")?,
                None => write!(f, " {name} |")?,
            }
        }
        writeln!(f, "\n|---|{}", "---:|".repeat(self.columns.len()))?;
        for row in &self.rows {
            write!(f, "| {}{} |", row.case.name, if row.case.lifted { " ‡" } else { "" })?;
            for (contestant, cell) in self.columns.iter().zip(&row.cells) {
                let metric = metric.unwrap_or(row.case.metric);
                write!(f, " {} |", self.show(row, contestant, cell, metric))?;
            }
            writeln!(f)?;
        }
        writeln!(f)
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.table(f, "load", None)?;
        self.table(f, "server CPU per delivery", Some(Metric::CpuEach))?;
        writeln!(f, "- A ratio above 1 is better, whatever the unit.")?;
        if self.rows.iter().flat_map(|row| &row.cells).any(Cell::is_load_bound) {
            writeln!(f, "- † The load generator was the bottleneck.")?;
        }
        if self.rows.iter().any(|row| row.case.lifted) {
            writeln!(f, "- ‡ The limit on a session's broadcasts was lifted.")?;
        }
        self.remark.iter().try_for_each(|remark| writeln!(f, "- {remark}"))?;
        for row in &self.rows {
            for (contestant, cell) in self.columns.iter().zip(&row.cells) {
                if let Some(failure) = &cell.failure {
                    writeln!(f, "- {} on \"{}\": {failure}", contestant.name, row.case.name)?;
                }
            }
        }
        writeln!(f)
    }
}
