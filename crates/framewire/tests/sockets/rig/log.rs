//! The log of every server in this process.

use std::io;
use std::sync::{Mutex, Once};
use std::time::{Duration, Instant};

static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Recorder;

impl io::Write for Recorder {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        LINES.lock().unwrap().push(String::from_utf8_lossy(line).into());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn capture() {
    static INSTALL: Once = Once::new();
    INSTALL
        .call_once(|| tracing_subscriber::fmt().with_ansi(false).with_writer(|| Recorder).init());
}

/// Waits for a line that has all of `parts` in it.
pub async fn expect(parts: &[&str]) {
    let has = |parts: &[&str]| {
        let lines = LINES.lock().unwrap();
        lines.iter().find(|line| parts.iter().all(|part| line.contains(part))).cloned()
    };
    let deadline = Instant::now() + super::PATIENCE;
    while has(parts).is_none() {
        assert!(Instant::now() < deadline, "no line has {parts:?}; found {:?}", has(&parts[..1]));
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}
