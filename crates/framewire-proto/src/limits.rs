//! Every limit, with its default.

use crate::{CloseKind, CloseReason, Time};
use std::time::Duration;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// What a server or client accepts. Passing a limit gives a quick refusal that names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Bytes of one body, before and after decompression.
    pub max_message: usize,
    /// How deeply a packed body may nest. Protobuf bodies always stop at 100.
    pub max_depth: u32,
    /// Bytes that may be unsent or unacknowledged for one session.
    pub backlog: usize,
    /// Bytes that a `native` peer may send ahead of what has been handled.
    pub window: usize,
    /// Bytes a second that one session may cause to be sent to others.
    pub broadcast_rate: usize,
    /// Bytes that a session may send to others at once, before the rate applies.
    pub broadcast_burst: usize,
    /// Time for the PROXY header, TLS, WebSocket and the hello together; a client's time to connect.
    pub handshake_timeout: Duration,
    /// Time to deliver the last messages of a session that is closing.
    pub close_timeout: Duration,
    /// Time between pings on `native`.
    pub heartbeat: Duration,
    /// Time without a byte after which a `native` connection counts as cut.
    pub silence: Duration,
    /// Time for which a `native` session can be resumed after a cut.
    pub resume_window: Duration,
    /// Time for one async handler.
    pub handler_timeout: Duration,
    /// Time for a session to pass the application's gate, if it has one.
    pub login_timeout: Duration,
    /// Time that a started frame may take before `min_frame_rate` applies.
    pub frame_timeout: Duration,
    /// Bytes a second at which a frame must arrive once `frame_timeout` has passed.
    pub min_frame_rate: usize,
    /// Time without a byte that closes a session on a layout. Overrides the layout's own.
    pub idle_timeout: Option<Duration>,
    /// Plain rooms that one session may be in.
    pub max_rooms_per_session: usize,
    /// Connections of one server. At the limit, those never heard from go first.
    pub max_connections: usize,
    /// Connections from one IPv4 address or IPv6 /64. Off by default, as carriers share addresses.
    pub max_connections_per_address: Option<usize>,
    /// Bytes buffered by one server. Detached sessions go first, then the largest holder.
    pub max_buffered: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_message: MIB,
            max_depth: 100,
            backlog: 4 * MIB,
            window: MIB,
            broadcast_rate: 256 * KIB,
            broadcast_burst: MIB,
            handshake_timeout: Duration::from_secs(5),
            close_timeout: Duration::from_secs(5),
            heartbeat: Duration::from_secs(5),
            // Three missed pings, so that one late pong does not end a connection.
            silence: Duration::from_secs(15),
            resume_window: Duration::from_secs(60),
            handler_timeout: Duration::from_secs(30),
            login_timeout: Duration::from_secs(30),
            frame_timeout: Duration::from_secs(30),
            min_frame_rate: KIB,
            idle_timeout: None,
            max_rooms_per_session: 1024,
            max_connections: 100_000,
            max_connections_per_address: None,
            max_buffered: 1024 * MIB,
        }
    }
}

impl Limits {
    /// Names a pair of limits that cannot both hold.
    pub fn check(&self) -> Result<(), String> {
        let Self { backlog, max_message, heartbeat, silence, .. } = *self;
        if backlog / 2 < max_message {
            return Err(format!(
                "backlog ({backlog} bytes) must be at least twice max_message ({max_message} bytes)"
            ));
        }
        if heartbeat < Duration::from_millis(1) || silence <= heartbeat {
            return Err(format!(
                "silence ({silence:?}) must be longer than heartbeat ({heartbeat:?}), and that at least 1ms"
            ));
        }
        let sizes = [
            ("window", self.window),
            ("broadcast_rate", self.broadcast_rate),
            ("min_frame_rate", self.min_frame_rate),
            ("max_connections", self.max_connections),
        ];
        match sizes.iter().find(|(_, size)| *size == 0) {
            Some((name, _)) => Err(format!("{name} must be above 0")),
            None => Ok(()),
        }
    }

    /// When a frame is too slow, given when it started and how many of its bytes have arrived.
    #[inline]
    pub(crate) fn frame_deadline(&self, started: Time, arrived: usize) -> Time {
        if started == Time::NEVER {
            return started;
        }
        let earned = arrived as u64 * 1000 / self.min_frame_rate.max(1) as u64;
        started + self.frame_timeout + Duration::from_millis(earned)
    }

    pub(crate) fn slow_frame(&self, arrived: usize) -> CloseReason {
        let Self { frame_timeout, min_frame_rate, .. } = self;
        CloseKind::TimedOut.because(format!(
            "a frame stalled after {arrived} bytes, past the frame_timeout of {frame_timeout:?} and below {min_frame_rate} bytes a second"
        ))
    }
}
