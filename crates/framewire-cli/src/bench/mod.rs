//! `framewire bench`: a load generator that checks every delivery.

mod body;
mod churn;
mod echoes;
mod ledger;
mod meter;
mod player;
mod process;
mod relay;
mod report;
mod shape;
mod swarm;
mod tape;
mod traffic;
mod transcript;

use crate::args::{TrustArg, WireArg};
use anyhow::{Result, ensure};
use body::{Bodies, Content};
use clap::error::ErrorKind;
use framewire::proto::{Codec, Direction, Id, Limits, Wire};
use framewire::transport::Address;
use meter::{Meter, Timing};
pub use process::Process;
use relay::Calls;
use shape::{Changes, Shape, Workload};
use std::io::{self, Write};
use std::time::Duration;
use swarm::Swarm;
use traffic::Traffic;

/// Descriptors for everything that is not a connection.
const SPARE_DESCRIPTORS: u64 = 32;

/// Load a server, check every delivery, and report its rate and latency
///
/// The server must behave like `framewire serve --app relay`. On a wire with no id, workloads
/// with rooms need `--app broadcast`, and the others `--app echo`.
#[derive(clap::Args)]
pub struct Args {
    /// The server, which must be yours to load
    #[arg(default_value = "tcp://127.0.0.1:7000")]
    url: Address,
    #[command(flatten)]
    wire: WireArg,
    /// What the clients do
    #[arg(long, value_enum, default_value = "pingpong")]
    workload: Workload,
    /// What fills the bodies
    #[arg(long, value_enum, default_value = "random")]
    content: Content,
    #[command(flatten)]
    timing: Timing,
    #[command(flatten)]
    trust: TrustArg,
    /// Also report the CPU time and memory of this process, the server (Linux)
    #[arg(long)]
    pid: Option<u32>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    changes: Changes,
}

/// What every workload works with.
struct Run {
    shape: Shape,
    swarm: Swarm,
    bodies: Bodies,
    calls: Calls,
    meter: Meter,
    patience: Duration,
}

pub fn run(args: Args) -> Result<()> {
    let wire = args.wire.load()?;
    let shape = Shape::new(args.workload, &args.changes, &wire).unwrap_or_else(|error| {
        clap::Error::raw(ErrorKind::ArgumentConflict, format!("{error}\n")).exit()
    });
    let mut run = Run::new(&args, wire, shape)?;
    match shape.workload {
        Workload::Idle => churn::idle(&mut run)?,
        Workload::Connects => churn::connects(&mut run)?,
        Workload::Joins => churn::joins(&mut run)?,
        Workload::Resume => churn::resume(&mut run)?,
        _ => {
            churn::assemble(&mut run)?;
            match echoes::cycle_len(&shape) {
                Some(len) => echoes::flow(&mut run, len)?,
                None => Traffic::new(&mut run)?.flow()?,
            }
        }
    }
    run.swarm.disband();
    let report = run.meter.report(shape)?;
    match args.json {
        true => writeln!(io::stdout(), "{}", serde_json::to_string(&report)?)?,
        false => write!(io::stdout(), "{report}")?,
    }
    Ok(())
}

impl Run {
    /// The id of the workload's messages.
    fn id(&mut self) -> Id {
        match self.shape.room_size {
            _ if !self.swarm.codec().wire().has_id() => Id::default(),
            Some(_) => relay::BROADCAST,
            None => relay::ECHO,
        }
    }

    fn new(args: &Args, wire: Wire, shape: Shape) -> Result<Self> {
        let needed = shape.connections as u64 + SPARE_DESCRIPTORS;
        let allowed = rlimit::increase_nofile_limit(u64::MAX)?;
        ensure!(
            needed <= allowed,
            "{} connections need {needed} file descriptors, and the system allows {allowed}",
            shape.connections
        );
        let patience = args.timing.patience;
        let limits = Limits { handshake_timeout: patience, ..Limits::default() };
        let mut codec = Codec::new(wire.clone(), Direction::ToServer, limits);
        let mut bodies = Bodies::new(&wire, shape.size, args.content);
        bodies.check_fit(&mut codec)?;
        Ok(Self {
            shape,
            swarm: Swarm::new(args.url.clone(), args.trust.load()?, codec)?,
            bodies,
            calls: Calls::new(&wire, &shape),
            meter: Meter::new(args.timing, args.pid.map(Process))?,
            patience,
        })
    }
}
