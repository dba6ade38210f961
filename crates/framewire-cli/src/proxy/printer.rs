//! Writes to stdout from a thread, so that a reader that has stopped does not stop the traffic.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use tokio::sync::mpsc;
use tokio::time::timeout;

const QUEUED_BATCHES: usize = 64;
/// A reader that is only slow holds the traffic back. After this long, it has stopped.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Printer {
    batches: mpsc::Sender<Vec<u8>>,
    /// Lines that were left out, and have not been owned up to.
    skipped: Arc<AtomicUsize>,
}

impl Printer {
    pub fn start() -> Self {
        let (batches, mut queue) = mpsc::channel::<Vec<u8>>(QUEUED_BATCHES);
        let skipped = Arc::<AtomicUsize>::default();
        let printer = Self { batches, skipped: skipped.clone() };
        std::thread::spawn(move || {
            while let Some(batch) = queue.blocking_recv()
                && io::stdout().write_all(&batch).is_ok()
            {
                if let count @ 1.. = skipped.swap(0, Relaxed) {
                    eprintln!(
                        "{count} lines were not shown, as standard output was not being read"
                    );
                }
            }
        });
        printer
    }

    pub async fn print(&self, lines: Vec<u8>) {
        let room = match self.skipped.load(Relaxed) {
            0 => timeout(PATIENCE, self.batches.reserve()).await.ok().and_then(Result::ok),
            _ => self.batches.try_reserve().ok(),
        };
        match room {
            Some(room) => room.send(lines),
            None => {
                self.skipped
                    .fetch_add(lines.iter().filter(|byte| **byte == b'\n').count(), Relaxed);
            }
        }
    }

    /// Waits until all has been written, which is so once an empty batch behind it has been taken.
    pub async fn flush(&self) {
        self.print(Vec::new()).await;
        let _ = timeout(PATIENCE, self.batches.reserve_many(QUEUED_BATCHES)).await;
    }
}
