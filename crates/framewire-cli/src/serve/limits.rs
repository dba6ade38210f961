//! Every limit as a flag.

use bytesize::ByteSize;
use framewire::Limits;
use std::time::Duration;

/// A number of bytes, written as `65536`, `64KiB` or `1MB`.
#[derive(Clone, Copy)]
struct Bytes(usize);

impl std::str::FromStr for Bytes {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = text.parse::<ByteSize>().ok().and_then(|size| size.as_u64().try_into().ok());
        bytes.map(Self).ok_or("write a size as 65536, 64KiB or 1MiB")
    }
}

impl std::fmt::Display for Bytes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
        let (shift, unit) = units
            .into_iter()
            .find(|(shift, _)| self.0.trailing_zeros() >= *shift)
            .unwrap_or((0, ""));
        write!(f, "{}{unit}", self.0 >> shift)
    }
}

fn bytes(pick: fn(Limits) -> usize) -> Bytes {
    Bytes(pick(Limits::default()))
}

fn time(pick: fn(Limits) -> Duration) -> humantime::Duration {
    pick(Limits::default()).into()
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitArgs {
    /// One body, before and after decompression
    #[arg(long, value_name = "SIZE", default_value_t = bytes(|l| l.max_message))]
    max_message: Bytes,
    /// How deeply a packed body may nest
    #[arg(long, value_name = "N", default_value_t = Limits::default().max_depth)]
    max_depth: u32,
    /// What may be unsent or unacknowledged for one session [default: 4MiB, or 4 messages]
    #[arg(long, value_name = "SIZE")]
    backlog: Option<Bytes>,
    /// What a native client may send ahead of what has been handled
    #[arg(long, value_name = "SIZE", default_value_t = bytes(|l| l.window))]
    window: Bytes,
    /// What one session may send to others each second
    #[arg(long, value_name = "SIZE", default_value_t = bytes(|l| l.broadcast_rate))]
    broadcast_rate: Bytes,
    /// What one session may send to others at once
    #[arg(long, value_name = "SIZE", default_value_t = bytes(|l| l.broadcast_burst))]
    broadcast_burst: Bytes,
    /// For the PROXY header, TLS, WebSocket and the hello together
    #[arg(long, value_name = "TIME", default_value_t = time(|l| l.handshake_timeout))]
    handshake_timeout: humantime::Duration,
    /// For the last messages of a session that is closing
    #[arg(long, value_name = "TIME", default_value_t = time(|l| l.close_timeout))]
    close_timeout: humantime::Duration,
    /// Between pings on the native wire
    #[arg(long, value_name = "TIME", default_value_t = time(|l| l.heartbeat))]
    heartbeat: humantime::Duration,
    /// Without a byte, until a native connection counts as cut
    #[arg(long, value_name = "TIME", default_value_t = time(|l| l.silence))]
    silence: humantime::Duration,
    /// For resuming a native session after a cut
    #[arg(long, value_name = "TIME", default_value_t = time(|l| l.resume_window))]
    resume_window: humantime::Duration,
    /// For one async handler
    #[arg(long, value_name = "TIME", default_value_t = time(|l| l.handler_timeout))]
    handler_timeout: humantime::Duration,
    /// For passing the application's gate
    #[arg(long, value_name = "TIME", default_value_t = time(|l| l.login_timeout))]
    login_timeout: humantime::Duration,
    /// For a started frame, before --min-frame-rate applies
    #[arg(long, value_name = "TIME", default_value_t = time(|l| l.frame_timeout))]
    frame_timeout: humantime::Duration,
    /// What must arrive of a slow frame each second
    #[arg(long, value_name = "SIZE", default_value_t = bytes(|l| l.min_frame_rate))]
    min_frame_rate: Bytes,
    /// Without a byte, until a session on a layout is closed [default: off]
    #[arg(long, value_name = "TIME")]
    idle_timeout: Option<humantime::Duration>,
    /// Rooms that one session may be in
    #[arg(long, value_name = "N", default_value_t = Limits::default().max_rooms_per_session)]
    max_rooms_per_session: usize,
    /// Connections in all
    #[arg(long, value_name = "N", default_value_t = Limits::default().max_connections)]
    max_connections: usize,
    /// Connections from one IPv4 address or IPv6 /64 [default: off]
    #[arg(long, value_name = "N")]
    max_connections_per_address: Option<usize>,
    /// Buffers in all
    #[arg(long, value_name = "SIZE", default_value_t = bytes(|l| l.max_buffered))]
    max_buffered: Bytes,
}

impl From<LimitArgs> for Limits {
    fn from(args: LimitArgs) -> Self {
        let backlog = Self::default().backlog.max(args.max_message.0.saturating_mul(4));
        Self {
            max_message: args.max_message.0,
            max_depth: args.max_depth,
            backlog: args.backlog.map_or(backlog, |bytes| bytes.0),
            window: args.window.0,
            broadcast_rate: args.broadcast_rate.0,
            broadcast_burst: args.broadcast_burst.0,
            handshake_timeout: *args.handshake_timeout,
            close_timeout: *args.close_timeout,
            heartbeat: *args.heartbeat,
            silence: *args.silence,
            resume_window: *args.resume_window,
            handler_timeout: *args.handler_timeout,
            login_timeout: *args.login_timeout,
            frame_timeout: *args.frame_timeout,
            min_frame_rate: args.min_frame_rate.0,
            idle_timeout: args.idle_timeout.map(Into::into),
            max_rooms_per_session: args.max_rooms_per_session,
            max_connections: args.max_connections,
            max_connections_per_address: args.max_connections_per_address,
            max_buffered: args.max_buffered.0,
        }
    }
}
