//! The stateful rooms that have their home on a shard.

use super::dispatch::MESSAGE_COST;
use super::tasks::contain;
use super::{Deadlines, SharedCore, next_beat};
use crate::app::{AnyRoom, Happening, Route};
use crate::mail::{Call, Envelope, Name, Node, Place, RoomEvent, Target, read_all, write};
use crate::{Departure, Fault, Result, RoomCx, RoomId, SessionId};
use framewire_proto::{Frame, Time};
use slab::Slab;
use std::sync::Arc;
use std::time::Duration;

/// However short its grace, a new room waits this long for the member that it was opened for.
const FIRST_GRACE: Duration = Duration::from_secs(10);

pub(crate) struct Host {
    core: SharedCore,
    node: Arc<Node>,
    rooms: Slab<Hosted>,
    last: Place,
    deadlines: Deadlines<RoomId>,
}

struct Hosted {
    cx: RoomCx,
    kind: usize,
    name: Option<Name>,
    life: Life,
    next_tick: Time,
    /// When it closes, while it is empty.
    grace_ends: Time,
    armed: Time,
    saw_congestion: bool,
}

enum Life {
    /// Its name is being taken. Others may find it before it hears that it has won, so their mail waits.
    Naming {
        params: Vec<u8>,
        call: Call,
        mail: Vec<u8>,
    },
    Open(Box<dyn AnyRoom>),
}

impl Host {
    pub fn new(core: SharedCore, node: Arc<Node>, shard: u8) -> Self {
        let last = Place { node: node.id, shard, slot: 0, generation: 0 };
        Self { core, node, rooms: Slab::new(), last, deadlines: Deadlines::default() }
    }

    pub fn len(&self) -> usize {
        self.rooms.len()
    }

    pub fn shrink_tables(&mut self) {
        self.rooms.shrink_to_fit();
        self.deadlines.shrink();
    }

    pub fn deadline(&self) -> Time {
        self.deadlines.next()
    }

    fn get(&mut self, id: RoomId) -> Option<&mut Hosted> {
        self.rooms.get_mut(id.0.slot as usize).filter(|hosted| hosted.cx.id() == id)
    }

    fn ids(&self) -> Vec<RoomId> {
        self.rooms.iter().map(|(_, hosted)| hosted.cx.id()).collect()
    }

    fn post(&self, target: Target, envelope: Envelope<'_>) {
        self.core.borrow_mut().post(target, envelope);
    }

    /// An answer goes by way of `session`'s shard where it can, so that it follows the seat.
    fn answer(&self, call: Call, session: Option<SessionId>, outcome: Result<RoomId>) {
        let direct = if call.node == self.node.id { self.last.target() } else { call.target() };
        let by_session = session.map(|session| session.0.target());
        let by_session = by_session.filter(|target| self.node.way_to(*target).next().is_some());
        self.post(by_session.unwrap_or(direct), Envelope::Answer { call, outcome });
    }

    pub fn deliver(&mut self, envelope: Envelope<'_>) {
        match envelope {
            Envelope::Open { kind, name, params, call } => self.reserve(kind, name, params, call),
            Envelope::Named { room, holder } => self.open(room, holder),
            Envelope::ToRoom { room, session, event } => {
                match self.get(room).map(|hosted| &mut hosted.life) {
                    Some(Life::Naming { mail, .. }) => write(&envelope, mail),
                    _ => self.handle(room, session, event),
                }
            }
            Envelope::Probe { room, call } => match self.get(room).map(|hosted| &mut hosted.life) {
                Some(Life::Naming { mail, .. }) => write(&envelope, mail),
                Some(Life::Open(_)) => self.answer(call, None, Ok(room)),
                None => {
                    self.answer(call, None, Err(Fault::Unavailable(format!("{room} has closed"))))
                }
            },
            Envelope::NodeLost { node } => {
                self.ids().into_iter().for_each(|id| self.lose_members(id, node));
                self.core.borrow_mut().deliver(envelope);
            }
            _ => {}
        }
    }

    fn lose_members(&mut self, id: RoomId, node: u32) {
        self.call(id, |_, cx| {
            let lost: Vec<_> = cx.members().filter(|member| member.0.node == node).collect();
            lost.into_iter().for_each(|member| cx.note_departure(member));
            Ok(())
        });
    }

    fn reserve(&mut self, kind: usize, name: Option<&str>, params: &[u8], call: Call) {
        if self.node.is_cut_off() {
            return self.answer(call, None, Err(Fault::node_lost(self.node.id)));
        } else if self.node.is_draining() || kind >= self.node.routes.rooms.len() {
            return self.answer(
                call,
                None,
                Err(Fault::Unavailable("the server is draining".into())),
            );
        }
        self.last.slot = self.rooms.vacant_key() as u32;
        self.last.generation = self.last.generation.wrapping_add(1);
        let (room, name) = (RoomId(self.last), name.map(|name| Name::Room(name.into())));
        self.rooms.insert(Hosted {
            cx: RoomCx::new(self.core.clone(), room),
            kind,
            name: name.clone(),
            life: Life::Naming { params: params.into(), call, mail: Vec::new() },
            next_tick: Time::NEVER,
            grace_ends: Time::NEVER,
            armed: Time::NEVER,
            saw_congestion: false,
        });
        let Some(name) = name else { return self.open(room, Ok(room)) };
        let node = self.node.clone();
        self.core.borrow_mut().spawn(async move {
            let holder = node.names.take(&name, room.0).await.map(RoomId);
            node.post(room.0.target(), &Envelope::Named { room, holder });
        });
    }

    fn open(&mut self, id: RoomId, holder: Result<RoomId>) {
        let (node, now) = (self.node.clone(), self.core.borrow().now);
        let Some(hosted) = self.get(id) else { return };
        let Life::Naming { params, call, mail } = &mut hosted.life else { return };
        let (kind, call, mail) = (&node.routes.rooms[hosted.kind], *call, std::mem::take(mail));
        let opened = holder.and_then(|holder| match holder == id {
            true => contain(|| (kind.open)(&mut hosted.cx, params))
                .flatten()
                .map(|room| (id, Some(room))),
            false => Ok((holder, None)),
        });
        let (outcome, room) =
            opened.map_or_else(|fault| (Err(fault), None), |(id, room)| (Ok(id), room));
        match room {
            Some(room) => {
                hosted.life = Life::Open(room);
                hosted.next_tick = kind.tick.map_or(Time::NEVER, |period| now + period);
                hosted.grace_ends = now + kind.grace.max(FIRST_GRACE);
                self.call(id, |_, _| Ok(()));
            }
            None => self.remove(id, Departure::Closed),
        }
        self.answer(call, None, outcome);
        read_all(&mail).for_each(|envelope| self.deliver(envelope));
    }

    fn handle(&mut self, id: RoomId, session: SessionId, event: RoomEvent<'_>) {
        let is_member = self.get(id).is_some_and(|hosted| hosted.cx.contains(session));
        match event {
            RoomEvent::Sync => self.post(session.0.target(), Envelope::Synced { session }),
            RoomEvent::Enter { call, .. } if is_member => self.answer(call, Some(session), Ok(id)),
            RoomEvent::Enter { kind, guest, call } => {
                let outcome = self.enter(id, session, kind, guest);
                self.answer(call, Some(session), outcome.map(|()| id));
            }
            _ if !is_member => {}
            RoomEvent::Message { id: message, extras, body } => {
                let node = self.node.clone();
                let Some(Route::Room { handler, .. }) = node.routes.find(message, &mut 0) else {
                    return;
                };
                self.call(id, |room, cx| {
                    cx.cause = Some((session, 0));
                    let result = handler(room, cx, session, Frame { id: message, extras, body });
                    let caused = cx.cause.take().map_or(0, |(_, bytes)| bytes);
                    let post = |envelope| cx.core.borrow_mut().post(session.0.target(), envelope);
                    if let bytes @ 1.. = caused.saturating_sub(MESSAGE_COST + body.len()) {
                        post(Envelope::Charge { session, bytes });
                    }
                    // An error is the sender's, and costs the room nothing.
                    if let Err(fault) = result {
                        post(Envelope::Kick { session, reason: fault.into_reason() });
                    }
                    Ok(())
                });
            }
            RoomEvent::Suspend => {
                self.call(id, |room, cx| room.on(cx, Happening::Suspend(session)))
            }
            RoomEvent::Resume => self.call(id, |room, cx| room.on(cx, Happening::Resume(session))),
            RoomEvent::Leave => self.call(id, |_, cx| {
                cx.note_departure(session);
                Ok(())
            }),
        }
    }

    fn enter(&mut self, id: RoomId, session: SessionId, kind: usize, guest: &[u8]) -> Result {
        if self.get(id).is_none_or(|hosted| hosted.kind != kind) {
            return Err(Fault::Unavailable(format!("there is no open room {id} of that type")));
        }
        // This stands if `on_join` panics. As `Unavailable`, it would send the guest to the next room.
        let mut outcome = Err(Fault::internal("the room failed as the session entered"));
        self.call(id, |room, cx| {
            let post =
                |cx: &RoomCx, envelope| cx.core.borrow_mut().post(session.0.target(), envelope);
            cx.members.insert(session);
            post(cx, Envelope::Seat { session, room: id, kind });
            outcome = room.on(cx, Happening::Join(session, guest));
            if outcome.is_ok() {
                post(cx, Envelope::Seated { session, room: id });
            } else {
                cx.members.remove(session);
                post(cx, Envelope::Unseat { session, room: id, departure: None });
            }
            Ok(())
        });
        outcome
    }

    /// Runs a room's code and whatever that leads to. An error or a panic closes the room.
    fn call(&mut self, id: RoomId, code: impl FnOnce(&mut dyn AnyRoom, &mut RoomCx) -> Result) {
        let Some(hosted) =
            self.rooms.get_mut(id.0.slot as usize).filter(|hosted| hosted.cx.id() == id)
        else {
            return;
        };
        let Hosted { life: Life::Open(room), cx, .. } = hosted else { return };
        self.core.borrow_mut().saw_congestion = false;
        let result = contain(|| {
            code(&mut **room, cx)?;
            while let Some(session) = cx.departed.pop_front() {
                room.on(cx, Happening::Leave(session))?;
            }
            cx.is_closing |= cx.members.is_empty() && self.node.is_draining();
            if cx.is_closing { room.on(cx, Happening::Close) } else { Ok(()) }
        });
        if let Err(fault) = result.flatten() {
            let kind = self.node.routes.rooms[hosted.kind].name;
            tracing::error!(room = %id, kind, %fault, "closed a room");
            return self.remove(id, Departure::Failed);
        } else if cx.is_closing {
            return self.remove(id, Departure::Closed);
        }
        let core = self.core.borrow();
        hosted.saw_congestion |= core.saw_congestion;
        if !cx.members.is_empty() {
            hosted.grace_ends = Time::NEVER;
        } else if hosted.grace_ends == Time::NEVER {
            hosted.grace_ends = core.now + self.node.routes.rooms[hosted.kind].grace;
        }
        let deadline = hosted.next_tick.min(hosted.grace_ends);
        if deadline < hosted.armed {
            hosted.armed = deadline;
            self.deadlines.push(deadline, id);
        }
    }

    fn remove(&mut self, id: RoomId, departure: Departure) {
        let Hosted { cx, name, life, .. } = self.rooms.remove(id.0.slot as usize);
        for session in cx.members() {
            self.post(
                session.0.target(),
                Envelope::Unseat { session, room: id, departure: Some(departure) },
            );
        }
        if let Some(name) = name {
            let node = self.node.clone();
            self.core.borrow_mut().spawn(async move { node.names.release(&name, id.0).await });
        }
        contain(|| drop(life)).unwrap_or_default();
    }

    /// Runs the ticks that are due by `now`. `clock` says how late each one starts.
    pub fn run_due(&mut self, now: Time, clock: &dyn Fn() -> Time) {
        while let Some((at, id)) = self.deadlines.pop(now) {
            let node = self.node.clone();
            let Some(hosted) = self.get(id).filter(|hosted| hosted.armed == at) else { continue };
            hosted.armed = Time::NEVER;
            hosted.cx.is_closing |= hosted.grace_ends <= now;
            let (due, period) =
                (hosted.next_tick, node.routes.rooms[hosted.kind].tick.unwrap_or_default());
            let mut ticks = false;
            if due <= now && !hosted.cx.is_closing {
                hosted.next_tick = next_beat(due, period, now);
                // A room that has filled a mailbox skips ticks until that has been emptied.
                hosted.saw_congestion = hosted.saw_congestion && node.is_congested();
                ticks = !hosted.saw_congestion;
                hosted.cx.lateness = clock() - due;
                hosted.cx.core.borrow_mut().stats.tick_lateness.record(hosted.cx.lateness);
            }
            self.call(id, |room, cx| if ticks { room.on(cx, Happening::Tick) } else { Ok(()) });
        }
    }

    pub fn announce_drain(&mut self) {
        self.ids()
            .into_iter()
            .for_each(|id| self.call(id, |room, cx| room.on(cx, Happening::Drain)));
    }

    /// Closes every room, and refuses those that are being opened.
    pub fn abandon(&mut self) {
        let lost = Fault::node_lost(self.node.id);
        self.ids().into_iter().for_each(|id| self.open(id, Err(lost.clone())));
        self.close_all();
    }

    pub fn close_all(&mut self) {
        self.ids().into_iter().for_each(|id| {
            self.call(id, |_, cx| {
                cx.close();
                Ok(())
            })
        });
    }
}
