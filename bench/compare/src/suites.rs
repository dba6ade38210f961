//! Who runs what in each suite.

use crate::arena::Arena;
use crate::case::Case;
use crate::contestant::{Contestant, NATIVE, PLAIN, Program, SEALED};
use crate::results::Results;
use crate::targets::{self, Target};
use crate::{Options, Suite, headline};
use anyhow::Result;

pub fn run(suite: Suite, arena: &mut Arena) -> Result<(Results, Vec<Target>)> {
    let mut columns = usual_columns(arena.options);
    let cases = match suite {
        Suite::Headline => return headline::run(arena, columns),
        Suite::Targets => {
            let results = arena.compare(columns, standard())?;
            let targets = targets::standard(&results);
            return Ok((results, targets));
        }
        Suite::Threads => return Ok((threads(arena)?, Vec::new())),
        Suite::Shapes => shapes(),
        Suite::Latency => latency(),
        Suite::Churn => churn(),
        Suite::Matrix => {
            columns.push(Contestant::new("tokio sealed16", Program::Tokio, SEALED, None));
            columns.push(Contestant::new(
                SEALED,
                Program::Framewire,
                SEALED,
                Some("tokio sealed16"),
            ));
            matrix(arena.options.short)
        }
    };
    Ok((arena.compare(columns, cases)?, Vec::new()))
}

fn usual_columns(options: &Options) -> Vec<Contestant> {
    let mut columns = vec![Contestant::new("tokio", Program::Tokio, PLAIN, None)];
    if options.netty {
        columns.push(Contestant::new("Netty", Program::Netty, PLAIN, Some("tokio")));
    }
    columns.push(Contestant::new("framewire", Program::Framewire, PLAIN, Some("tokio")));
    columns.push(Contestant::new(NATIVE, Program::Framewire, NATIVE, Some("tokio")));
    columns.extend(options.add.iter().map(|extra| extra.0.clone()));
    columns
}

fn standard() -> Vec<Case> {
    let mut cases =
        ["pingpong", "pipelined", "rooms", "crowd", "fanout", "idle"].map(Case::new).to_vec();
    cases.insert(4, Case::new("crowd").with("room-size", 1000));
    cases
}

fn shapes() -> Vec<Case> {
    vec![
        Case::new("pingpong").with("connections", 7),
        Case::new("pingpong").with("connections", 3000),
        Case::new("pipelined").with("connections", 10).with("in-flight", 500),
        Case::new("pipelined").with("connections", 700).with("in-flight", 9),
        Case::new("pipelined").size(300).with("in-flight", 24),
        Case::new("rooms").with("room-size", 8).with("rate", 5),
        Case::new("rooms")
            .size(200)
            .with("connections", 600)
            .with("room-size", 20)
            .with("rate", 30),
        Case::new("rooms").with("connections", 5000).with("room-size", 100).with("rate", 2),
        Case::fanout(24, 3000, 30, 4),
        Case::fanout(64, 200, 100, 2),
        Case::fanout(400, 500, 3, 32),
        Case::new("idle").with("connections", 3000),
    ]
}

fn matrix(short: bool) -> Vec<Case> {
    let echo = |size, in_flight| Case::new("pipelined").size(size).with("in-flight", in_flight);
    // What is in flight towards one member stays within a session's default backlog.
    let mut cases = vec![
        echo(16, 64),
        echo(1024, 16),
        echo(60_000, 2).with("connections", 20),
        echo(1_000_000, 1).with("connections", 8),
        Case::fanout(16, 1000, 10, 16),
        Case::fanout(1024, 200, 10, 4),
    ];
    if !short {
        cases.extend([
            Case::fanout(60_000, 50, 4, 2),
            Case::fanout(1_000_000, 10, 1, 2),
            echo(1024, 16).with("content", "compressible"),
            echo(60_000, 2).with("connections", 20).with("content", "compressible"),
        ]);
        cases.extend(["pingpong", "rooms", "crowd", "idle"].map(Case::new));
    }
    over_each_transport(&cases)
}

fn latency() -> Vec<Case> {
    let mut cases = over_each_transport(&["lone-echo", "lone-broadcast"].map(Case::new));
    cases.push(Case::new("lone-broadcast").with("connections", 100).over("tcp"));
    cases
}

fn churn() -> Vec<Case> {
    let mut cases = over_each_transport(&[Case::new("connects")]);
    for workload in ["joins", "resume"] {
        cases.extend([1000, 10_000].map(|count| Case::new(workload).with("connections", count)));
    }
    cases
}

fn threads(arena: &mut Arena) -> Result<Results> {
    let one = Contestant::new("1 thread", Program::Framewire, PLAIN, None);
    let two = Contestant::new("2 threads", Program::Framewire, PLAIN, Some("1 thread"));
    let cases = ["pingpong", "pipelined", "rooms", "crowd", "fanout"].map(Case::new);
    let mut results = arena.compare(vec![one, Contestant { threads: 2, ..two }], cases.into())?;
    results.remark = arena.is_cramped(2).then_some("The second thread shared the load's core.");
    Ok(results)
}

fn over_each_transport(cases: &[Case]) -> Vec<Case> {
    let over = |scheme| cases.iter().map(move |case| case.clone().over(scheme));
    ["tcp", "tls", "ws"].into_iter().flat_map(over).collect()
}
