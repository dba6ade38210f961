//! Counts and times what happens in the measured part of a run, and shows its progress.

use super::process::Process;
use super::report::{Percentiles, Report, ServerUse};
use super::shape::Shape;
use anyhow::{Context, Result, ensure};
use cpu_time::ProcessTime;
use framewire::proto::Time;
use hdrhistogram::Histogram;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::time::Duration;

const TICK: Duration = Duration::from_millis(100);

/// The running totals at one end of the measured part.
#[derive(Clone, Copy)]
struct Reading {
    at: Time,
    count: u64,
    load_cpu: Duration,
    server_cpu: Duration,
}

/// How long the parts of a run take.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Timing {
    /// Time to measure for
    #[arg(long, default_value = "5s", value_parser = humantime::parse_duration)]
    duration: Duration,
    /// Time to run before measuring; for idle, to wait before weighing
    #[arg(long, default_value = "1s", value_parser = humantime::parse_duration)]
    warmup: Duration,
    /// Fail if a message takes longer than this
    #[arg(long, default_value = "10s", value_parser = humantime::parse_duration)]
    pub patience: Duration,
}

pub struct Meter {
    timing: Timing,
    server: Option<Process>,
    resident_before: i64,
    resident_after: i64,
    count: u64,
    /// Deliveries that were sent together arrive together, and enter the histogram as one.
    streak: (Time, Time, u64),
    latency: Histogram<u64>,
    lateness: Histogram<u64>,
    started: Time,
    next_tick: Time,
    opened: Option<Reading>,
    closed: Option<Reading>,
    progress: ProgressBar,
}

impl Meter {
    pub fn new(timing: Timing, server: Option<Process>) -> Result<Self> {
        let style = ProgressStyle::with_template("{msg:12} {wide_bar} {percent:>3}%")?;
        let resident = server.map_or(Ok(0), Process::resident_bytes)?;
        Ok(Self {
            timing,
            server,
            resident_before: resident,
            resident_after: resident,
            count: 0,
            streak: (Time::ZERO, Time::ZERO, 0),
            latency: Histogram::new_with_max(u64::MAX, 2)?,
            lateness: Histogram::new_with_max(u64::MAX, 2)?,
            started: Time::ZERO,
            next_tick: Time::ZERO,
            opened: None,
            closed: None,
            progress: ProgressBar::new(1).with_style(style).with_finish(ProgressFinish::AndClear),
        })
    }

    pub fn warmup(&self) -> Duration {
        self.timing.warmup
    }

    pub fn show(&self, stage: &'static str, done: usize, total: usize) {
        self.progress.set_message(stage);
        self.progress.set_length(total as u64);
        self.progress.set_position(done as u64);
    }

    /// Begins the warm-up. From here on, [`Self::is_running`] opens and closes the measured part.
    pub fn start(&mut self, now: Time) {
        self.started = now;
    }

    #[inline]
    pub fn is_running(&mut self, now: Time) -> Result<bool> {
        if now >= self.next_tick && self.closed.is_none() {
            self.tick(now)?;
        }
        Ok(self.closed.is_none())
    }

    fn tick(&mut self, now: Time) -> Result<()> {
        let Timing { duration, warmup, patience } = self.timing;
        let (sent, arrived, _) = self.streak;
        ensure!(
            arrived - sent <= patience,
            "the load fell behind: a message took longer than the --patience of {patience:?}"
        );
        let (stage, from, span) = match self.opened {
            None => ("warming up", self.started, warmup),
            Some(opened) => ("measuring", opened.at, duration),
        };
        self.show(stage, (now - from).as_millis() as usize, span.as_millis() as usize);
        self.next_tick = (now + TICK).min(from + span);
        match self.opened {
            _ if now < from + span => Ok(()),
            None => self.open(now),
            Some(_) => self.close(now),
        }
    }

    /// Fails once deliveries have been `missing` for too long after the measured part.
    #[inline]
    pub fn check_patience(&self, now: Time, missing: u64) -> Result<()> {
        let patience = self.timing.patience;
        ensure!(
            self.closed.is_none_or(|closed| now < closed.at + patience),
            "{missing} deliveries were still missing {patience:?} after the last send"
        );
        Ok(())
    }

    pub fn open(&mut self, now: Time) -> Result<()> {
        self.end_streak();
        self.opened = Some(self.read(now)?);
        Ok(())
    }

    pub fn close(&mut self, now: Time) -> Result<()> {
        self.closed = Some(self.read(now)?);
        self.weigh()
    }

    /// Takes the server's memory as it is now for the report.
    pub fn weigh(&mut self) -> Result<()> {
        self.resident_after = self.server.map_or(Ok(0), Process::resident_bytes)?;
        Ok(())
    }

    fn read(&self, at: Time) -> Result<Reading> {
        let load_cpu = ProcessTime::try_now()?.as_duration();
        let server_cpu = self.server.map_or(Ok(Duration::ZERO), Process::cpu_time)?;
        Ok(Reading { at, count: self.count, load_cpu, server_cpu })
    }

    #[inline]
    pub fn record(&mut self, sent: Time, arrived: Time) {
        self.record_many(sent, arrived, 1);
    }

    #[inline]
    pub fn record_many(&mut self, sent: Time, arrived: Time, count: u64) {
        self.count += count;
        if (sent, arrived) != (self.streak.0, self.streak.1) {
            self.end_streak();
            (self.streak.0, self.streak.1) = (sent, arrived);
        }
        self.streak.2 += count;
    }

    /// Latency counts from the opening until the last delivery, so that stragglers are in it.
    #[inline]
    fn end_streak(&mut self) {
        let (sent, arrived, count) = self.streak;
        if self.opened.is_some() && count > 0 {
            self.latency.saturating_record_n((arrived - sent).as_nanos() as u64, count);
        }
        self.streak.2 = 0;
    }

    pub fn sent_late(&mut self, due: Time, now: Time) {
        if self.opened.is_some() {
            self.lateness.saturating_record((now - due).as_nanos() as u64);
        }
    }

    pub fn report(mut self, shape: Shape) -> Result<Report> {
        self.end_streak();
        let (opened, closed) = self.opened.zip(self.closed).context("nothing was measured")?;
        let (seconds, count) = ((closed.at - opened.at).as_secs_f64(), closed.count - opened.count);
        ensure!(count > 0, "nothing arrived while measuring; try a longer --duration");
        let server_seconds = (closed.server_cpu - opened.server_cpu).as_secs_f64();
        let growth = self.resident_after - self.resident_before;
        let mut report = Report {
            shape,
            seconds,
            count,
            per_second: count as f64 / seconds,
            offered_per_second: shape.offered(),
            latency_ms: Percentiles::of(&self.latency),
            lateness_ms: (!self.lateness.is_empty()).then(|| Percentiles::of(&self.lateness)),
            load_cpu: (closed.load_cpu - opened.load_cpu).as_secs_f64() / seconds,
            server: self.server.map(|_| ServerUse {
                cpu: server_seconds / seconds,
                cpu_ns_each: server_seconds * 1e9 / count as f64,
                resident_growth: growth,
                resident_growth_per_connection: growth as f64 / shape.connections as f64,
            }),
            bottleneck: None,
        };
        report.bottleneck = report.find_bottleneck();
        Ok(report)
    }
}
