//! An application with its types erased, as the shards run it.

use super::room::{AnyRoom, RoomKind};
use crate::core::Batch;
use crate::{AsyncCx, Cx, Departure, Fault, Flow, Result, Room, RoomCx, RoomId, SessionId};
use framewire_proto::body::{BodyError, Packing};
use framewire_proto::native::Hello;
use framewire_proto::{CloseKind, CloseReason, Direction, Frame, Id, Message, Wire};
use futures_util::future::LocalBoxFuture;
use std::any::{Any, TypeId, type_name};
use std::collections::HashMap;
use std::time::Duration;

/// Long enough to gather a burst, and too short for a player to notice.
pub(crate) const DEFAULT_WINDOW: Duration = Duration::from_millis(1);

/// Handles a frame, and then those that follow it in its batch.
pub(crate) type Handler =
    Box<dyn Fn(&mut Cx, &mut dyn Any, &Frame<'_>, &mut Batch<'_>) -> Result + Send + Sync>;
type Middleware = Box<dyn Fn(&mut Cx, &mut dyn Any, Frame<'_>) -> Result<Flow> + Send + Sync>;
pub(crate) type Hook = Box<dyn Fn(&mut Cx, &mut dyn Any) -> Result + Send + Sync>;
pub(crate) type Callback = Box<dyn FnOnce(&mut Cx, &mut dyn Any) -> Result>;
/// One run of an async handler.
pub(crate) type Job =
    Box<dyn for<'a> FnOnce(&'a mut AsyncCx, &'a mut dyn Any) -> LocalBoxFuture<'a, Result>>;
type AsyncHandler = Box<dyn Fn(&Cx, Frame<'_>) -> Result<Job> + Send + Sync>;
pub(super) type RoomHandler =
    Box<dyn Fn(&mut dyn AnyRoom, &mut RoomCx, SessionId, Frame<'_>) -> Result + Send + Sync>;
pub(super) type DepartureHook =
    Box<dyn Fn(&mut Cx, &mut dyn Any, RoomId, Departure) -> Result + Send + Sync>;
pub(super) type DisconnectHook = Box<
    dyn for<'a> Fn(&'a mut AsyncCx, Box<dyn Any>, CloseReason) -> LocalBoxFuture<'a, Result>
        + Send
        + Sync,
>;
pub(super) type Authenticator = Box<dyn Fn(Hello) -> Job + Send + Sync>;
pub(super) type WindowRule = Box<dyn Fn(&[u8]) -> Duration + Send + Sync>;

pub(crate) enum Route {
    Plain(Handler),
    Async(AsyncHandler),
    Room { kind: usize, handler: RoomHandler },
}

pub(crate) struct Routes {
    pub new_state: Box<dyn Fn() -> Box<dyn Any> + Send + Sync>,
    /// In the order of the ids, each with a name for errors.
    table: Vec<(Id, &'static str, Route)>,
    pub fallback: Option<Handler>,
    pub middleware: Vec<Middleware>,
    /// The ids that a session may send before it is admitted.
    pub gate: Option<Vec<Id>>,
    pub authenticate: Option<Authenticator>,
    pub on_connect: Option<Hook>,
    pub on_suspend: Option<Hook>,
    pub on_resume: Option<Hook>,
    pub on_departure: Option<DepartureHook>,
    pub on_disconnect: Option<DisconnectHook>,
    pub rooms: Vec<RoomKind>,
    pub window: Option<WindowRule>,
    pub provided: HashMap<TypeId, Box<dyn Any + Send + Sync>>,
    /// The first wiring mistake, which start-up reports.
    pub mistake: Option<String>,
}

impl Routes {
    pub fn new(new_state: Box<dyn Fn() -> Box<dyn Any> + Send + Sync>) -> Self {
        Self {
            new_state,
            table: Vec::new(),
            fallback: None,
            middleware: Vec::new(),
            gate: None,
            authenticate: None,
            on_connect: None,
            on_suspend: None,
            on_resume: None,
            on_departure: None,
            on_disconnect: None,
            rooms: Vec::new(),
            window: None,
            provided: HashMap::new(),
            mistake: None,
        }
    }

    pub fn add(&mut self, id: Id, name: &'static str, route: Route) {
        match self.table.binary_search_by_key(&id, |(id, ..)| *id) {
            Err(index) => self.table.insert(index, (id, name, route)),
            Ok(index) => {
                let first = self.table[index].1;
                self.mistake.get_or_insert(format!(
                    "id {id} has two handlers, for {first} and for {name}; remove one, or give each message its own id"
                ));
            }
        }
    }

    pub fn check(&self, wire: &Wire) -> Result<(), String> {
        if let Some(mistake) = &self.mistake {
            return Err(mistake.clone());
        } else if self.authenticate.is_some() && wire.layout().is_some() {
            return Err("`authenticate` needs the native wire's hello; on a layout, use `gate` and a login message".into());
        }
        self.table.iter().try_for_each(|(id, name, _)| {
            wire.check_id_to(Direction::ToServer, *id).map_err(|error| {
                format!("the handler for {name} can never run: {error}; change the id or the wire")
            })
        })
    }

    /// `last` remembers the previous hit, as messages come in runs.
    #[inline]
    pub fn find(&self, id: Id, last: &mut usize) -> Option<&Route> {
        if self.table.get(*last)?.0 != id {
            *last = self.table.binary_search_by_key(&id, |(id, ..)| *id).ok()?;
        }
        Some(&self.table[*last].2)
    }

    pub fn room_kind<R: Room>(&self) -> Result<usize> {
        self.rooms.iter().position(|kind| kind.type_id == TypeId::of::<R>()).ok_or_else(|| {
            Fault::Internal(format!(
                "the app has no such room; add `.room::<{}>()` to it",
                type_name::<R>()
            ))
        })
    }

    pub fn window(&self, room: Option<&[u8]>) -> Duration {
        self.window.as_ref().zip(room).map_or(DEFAULT_WINDOW, |(window, room)| window(room))
    }
}

#[inline]
pub(super) fn typed<T: 'static>(erased: &mut dyn Any) -> Result<&mut T> {
    erased
        .downcast_mut()
        .ok_or_else(|| Fault::Internal(format!("the state here is not a {}", type_name::<T>())))
}

/// Hands the message on, since a detour through a `Result<M, Fault>` would copy it piecemeal.
#[inline(always)]
pub(super) fn decode<M: Message, T>(
    frame: Frame<'_>,
    packing: Packing,
    then: impl FnOnce(M) -> Result<T>,
) -> Result<T> {
    match M::decode(frame.body, &packing) {
        Ok(message) => then(message),
        Err(cause) => Err(undecodable(M::NAME, M::ID, &cause)),
    }
}

#[cold]
fn undecodable(name: &str, id: Id, cause: &BodyError) -> Fault {
    Fault::Close(CloseKind::Violation.because(format!("{name} (id {id}) does not decode: {cause}")))
}
