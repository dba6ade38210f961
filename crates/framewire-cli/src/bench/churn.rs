//! Workloads in which connections and members come and go.

use super::Run;
use super::traffic::Traffic;
use anyhow::Result;
use std::collections::VecDeque;

/// Connections being opened at once: within the smallest usual listen backlog.
const OPENING: usize = 100;

/// Opens every connection, and waits until each has joined its room or had an echo.
pub fn assemble(run: &mut Run) -> Result<()> {
    let Run { swarm, calls, meter, shape, patience, .. } = run;
    let mut opened = 0;
    for answered in 0..shape.connections {
        while opened < shape.connections && calls.out() < OPENING {
            swarm.connect(opened)?;
            calls.call(swarm, opened, shape.room_size.map(|size| opened / size))?;
            opened += 1;
        }
        let (_, called) = calls.answer(swarm, *patience)?;
        meter.record(called, swarm.now());
        meter.show("connecting", answered, shape.connections);
    }
    Ok(())
}

/// Times the opening, then leaves the connections alone for the warm-up.
pub fn idle(run: &mut Run) -> Result<()> {
    run.meter.open(run.swarm.now())?;
    assemble(run)?;
    run.meter.close(run.swarm.now())?;
    let settled = run.swarm.now() + run.meter.warmup();
    while run.swarm.now() < settled {
        if let Some(ready) = run.swarm.wait(settled)? {
            run.calls.read(&mut run.swarm, ready)?;
        }
    }
    run.meter.weigh()
}

pub fn connects(run: &mut Run) -> Result<()> {
    assemble(run)?;
    let Run { swarm, calls, meter, shape, patience, .. } = run;
    meter.start(swarm.now());
    let mut done: Vec<_> = (0..shape.connections).collect();
    while calls.out() > 0 || !done.is_empty() {
        for player in done.drain(..) {
            swarm.leave(player)?;
            swarm.connect(player)?;
            calls.call(swarm, player, None)?;
        }
        let (player, called) = calls.answer(swarm, *patience)?;
        let now = swarm.now();
        meter.record(called, now);
        done.extend(meter.is_running(now)?.then_some(player));
    }
    Ok(())
}

/// Members take turns to go to a second room and come back. Each move is a leave and a join.
pub fn joins(run: &mut Run) -> Result<()> {
    const HOME: Option<usize> = Some(0);
    const AWAY: Option<usize> = Some(1);
    assemble(run)?;
    let Run { swarm, calls, meter, shape, patience, .. } = &mut *run;
    let mut at_home: VecDeque<_> = (0..shape.connections).collect();
    let mut is_away = vec![false; shape.connections];
    meter.start(swarm.now());
    loop {
        while meter.is_running(swarm.now())?
            && calls.out() < shape.senders
            && let Some(player) = at_home.pop_front()
        {
            is_away[player] = true;
            calls.call(swarm, player, AWAY)?;
        }
        if calls.out() == 0 {
            return Traffic::new(run)?.roll_call();
        }
        let (player, called) = calls.answer(swarm, *patience)?;
        meter.record(called, swarm.now());
        match std::mem::take(&mut is_away[player]) {
            true => calls.call(swarm, player, HOME)?,
            false => at_home.push_back(player),
        }
    }
}

/// Latency runs from the first cut to the echo of a message that was queued while cut.
pub fn resume(run: &mut Run) -> Result<()> {
    assemble(run)?;
    let Run { swarm, calls, meter, shape, patience, .. } = run;
    let start = swarm.now();
    meter.open(start)?;
    for player in 0..shape.connections {
        swarm.cut_and_resume(player)?;
        calls.call(swarm, player, None)?;
    }
    for answered in 0..shape.connections {
        calls.answer(swarm, *patience)?;
        meter.record(start, swarm.now());
        meter.show("resuming", answered, shape.connections);
    }
    meter.close(swarm.now())
}
