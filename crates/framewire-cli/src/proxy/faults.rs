//! Carries the bytes of one direction, as badly as was asked.

use super::journal::Watcher;
use crate::args::Receiver;
use framewire::Direction;
use framewire::transport::Stream;
use std::io;
use std::num::{NonZeroU64, NonZeroUsize};
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::sync::{Semaphore, SemaphorePermit, mpsc};
use tokio::time::{Instant, sleep_until};

const READ_SIZE: usize = 16 * 1024;
/// Bytes that one direction holds back before it stops reading, like a full pipe.
const MAX_HELD: usize = 4 << 20;
/// What `--random` uses if neither `--split` nor `--merge` is given.
const RANDOM_SPLIT: usize = 64;
const RANDOM_MERGE_MS: u32 = 20;
/// `--throttle` writes this many times a second.
const THROTTLE_WRITES: u64 = 50;

#[derive(Clone, Default, clap::Args)]
pub struct Faults {
    /// Write at most N bytes at a time
    #[arg(long, value_name = "N")]
    split: Option<NonZeroUsize>,
    /// The pause between split writes, so that they arrive apart
    #[arg(long, value_name = "MS", default_value_t = 1)]
    pace: u32,
    /// Hold bytes this long, and write all that came meanwhile at once
    #[arg(long, value_name = "MS")]
    merge: Option<u32>,
    /// Split and merge at random, up to --split and --merge (64 and 20 if neither is given)
    #[arg(long, value_name = "SEED")]
    random: Option<u64>,
    /// Add this latency each way
    #[arg(long, value_name = "MS", default_value_t = 0, hide_default_value = true)]
    delay: u32,
    /// Carry at most this many bytes a second each way, on each connection
    #[arg(long, value_name = "BYTES")]
    throttle: Option<NonZeroU64>,
    /// Drop each connection once it has carried this many bytes either way
    #[arg(long, value_name = "BYTES")]
    cut_every: Option<NonZeroU64>,
    /// Apply the faults only to what this end receives
    #[arg(long, ignore_case = true)]
    to: Option<Receiver>,
}

pub enum Ending {
    /// Nothing more goes this way, but something may still come back.
    Finished,
    Cut(u64),
    Broken(io::Error),
}

/// What one read gave. No bytes is the end of the stream.
struct Arrival<'a> {
    time: Instant,
    read: io::Result<Vec<u8>>,
    _room: SemaphorePermit<'a>,
}

impl Faults {
    pub async fn forward(
        &self,
        connection: u64,
        to: Direction,
        source: ReadHalf<Stream>,
        sink: WriteHalf<Stream>,
        watcher: Watcher<'_>,
    ) -> Ending {
        let applies = self.to.is_none_or(|only| Direction::from(only) == to);
        let mut faults = if applies { self.clone() } else { Self::default() };
        if let (Some(_), None, None) = (faults.random, faults.split, faults.merge) {
            (faults.split, faults.merge) = (NonZeroUsize::new(RANDOM_SPLIT), Some(RANDOM_MERGE_MS));
        }
        let stream = connection << 1 | to as u64;
        let random = faults.random.map(|seed| fastrand::Rng::with_seed(seed ^ stream << 32));
        let writer = Writer { faults, sink, watcher, random, written: 0, next: Instant::now() };

        let room = Semaphore::new(MAX_HELD);
        let (sender, arrivals) = mpsc::unbounded_channel();
        tokio::select! {
            never = read(source, &room, sender) => never,
            ending = writer.run(arrivals) => ending,
        }
    }
}

/// Goes on reading while the writer waits, so that each byte's time of arrival is known.
async fn read<'a>(
    mut source: ReadHalf<Stream>,
    room: &'a Semaphore,
    arrivals: mpsc::UnboundedSender<Arrival<'a>>,
) -> Ending {
    let (mut buffer, mut has_more) = (vec![0; READ_SIZE], true);
    while has_more {
        let read = source.read(&mut buffer).await.map(|len| buffer[..len].to_vec());
        let (time, len) = (Instant::now(), read.as_ref().map_or(0, Vec::len));
        let room = room.acquire_many((len + size_of::<Arrival<'_>>()) as u32).await;
        let arrival = Arrival { time, read, _room: room.expect("it is never closed") };
        has_more = arrivals.send(arrival).is_ok() && len > 0;
    }
    std::future::pending().await
}

struct Writer<'a> {
    faults: Faults,
    sink: WriteHalf<Stream>,
    watcher: Watcher<'a>,
    random: Option<fastrand::Rng>,
    written: u64,
    /// The earliest time for the next write.
    next: Instant,
}

impl Writer<'_> {
    async fn run(mut self, mut arrivals: mpsc::UnboundedReceiver<Arrival<'_>>) -> Ending {
        let (delay, mut waiting) = (millis(self.faults.delay), None);
        loop {
            let first = match waiting.take() {
                Some(arrival) => arrival,
                None => arrivals.recv().await.expect("the reader outlives the writer"),
            };
            let mut bytes = match first.read {
                Ok(bytes) if !bytes.is_empty() => bytes,
                end => {
                    wait_until(first.time + delay).await;
                    self.watcher.end().await;
                    let _ = self.sink.shutdown().await;
                    return end.map_or_else(Ending::Broken, |_| Ending::Finished);
                }
            };
            let merged_until = first.time + self.merge_window();
            wait_until(merged_until + delay).await;
            while let Ok(next) = arrivals.try_recv() {
                match &next.read {
                    Ok(more) if next.time <= merged_until && !more.is_empty() => bytes.extend(more),
                    _ => {
                        waiting = Some(next);
                        break;
                    }
                }
            }
            if let Err(ending) = self.write(&bytes).await {
                return ending;
            }
        }
    }

    fn merge_window(&mut self) -> Duration {
        let most = self.faults.merge.unwrap_or(0);
        millis(self.random.as_mut().map_or(most, |random| random.u32(..=most)))
    }

    async fn write(&mut self, mut bytes: &[u8]) -> Result<(), Ending> {
        while !bytes.is_empty() {
            let piece;
            (piece, bytes) = bytes.split_at(self.piece_size().min(bytes.len()));
            wait_until(self.next).await;
            self.watcher.watch(piece).await;
            // A peer that can no longer be written to may have left last words, which go the other way.
            self.sink.write_all(piece).await.map_err(|_| Ending::Finished)?;
            self.sink.flush().await.map_err(|_| Ending::Finished)?;
            self.written += piece.len() as u64;
            if self.faults.cut_every.is_some_and(|limit| self.written == limit.get()) {
                return Err(Ending::Cut(self.written));
            }
            self.schedule_after(piece.len());
        }
        Ok(())
    }

    fn piece_size(&mut self) -> usize {
        let Faults { split, throttle, cut_every, .. } = self.faults;
        let split = split.map(|most| match &mut self.random {
            Some(random) => random.usize(1..=most.get()),
            None => most.get(),
        });
        let bounds = [
            throttle.map(|rate| rate.get().div_ceil(THROTTLE_WRITES)),
            cut_every.map(|limit| limit.get() - self.written),
        ];
        let bounds = bounds.into_iter().flatten().flat_map(usize::try_from);
        bounds.chain(split).min().unwrap_or(usize::MAX)
    }

    fn schedule_after(&mut self, len: usize) {
        let now = Instant::now();
        if let Some(rate) = self.faults.throttle {
            // A timer wakes a little late, which must not add up.
            let start = self.next.max(now.checked_sub(millis(5)).unwrap_or(now));
            self.next = start + Duration::from_secs_f64(len as f64 / rate.get() as f64);
        }
        if self.faults.split.is_some() {
            self.next = self.next.max(now + millis(self.faults.pace));
        }
    }
}

fn millis(count: u32) -> Duration {
    Duration::from_millis(count.into())
}

/// A timer would round a time that has just passed up to the next millisecond.
async fn wait_until(time: Instant) {
    if time > Instant::now() {
        sleep_until(time).await;
    }
}
