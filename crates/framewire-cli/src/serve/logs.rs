//! The server's log.

use std::io::IsTerminal;
use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};

/// Lines that may wait for a slow terminal or pipe. Past that they are dropped, as no player should wait for a log.
const QUEUED_LINES: usize = 4096;

#[derive(clap::Args)]
#[command(next_help_heading = "Logs")]
pub struct LogArgs {
    /// off, error, warn, info, or debug, which shows each session's start and end
    #[arg(long, value_name = "LEVEL", default_value = "info", env = "FRAMEWIRE_LOG")]
    log: LevelFilter,
    /// One JSON object a line
    #[arg(long)]
    log_json: bool,
}

impl LogArgs {
    /// Dropping the result writes out what is left.
    pub fn install(&self) -> WorkerGuard {
        let (writer, guard) = NonBlockingBuilder::default()
            .buffered_lines_limit(QUEUED_LINES)
            .finish(std::io::stderr());
        let logs = tracing_subscriber::fmt()
            .with_writer(writer)
            .with_max_level(self.log)
            .with_target(false);
        match self.log_json {
            true => logs.json().flatten_event(true).init(),
            false => logs.with_ansi(std::io::stderr().is_terminal()).init(),
        }
        guard
    }
}
