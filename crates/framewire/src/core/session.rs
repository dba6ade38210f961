//! One session.

use crate::app::Callback;
use crate::router::Cursor;
use crate::transport::Scheme;
use crate::{Departure, RoomId, SessionId};
use framewire_proto::native::Hello;
use framewire_proto::{CloseReason, Endpoint, Extras, Id, Kind, Time};
use futures_util::future::AbortHandle;
use std::any::Any;
use std::collections::VecDeque;
use std::net::{IpAddr, SocketAddr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    /// The transport's handshakes are not over.
    Connecting,
    /// The native hello is not over. The application has had no connect event.
    Greeting,
    Live,
    /// It has been closed, and waits for its disconnect event.
    Ending,
    /// Only the last bytes, or a tombstone, remain.
    Ended,
}

pub(crate) struct Session {
    pub id: SessionId,
    pub endpoint: Endpoint,
    /// Lent to a handler while that runs, and to the disconnect hook for good.
    pub state: Option<Box<dyn Any>>,
    pub cursor: Cursor,
    pub attachments: Option<Box<Attachments>>,
    peer: (IpAddr, u16),
    /// The deadline of the transport's handshake, and then of the login.
    pub gate_deadline: Time,
    /// When the broadcasts that it has caused will have been paid for.
    pub paid_until: Time,
    /// The earliest entry that it has among the deadlines.
    pub(super) armed: Time,
    /// What the shard's ledger has down for it.
    pub buffered: u32,
    pub stage: Stage,
    pub is_announced: bool,
    pub is_admitted: bool,
    pub is_suspended: bool,
    /// It has sent to others since its budget was last checked.
    pub has_produced: bool,
    /// Its outbox holds only broadcasts, and a room's flush is coming.
    pub awaits_room_flush: bool,
    pub is_dirty: bool,
    pub(super) is_ready: bool,
}

/// What only some sessions need.
#[derive(Default)]
pub(crate) struct Attachments {
    pub chores: VecDeque<Chore>,
    pub seats: Vec<Seat>,
    pub account: Option<String>,
    pub timers: Vec<AbortHandle>,
    /// The stateful room that may not yet have handled this session's last messages, and their number.
    pub unsynced: Option<(RoomId, u32)>,
    pub is_syncing: bool,
    /// The message that waits for that room.
    pub deferred: Option<Deferred>,
    /// While its input waits for its own backlog to fall: that backlog, and the deadline.
    pub stall: Option<(usize, Time)>,
    pub paused_until: Option<Time>,
    /// Joins that other nodes have yet to hear of. Its input and output wait for them.
    pub pending_joins: u32,
    /// The listener that a hello came by, until that has been answered.
    pub came_by: Option<Scheme>,
}

impl Attachments {
    fn is_empty(&self) -> bool {
        let Self {
            chores,
            seats,
            account,
            timers,
            unsynced,
            is_syncing,
            deferred,
            stall,
            paused_until,
            pending_joins,
            came_by,
        } = self;
        let has_lists = !(chores.is_empty() && seats.is_empty() && timers.is_empty());
        let waits = *is_syncing || deferred.is_some() || stall.is_some() || paused_until.is_some();
        let is_clustering = *pending_joins > 0 || came_by.is_some();
        !(has_lists || waits || is_clustering || account.is_some() || unsynced.is_some())
    }
}

/// A call into the application, which runs between a session's messages.
pub(crate) enum Chore {
    Hello(Hello),
    Connect,
    Suspend,
    Resume,
    Departed(RoomId, Departure),
    Call(Callback),
    Disconnect(CloseReason),
}

#[derive(Clone, Copy)]
pub(crate) struct Seat {
    pub room: RoomId,
    pub kind: usize,
}

pub(crate) struct Deferred {
    pub kind: Kind,
    pub id: Id,
    pub extras: Extras,
    pub body: Vec<u8>,
}

impl Session {
    pub(super) fn new(id: SessionId, endpoint: Endpoint, peer: SocketAddr) -> Self {
        Self {
            id,
            endpoint,
            state: None,
            cursor: Cursor::default(),
            attachments: None,
            peer: (peer.ip().to_canonical(), peer.port()),
            gate_deadline: Time::NEVER,
            paid_until: Time::ZERO,
            armed: Time::NEVER,
            buffered: 0,
            stage: Stage::Connecting,
            is_announced: false,
            is_admitted: false,
            is_suspended: false,
            has_produced: false,
            awaits_room_flush: false,
            is_dirty: false,
            is_ready: false,
        }
    }

    #[inline]
    pub fn slot(&self) -> u32 {
        self.id.0.slot
    }

    pub fn peer(&self) -> SocketAddr {
        self.peer.into()
    }

    pub fn set_peer(&mut self, peer: SocketAddr) {
        self.peer = (peer.ip().to_canonical(), peer.port());
    }

    pub fn attach(&mut self) -> &mut Attachments {
        self.attachments.get_or_insert_default()
    }

    pub fn seats(&self) -> &[Seat] {
        self.attachments.as_ref().map_or(&[], |attachments| &attachments.seats)
    }

    #[inline]
    pub fn is_joining(&self) -> bool {
        self.attachments.as_ref().is_some_and(|attachments| attachments.pending_joins > 0)
    }

    pub fn account(&self) -> Option<&str> {
        self.attachments.as_ref()?.account.as_deref()
    }

    #[inline]
    pub fn drop_empty_attachments(&mut self) {
        self.attachments.take_if(|attachments| attachments.is_empty());
    }

    /// The earliest of the deadlines that are not the endpoint's.
    #[inline]
    pub fn deadline(&self) -> Time {
        let Some(attachments) = &self.attachments else { return self.gate_deadline };
        let others =
            attachments.paused_until.into_iter().chain(attachments.stall.map(|(_, at)| at));
        others.fold(self.gate_deadline, Time::min)
    }
}
