//! Rooms that tick, and a record of how late each tick begins.

use crate::ServerArgs;
use anyhow::{Context, ensure};
use framewire::{App, Latest, Result, Room, RoomCx};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

framewire::include_schema!("ticks");

pub const SEATS: u32 = 4;
const TICK: Duration = Duration::from_millis(50);
const PATIENCE: Duration = Duration::from_secs(60);
/// Lets the burst of connections pass.
const WARM_UP: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    server: ServerArgs,
    /// How many rooms to wait for
    #[arg(long, value_name = "N", default_value_t = 1000)]
    rooms: u16,
    /// How long to measure
    #[arg(long, value_name = "N", default_value_t = 10)]
    seconds: u16,
}

type Record = Arc<Mutex<Vec<Duration>>>;

struct Table {
    snapshot: Snapshot,
    record: Record,
}

impl Room for Table {
    type Params = ();
    type Guest = ();

    const TICK: Option<Duration> = Some(TICK);

    fn open(cx: &mut RoomCx, (): ()) -> Result<Self> {
        let positions = vec![Position::default(); SEATS as usize];
        let record = cx.handle().get::<Record>().clone();
        Ok(Self { snapshot: Snapshot { tick: 0, positions }, record })
    }

    fn on_tick(&mut self, cx: &mut RoomCx) -> Result {
        self.record.lock().expect("no tick panics").push(cx.lateness());
        self.snapshot.tick += 1;
        for position in &mut self.snapshot.positions {
            (position.x, position.y) = (position.x + 0.5, position.y - 0.25);
        }
        cx.broadcast(&Latest(0, &self.snapshot))
    }
}

pub async fn run(Args { server, rooms, seconds }: Args) -> anyhow::Result<()> {
    let (record, players) = (Record::default(), u32::from(rooms) * SEATS);
    let app = App::<()>::new()
        .provide(record.clone())
        .provide(Semaphore::new(0))
        .room::<Table>()
        .on_request_async(async |cx, _, Sit { table }| {
            cx.enter_named::<Table>(&table.to_string(), (), ()).await?;
            cx.handle().get::<Semaphore>().add_permits(1);
            Ok(Sat {})
        });
    let server = server.start(app).await?;
    let handle = server.handle();
    let seated = timeout(PATIENCE, handle.get::<Semaphore>().acquire_many(players)).await;
    seated
        .with_context(|| format!("{players} players did not come within {PATIENCE:?}"))??
        .forget();
    sleep(WARM_UP).await;

    let take = || std::mem::take(&mut *record.lock().expect("no tick panics"));
    take();
    let started = Instant::now();
    sleep(Duration::from_secs(seconds.into())).await;
    let (mut lateness, elapsed) = (take(), started.elapsed());
    let stats = handle.stats().await;
    handle.drain(Duration::ZERO).await;
    let stayed = stats.sessions - stats.suspended;
    ensure!(stayed == players as usize, "{stayed} players were there at the end, not {players}");
    ensure!(!lateness.is_empty(), "no room ticked");

    let (ticks, due) = (lateness.len(), f64::from(rooms) * elapsed.div_duration_f64(TICK));
    println!("{rooms} rooms of {SEATS} for {elapsed:.1?}: {ticks} ticks of about {due:.0} due");
    lateness.sort_unstable();
    for (name, per_mille) in
        [("p50", 500), ("p90", 900), ("p99", 990), ("p99.9", 999), ("max", 1000)]
    {
        let late = lateness[(ticks * per_mille).div_ceil(1000) - 1];
        println!("{name:>5} {:8.3} ms late", late.as_secs_f64() * 1e3);
    }
    Ok(())
}
