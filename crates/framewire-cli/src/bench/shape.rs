//! The named workloads, and the flags that vary them.

use super::body::STAMP;
use anyhow::{Result, ensure};
use clap::value_parser;
use framewire::proto::Wire;
use serde::Serialize;

/// A named load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Workload {
    /// 100 connections, each with one echo in flight
    Pingpong,
    /// The same with 64 in flight
    Pipelined,
    /// 2,000 connections in rooms of 50, each broadcasting 10 times a second
    Rooms,
    /// The same in rooms of 500
    Crowd,
    /// One room of 1,000, with 10 senders that keep 16 broadcasts in flight
    Fanout,
    /// 10,000 connections that echo once; with --pid, their memory
    Idle,
    /// One echo at a time on an idle server
    LoneEcho,
    /// One broadcast at a time to a room of 4 on an idle server
    LoneBroadcast,
    /// 100 clients that connect, echo once and leave, over and over
    Connects,
    /// The members of a room of 10,000 leave and rejoin it, 100 at a time
    Joins,
    /// 10,000 native clients are cut, and resume at once
    Resume,
}

/// Changes to a workload.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Changes to the workload")]
pub struct Changes {
    /// Connections to open
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1_000_000))]
    connections: Option<u32>,
    /// Bytes in a body, from 8 to 1048576 [default: 32, or 64 for fanout]
    #[arg(long, value_name = "BYTES", value_parser = value_parser!(u32).range(STAMP as i64..=1 << 20))]
    size: Option<u32>,
    /// Members of a room; makes an echo workload broadcast
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    room_size: Option<u32>,
    /// Members of each room that send
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    senders: Option<u32>,
    /// Closed loop: messages that a sender has out before its own copy returns
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=65_536))]
    in_flight: Option<u32>,
    /// Open loop: messages a second from each sender, whether or not the server keeps up
    #[arg(long, value_name = "HZ", conflicts_with = "in_flight")]
    rate: Option<f64>,
}

/// When a sender sends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Pace {
    /// Whenever fewer than this many of its messages are out.
    InFlight(u32),
    /// This many times a second.
    Rate(f64),
    /// When the server has been left alone for a while.
    Lone,
}

/// A workload with every number settled.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Shape {
    pub workload: Workload,
    pub connections: usize,
    /// None if messages are echoed.
    pub room_size: Option<usize>,
    pub senders: usize,
    pub size: usize,
    pub pace: Pace,
}

impl Shape {
    pub fn new(workload: Workload, changes: &Changes, wire: &Wire) -> Result<Self> {
        use {Pace::*, Workload::*};
        const ALL: u32 = u32::MAX;
        let (connections, room_size, senders, size, pace) = match workload {
            Pingpong | Connects => (100, None, 1, 32, InFlight(1)),
            Pipelined => (100, None, 1, 32, InFlight(64)),
            Rooms => (2_000, Some(50), ALL, 32, Rate(10.0)),
            Crowd => (2_000, Some(500), ALL, 32, Rate(10.0)),
            Fanout => (1_000, Some(ALL), 10, 64, InFlight(16)),
            Idle | Resume => (10_000, None, 1, 32, InFlight(1)),
            LoneEcho => (1, None, 1, 32, Lone),
            LoneBroadcast => (4, Some(ALL), 1, 32, Lone),
            Joins => (10_000, Some(ALL), 100, 32, InFlight(1)),
        };
        changes.check(workload, room_size.is_some(), wire)?;
        let connections = changes.connections.unwrap_or(connections);
        let room_size = changes.room_size.or(room_size).map(|size| size.min(connections));
        ensure!(
            wire.has_id() || room_size.is_none_or(|size| size == connections),
            "a wire with no id has one room for everybody; pass --room-size {connections}"
        );
        let fixed_size = wire.layout().and_then(|layout| layout.spec().fixed.as_ref());
        let size = fixed_size.map_or(size, |fixed| fixed.size);
        let size = changes.size.map_or(size, |size| size as usize);
        ensure!(size >= STAMP, "this wire's bodies are shorter than the {STAMP} bytes needed");
        Ok(Self {
            workload,
            connections: connections as usize,
            room_size: room_size.map(|size| size as usize),
            senders: changes.senders.unwrap_or(senders).min(room_size.unwrap_or(1)) as usize,
            size,
            pace: changes.rate.map(Rate).or(changes.in_flight.map(InFlight)).unwrap_or(pace),
        })
    }

    /// The size of a full room, where an echo counts as a room of one.
    pub fn audience(&self) -> usize {
        self.room_size.unwrap_or(1)
    }

    /// How many receive what `player` sends.
    pub fn audience_of(&self, player: usize) -> usize {
        self.audience().min(self.connections - player / self.audience() * self.audience())
    }

    /// The players that send, with rooms in turn, so that a room's messages are evenly spaced.
    pub fn sending_order(&self) -> Vec<usize> {
        let seats = 0..self.senders;
        seats.flat_map(|seat| (seat..self.connections).step_by(self.audience())).collect()
    }

    /// The deliveries a second that an open loop asks for.
    pub fn offered(&self) -> Option<f64> {
        let Pace::Rate(rate) = self.pace else { return None };
        let round: usize = self.sending_order().iter().map(|&at| self.audience_of(at)).sum();
        Some(round as f64 * rate)
    }
}

impl Changes {
    fn check(&self, workload: Workload, has_rooms: bool, wire: &Wire) -> Result<()> {
        use Workload::*;
        if matches!(workload, Idle | Connects | Joins | Resume) {
            ensure!(
                self.room_size.is_none() && self.in_flight.is_none() && self.rate.is_none(),
                "this workload takes no --room-size, --in-flight or --rate"
            );
        }
        ensure!(
            self.senders.is_none() || has_rooms || self.room_size.is_some(),
            "--senders counts the members of a room, and this workload has no rooms"
        );
        ensure!(
            self.rate.is_none_or(|rate| (0.001..=1e8).contains(&rate)),
            "--rate must be from 0.001 to 100000000"
        );
        ensure!(workload != Joins || wire.has_id(), "a wire with no id cannot join rooms");
        ensure!(workload != Resume || wire.layout().is_none(), "only the native wire resumes");
        Ok(())
    }
}
