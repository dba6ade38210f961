//! Stateful rooms.

use super::routes::{DEFAULT_WINDOW, Route, Routes, decode, typed};
use crate::{Result, RoomCx, SessionId};
use framewire_proto::Message;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::any::{Any, TypeId, type_name};
use std::marker::PhantomData;
use std::time::Duration;

/// A room with state, handlers and a tick, such as a match. All its code runs on one thread, its
/// home, wherever its members are. Add the type with [`App::room`](crate::App::room), and open one
/// with [`Handle::open_room`](crate::Handle::open_room).
///
/// A panic anywhere, or an error from a hook other than `on_join`, closes this room and nothing else.
#[allow(unused_variables)]
pub trait Room: Sized + 'static {
    /// What it is opened with.
    type Params: Serialize + DeserializeOwned;
    /// What it is told about a session that enters, such as the player's name.
    type Guest: Serialize + DeserializeOwned;

    /// The time between ticks. A tick that comes too late is skipped, so they never pile up.
    const TICK: Option<Duration> = None;
    /// How long it stays open while it is empty. A new room waits at least 10 s for its first member.
    const GRACE: Duration = Duration::from_secs(30);
    /// How long it gathers broadcasts, when busy, to share one send.
    const WINDOW: Duration = DEFAULT_WINDOW;

    /// Makes the room. An error goes to whoever is opening it.
    fn open(cx: &mut RoomCx, params: Self::Params) -> Result<Self>;

    /// Names the messages that go from a member to this room, and not to the member's own handlers.
    fn routes(routes: &mut RoomRoutes<'_, Self>) {}

    /// Decides on a session, which already counts among the members. An error refuses it.
    fn on_join(&mut self, cx: &mut RoomCx, member: SessionId, guest: Self::Guest) -> Result {
        Ok(())
    }

    /// A member has left, has been removed, or has ended.
    fn on_leave(&mut self, cx: &mut RoomCx, member: SessionId) -> Result {
        Ok(())
    }

    /// A member has lost its connection, and may come back.
    fn on_suspend(&mut self, cx: &mut RoomCx, member: SessionId) -> Result {
        Ok(())
    }

    /// A suspended member is back.
    fn on_resume(&mut self, cx: &mut RoomCx, member: SessionId) -> Result {
        Ok(())
    }

    /// Runs every [`TICK`](Self::TICK).
    fn on_tick(&mut self, cx: &mut RoomCx) -> Result {
        Ok(())
    }

    /// The server has begun to drain, and waits for this room. A lobby should close now.
    fn on_drain(&mut self, cx: &mut RoomCx) -> Result {
        Ok(())
    }

    /// The room is closing, though not by a failure. Its members still get what it sends.
    fn on_close(&mut self, cx: &mut RoomCx) -> Result {
        Ok(())
    }
}

/// Why a session is no longer in a stateful room that it did not leave by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Departure {
    /// The room removed it.
    Removed,
    /// The room closed.
    Closed,
    /// The room's code failed or panicked.
    Failed,
    /// The node of the cluster on which the room lived has gone.
    NodeLost,
}

/// The messages of one type of room.
pub struct RoomRoutes<'a, R> {
    routes: &'a mut Routes,
    kind: usize,
    room: PhantomData<fn(R)>,
}

impl<R: Room> RoomRoutes<'_, R> {
    /// Handles an `M` from a member. An error closes that member's session.
    pub fn on<M: Message>(
        &mut self,
        handler: impl Fn(&mut R, &mut RoomCx, SessionId, M) -> Result + Send + Sync + 'static,
    ) -> &mut Self {
        let route = Route::Room {
            kind: self.kind,
            handler: Box::new(move |room, cx, member, frame| {
                let packing = *cx.core.borrow().codec.packing();
                decode(frame, packing, |message| handler(typed(room)?, cx, member, message))
            }),
        };
        self.routes.add(M::ID, M::NAME, route);
        self
    }
}

type Opener = fn(&mut RoomCx, &[u8]) -> Result<Box<dyn AnyRoom>>;

/// A type of room, erased.
pub(crate) struct RoomKind {
    pub type_id: TypeId,
    pub name: &'static str,
    pub tick: Option<Duration>,
    pub grace: Duration,
    pub window: Duration,
    pub open: Opener,
}

pub(super) fn register<R: Room>(routes: &mut Routes) {
    if routes.room_kind::<R>().is_ok() {
        return;
    }
    routes.rooms.push(RoomKind {
        type_id: TypeId::of::<R>(),
        name: type_name::<R>(),
        tick: R::TICK,
        grace: R::GRACE,
        window: R::WINDOW,
        open: |cx, params| Ok(Box::new(R::open(cx, postcard::from_bytes(params)?)?)),
    });
    R::routes(&mut RoomRoutes { kind: routes.rooms.len() - 1, routes, room: PhantomData });
}

/// What happens to a room, besides its messages.
pub(crate) enum Happening<'a> {
    Join(SessionId, &'a [u8]),
    Leave(SessionId),
    Suspend(SessionId),
    Resume(SessionId),
    Tick,
    Drain,
    Close,
}

pub(crate) trait AnyRoom: Any {
    fn on(&mut self, cx: &mut RoomCx, happening: Happening<'_>) -> Result;
}

impl<R: Room> AnyRoom for R {
    fn on(&mut self, cx: &mut RoomCx, happening: Happening<'_>) -> Result {
        match happening {
            Happening::Join(member, guest) => {
                self.on_join(cx, member, postcard::from_bytes(guest)?)
            }
            Happening::Leave(member) => self.on_leave(cx, member),
            Happening::Suspend(member) => self.on_suspend(cx, member),
            Happening::Resume(member) => self.on_resume(cx, member),
            Happening::Tick => self.on_tick(cx),
            Happening::Drain => self.on_drain(cx),
            Happening::Close => self.on_close(cx),
        }
    }
}
