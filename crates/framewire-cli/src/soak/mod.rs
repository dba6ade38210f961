//! `framewire soak`.

mod network;
mod players;
mod subject;
mod trouble;

use anyhow::{Result, ensure};
use network::Fault;
use players::Player;
use std::io::Write;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use subject::{Subject, Usage};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

const ROOM_SIZE: u32 = 5;
/// For anything that should take a moment, on a machine that may be busy.
const PATIENCE: Duration = Duration::from_secs(60);
/// Shorter than the default, so that vanished players stop piling up early in a run.
const RESUME_WINDOW: Duration = Duration::from_secs(15);
const JOINS_AT_ONCE: usize = 200;
const SAMPLES: u32 = 60;

/// Run a server under churn, cuts, stalled readers, dribbled frames and garbage (Linux)
///
/// It starts `framewire serve` on loopback, and fails if a healthy player loses a message or the
/// server's memory or descriptors grow.
#[derive(clap::Args)]
pub struct Args {
    /// Healthy players, in rooms of 5; troublemakers come on top
    #[arg(long, value_name = "N", default_value_t = 5000)]
    #[arg(value_parser = clap::value_parser!(u32).range(5..=20_000))]
    players: u32,
    /// How long they play
    #[arg(long, value_name = "TIME", default_value = "10m")]
    duration: humantime::Duration,
    /// Between one player's messages
    #[arg(long, value_name = "TIME", default_value = "2s")]
    interval: humantime::Duration,
    /// The server's shards
    #[arg(long, value_name = "N", default_value_t = 3)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=64))]
    threads: u8,
}

/// What has happened so far.
#[derive(Default)]
struct Counts {
    sent: AtomicU64,
    delivered: AtomicU64,
    resumes: AtomicU64,
    visits: AtomicU64,
    vanished: AtomicU64,
    garbage: AtomicU64,
    slow_consumers: AtomicU64,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the soak needs Linux's /proc");
    ensure!(!args.interval.is_zero(), "--interval must be above 0");
    let needed = u64::from(args.players) * 3 / 2 + 200;
    let allowed = rlimit::increase_nofile_limit(u64::MAX)?;
    ensure!(allowed >= needed, "this needs {needed} descriptors, and the limit is {allowed}");
    let server = Subject::start(args.threads)?;
    let idle = server.usage()?;
    let counts: &Counts = Box::leak(Box::default());

    let (mut background, mut playing) = (JoinSet::new(), JoinSet::new());
    let rooms = args.players.div_ceil(ROOM_SIZE);
    let players = gather(&server, args.players, &mut background).await?;
    let end = Instant::now() + *args.duration;
    players.into_iter().for_each(|it| drop(playing.spawn(it.play(*args.interval, end, counts))));
    trouble::start(&server.addresses[0], args.players, rooms, counts, &mut background);

    let samples = watch(&server, *args.duration, counts);
    let finish = async {
        while let Some(outcome) = playing.join_next().await {
            outcome??;
        }
        Ok(())
    };
    let (samples, ()) = tokio::select! {
        outcome = async { tokio::try_join!(samples, finish) } => outcome?,
        Some(failure) = background.join_next() => return failure?,
    };
    background.shutdown().await;
    judge(&args, counts, idle, &samples, server.usage_once_like(idle).await?)
}

/// Connects the healthy players, on each listener in turn. A tenth are cut again and again, and
/// one in 50 has its bytes dribbled.
async fn gather(
    server: &Subject,
    count: u32,
    background: &mut JoinSet<Result<()>>,
) -> Result<Vec<Player>> {
    let mut routes = Vec::new();
    for address in &server.addresses {
        let mut behind = async |fault| network::start(address, fault, background).await;
        routes.push([address.clone(), behind(Fault::Cut).await?, behind(Fault::Dribble).await?]);
    }
    let mut players = Vec::new();
    let mut joining = JoinSet::new();
    for index in 0..count {
        let [direct, cut, dribbled] = &routes[index as usize % routes.len()];
        let address = match index / 2 {
            pair if pair % 10 == 0 => cut,
            pair if pair % 50 == 1 => dribbled,
            _ => direct,
        };
        let (room, seat) = (index / ROOM_SIZE, index % ROOM_SIZE);
        let seats = ROOM_SIZE.min(count - room * ROOM_SIZE);
        joining.spawn(Player::join(address.clone(), room, seat, seats));
        if joining.len() == JOINS_AT_ONCE || index + 1 == count {
            for player in std::mem::take(&mut joining).join_all().await {
                players.push(player?);
            }
        }
    }
    Ok(players)
}

/// Samples the server, and prints a line for each tenth of the run.
async fn watch(server: &Subject, duration: Duration, counts: &Counts) -> Result<Vec<Usage>> {
    let (mut samples, start) = (Vec::new(), Instant::now());
    for sample in 1..=SAMPLES {
        sleep((duration * sample / SAMPLES).saturating_sub(start.elapsed())).await;
        let usage = server.usage()?;
        if sample % (SAMPLES / 10) == 0 {
            let (seconds, delivered) = (start.elapsed().as_secs(), counts.delivered.load(Relaxed));
            eprintln!("{seconds:>5} s  {usage}, {delivered} deliveries");
        }
        samples.push(usage);
    }
    Ok(samples)
}

/// The first third of a run is left for warming up. The last may peak little above the second.
fn judge(args: &Args, counts: &Counts, idle: Usage, samples: &[Usage], after: Usage) -> Result<()> {
    let thirds: Vec<_> = samples.chunks(samples.len() / 3).map(Usage::peak).collect();
    let (middle, last) = (thirds[1], thirds[2]);
    let mut out = std::io::stdout();
    writeln!(out, "{} players for {} on {} shards", args.players, args.duration, args.threads)?;
    for (name, count) in [
        ("messages sent", &counts.sent),
        ("deliveries, none lost, repeated or out of order", &counts.delivered),
        ("resumes", &counts.resumes),
        ("visitors who left", &counts.visits),
        ("visitors who vanished", &counts.vanished),
        ("senders of garbage dropped", &counts.garbage),
        ("stalled readers closed", &counts.slow_consumers),
    ] {
        writeln!(out, "{:>10} {name}", count.load(Relaxed))?;
    }
    for (name, usage) in [
        ("idle", idle),
        ("peak of the first third", thirds[0]),
        ("peak of the second third", middle),
        ("peak of the last third", last),
        ("after all have left", after),
    ] {
        writeln!(out, "{name:<25}{usage}")?;
    }
    // The slack is for troublemakers, who come and go at random.
    ensure!(last.memory <= middle.memory + middle.memory / 10 + (8 << 20), "memory has grown");
    let descriptors = middle.descriptors + middle.descriptors / 50 + 16;
    ensure!(last.descriptors <= descriptors, "the number of descriptors has grown");
    ensure!(after.descriptors <= idle.descriptors, "descriptors have leaked");
    Ok(writeln!(out, "passed")?)
}
