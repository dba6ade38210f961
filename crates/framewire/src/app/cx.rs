//! What a session's handlers can do.

use super::routes::typed;
use crate::core::{Chore, SharedCore, contain_async, lifecycle, next_beat, seating};
use crate::mail::Envelope;
use crate::router::Topic;
use crate::{AsyncCx, Audience, Fault, Handle, Result, Room, RoomId, SessionId};
use framewire_proto::body::Packing;
use framewire_proto::{CloseKind, Extras, Kind, Outgoing, Transform, WithExtras};
use futures_util::future::{AbortHandle, Abortable};
use std::cell::RefCell;
use std::net::{Ipv4Addr, SocketAddr};
use std::rc::Rc;
use std::time::Duration;

/// A handler's view of its session and of the server.
///
/// Sending never waits, and fails only if the wire cannot carry the message. Whatever one session's
/// handlers send to another arrives in the order sent, be it direct or broadcast.
pub struct Cx {
    pub(crate) core: SharedCore,
    id: SessionId,
    pub(crate) packing: Packing,
    /// The native request that has yet to be answered.
    pub(crate) request: Option<u64>,
    pub(crate) extras: Extras,
    /// The address and account, for code that may outlive the session.
    remembered: Option<Box<(SocketAddr, Option<String>)>>,
}

/// Messages.
impl Cx {
    #[inline]
    pub(crate) fn new(core: SharedCore, id: SessionId, packing: Packing) -> Self {
        Self { core, id, packing, request: None, extras: Extras::default(), remembered: None }
    }

    pub(crate) fn remembering(self, peer: SocketAddr, account: Option<String>) -> Self {
        Self { remembered: Some(Box::new((peer, account))), ..self }
    }

    /// Sends to this session.
    #[inline]
    pub fn send(&mut self, message: &(impl Outgoing + ?Sized)) -> Result {
        let mut core = self.core.borrow_mut();
        match message.latest_key() {
            // That way the server counts the slot's memory.
            Some(_) => Ok(core.send_to(self.id, message).map(drop)?),
            None => Ok(core.send(self.id, Kind::Message, message)?),
        }
    }

    /// Answers the message being handled: as the response if that is a native request, and with
    /// its extra fields on a layout that has some.
    #[inline(always)]
    pub fn reply(&mut self, message: &(impl Outgoing + ?Sized)) -> Result {
        if self.request.is_none() && self.extras.iter().fold(0, |any, extra| any | extra) == 0 {
            return Ok(self.core.borrow_mut().send(self.id, Kind::Message, message)?);
        }
        let kind = self.request.map_or(Kind::Message, Kind::Response);
        self.core.borrow_mut().send(self.id, kind, &WithExtras(self.extras, message))?;
        self.request = None;
        Ok(())
    }

    /// Sends to any session. It counts against this one's broadcast budget.
    pub fn send_to(&mut self, session: SessionId, message: &(impl Outgoing + ?Sized)) -> Result {
        let mut core = self.core.borrow_mut();
        let len = core.send_to(session, message)?;
        core.charge(self.id, len);
        Ok(())
    }

    /// Sends to a room or to everyone. The message is encoded once. Past its broadcast budget,
    /// this session's next message waits.
    #[inline]
    pub fn broadcast<'a>(
        &mut self,
        to: impl Into<Audience<'a>>,
        message: &(impl Outgoing + ?Sized),
    ) -> Result {
        let (mut core, to) = (self.core.borrow_mut(), to.into());
        let len =
            core.ship(message, |core, cargo| core.broadcast(&to.topic(), to.except, cargo))?;
        core.charge(self.id, len);
        Ok(())
    }

    /// Joins a plain room, which exists for as long as it has members. The session gets every
    /// later broadcast, and none from before. It fails only past `max_rooms_per_session`.
    pub fn join(&mut self, room: impl AsRef<[u8]>) -> Result {
        let (core, topic) = (&mut *self.core.borrow_mut(), Topic::named(room.as_ref()));
        let max = core.node.limits.max_rooms_per_session;
        if core
            .sessions
            .open(self.id)
            .is_some_and(|session| !core.router.may_join(session, &topic, max))
        {
            return Err(Fault::Unavailable(format!(
                "the session has reached max_rooms_per_session ({max})"
            )));
        }
        core.join(self.id, &topic);
        Ok(())
    }

    /// Leaves a plain room. A session that ends leaves all its rooms by itself.
    pub fn leave(&mut self, room: impl AsRef<[u8]>) {
        self.core.borrow_mut().leave(self.id, &Topic::named(room.as_ref()));
    }

    /// The extra fields of the message being handled, in the order of the layout's names for them.
    pub fn extras(&self) -> Extras {
        self.extras
    }

    /// Applies `transform` to what this session is sent, and to its messages, from now on.
    pub fn set_transform(&mut self, transform: impl Transform) -> Result {
        let core = &mut *self.core.borrow_mut();
        let Some(session) = core.sessions.open(self.id) else { return Ok(()) };
        core.router.settle(session, &mut core.codec);
        match session.endpoint.set_transform(&mut core.codec, Box::new(transform)) {
            true => Ok(()),
            false => Err(Fault::internal(r#"a transform needs a layout with { kind = "custom" }"#)),
        }
    }
}

/// The session.
impl Cx {
    /// This session.
    #[inline]
    pub fn id(&self) -> SessionId {
        self.id
    }

    /// The address of its latest connection.
    pub fn peer(&self) -> SocketAddr {
        let live = self.core.borrow_mut().sessions.get(self.id).map(|session| session.peer());
        live.or(self.remembered.as_ref().map(|known| known.0))
            .unwrap_or((Ipv4Addr::UNSPECIFIED, 0).into())
    }

    /// The latest round-trip time, on the native wire.
    pub fn rtt(&self) -> Option<Duration> {
        self.core.borrow_mut().sessions.open(self.id)?.endpoint.rtt()
    }

    /// The account that it has [claimed](AsyncCx::claim).
    pub fn account(&self) -> Option<String> {
        let live = self
            .core
            .borrow_mut()
            .sessions
            .get(self.id)
            .and_then(|s| s.account().map(String::from));
        live.or_else(|| self.remembered.as_ref()?.1.clone())
    }

    /// Lets it through the application's [gate](crate::App::gate).
    pub fn admit(&mut self) {
        lifecycle::admit(&mut self.core.borrow_mut(), self.id);
    }

    /// Ends a session, this one or another, after what has been sent to it.
    pub fn kick(&mut self, session: SessionId, reason: &str) {
        let reason = CloseKind::Kicked.because(reason);
        self.core.borrow_mut().post(session.0.target(), Envelope::Kick { session, reason });
    }

    /// The stateful room of type `R` that it is in.
    pub fn room<R: Room>(&self) -> Option<RoomId> {
        let core = &mut self.core.borrow_mut();
        let kind = core.node.routes.room_kind::<R>().ok()?;
        seating::room_of(core, self.id, kind)
    }

    /// Leaves the stateful room of type `R`, if it is in one.
    pub fn leave_room<R: Room>(&mut self) {
        if let Some(room) = self.room::<R>() {
            seating::leave(&mut self.core.borrow_mut(), self.id, room);
        }
    }

    /// The server.
    pub fn handle(&self) -> Handle {
        Handle::new(self.core.borrow().node.clone())
    }
}

/// Work for later.
impl Cx {
    /// Runs async code that does not hold up this session's messages, and may outlive it.
    /// An error or a panic closes the session. To get at the state, use [`after`](Self::after).
    pub fn spawn(&mut self, work: impl AsyncFnOnce(&mut AsyncCx) -> Result + 'static) {
        let cx = Self::new(self.core.clone(), self.id, self.packing);
        let mut cx = AsyncCx::new(cx.remembering(self.peer(), self.account()));
        self.core.borrow_mut().spawn(async move {
            let result = contain_async(async { work(&mut cx).await }).await;
            crate::core::conclude(&mut cx, result);
        });
    }

    /// Runs `callback` once, between messages, unless the session has ended by then.
    /// `S` must be the application's state.
    pub fn after<S: 'static>(
        &mut self,
        delay: Duration,
        callback: impl FnOnce(&mut Cx, &mut S) -> Result + 'static,
    ) -> Timer {
        let mut callback = Some(callback);
        self.repeat(delay, false, move |cx, state| {
            callback.take().map_or(Ok(()), |callback| callback(cx, state))
        })
    }

    /// Like [`after`](Self::after), again and again. Runs that come too late are skipped.
    pub fn every<S: 'static>(
        &mut self,
        period: Duration,
        callback: impl FnMut(&mut Cx, &mut S) -> Result + 'static,
    ) -> Timer {
        self.repeat(period, true, callback)
    }

    fn repeat<S: 'static>(
        &mut self,
        period: Duration,
        repeats: bool,
        callback: impl FnMut(&mut Cx, &mut S) -> Result + 'static,
    ) -> Timer {
        let (timer, registration) = AbortHandle::new_pair();
        let mut core = self.core.borrow_mut();
        let Some(session) = core.sessions.open(self.id) else { return Timer(timer) };
        let timers = &mut session.attach().timers;
        if timers.len() == timers.capacity() {
            timers.retain(|timer| !timer.is_aborted());
        }
        timers.push(timer.clone());

        let (shared, slot, clock, own) =
            (self.core.clone(), self.id.0.slot, core.timers.clone(), timer.clone());
        let (callback, mut due) = (Rc::new(RefCell::new(callback)), core.now + period);
        let beats = async move {
            loop {
                clock.inward(clock.sleep_until(due)).await;
                // A second reference is a run that is still waiting for the session.
                if Rc::strong_count(&callback) == 1 {
                    let (callback, own) = (callback.clone(), own.clone());
                    let run = move |cx: &mut Cx,
                                    state: &mut dyn std::any::Any|
                          -> Result<(), Fault> {
                        let is_cancelled = own.is_aborted();
                        if !repeats {
                            own.abort();
                        }
                        if is_cancelled { Ok(()) } else { callback.borrow_mut()(cx, typed(state)?) }
                    };
                    shared.borrow_mut().sessions.add_chore(slot, Chore::Call(Box::new(run)));
                }
                if !repeats {
                    return;
                }
                due = next_beat(due, period, clock.now());
            }
        };
        core.spawn(async { Abortable::new(beats, registration).await.unwrap_or_default() });
        Timer(timer)
    }
}

/// A timer from [`Cx::after`] or [`Cx::every`]. Dropping this does not cancel it.
#[derive(Clone, Debug)]
pub struct Timer(AbortHandle);

impl Timer {
    /// Makes sure that the callback does not run again.
    pub fn cancel(&self) {
        self.0.abort();
    }
}
