//! What async handlers can do besides.

use crate::mail::{Envelope, Name};
use crate::{Cx, Delivery, Fault, Result, Room, RoomId, SessionId};
use framewire_proto::{CloseKind, Outgoing};
use std::fmt::Display;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

/// A [`Cx`] that can also wait: for an account, a stateful room or the clock.
pub struct AsyncCx(Cx);

impl AsyncCx {
    pub(crate) fn new(cx: Cx) -> Self {
        Self(cx)
    }

    /// Makes this the one session of `account`. An older one is closed as `Replaced`, and this
    /// returns only when its `on_disconnect` has finished, so what that saved can be loaded.
    pub async fn claim(&mut self, account: impl Display) -> Result {
        let (id, account) = (self.id(), account.to_string());
        let (node, timers) = (self.core.borrow().node.clone(), self.core.borrow().timers.clone());
        let name = Name::Account(account.clone());
        loop {
            // Noted first, so that the name is freed even if this future is dropped half-way.
            self.note_account(&account)?;
            let holder = node.names.take(&name, id.0).await?;
            if holder == id.0 {
                let noted = self.note_account(&account);
                if noted.is_err() {
                    node.names.release(&name, id.0).await;
                }
                return noted;
            }
            let reason = CloseKind::Replaced.because("the account has logged in elsewhere");
            self.core
                .borrow_mut()
                .post(holder.target(), Envelope::Kick { session: SessionId(holder), reason });
            timers.inward(node.names.released(&name, holder)).await?;
        }
    }

    fn note_account(&self, account: &str) -> Result {
        let mut core = self.core.borrow_mut();
        let session = core
            .sessions
            .open(self.id())
            .ok_or(Fault::Unavailable("the session has ended".into()))?;
        match session.attach().account.get_or_insert_with(|| account.into()) {
            held if held == account => Ok(()),
            _ => Err(Fault::Internal("a session can claim only one account".into())),
        }
    }

    /// Sends to the session that holds `account`, if there is one.
    pub async fn send_to_account(
        &mut self,
        account: impl Display,
        message: &(impl Outgoing + ?Sized),
    ) -> Result<Delivery> {
        let handle = self.handle();
        let Some(session) = handle.find_account(account).await? else {
            return Ok(Delivery::Offline);
        };
        self.send_to(session, message)?;
        Ok(handle.confirm(session).await)
    }

    /// Enters a stateful room, in place of any other of its type. The room's refusal is the error.
    pub async fn enter<R: Room>(&mut self, room: RoomId, guest: R::Guest) -> Result {
        self.handle().enter::<R>(room, self.id(), guest).await
    }

    /// Enters the stateful room with this name, which is opened with `params` unless it exists.
    pub async fn enter_named<R: Room>(
        &mut self,
        name: &str,
        params: R::Params,
        guest: R::Guest,
    ) -> Result<RoomId> {
        self.handle().enter_named::<R>(name, params, self.id(), guest).await
    }

    /// Waits on the server's clock, which [`testing`](crate::testing) can move.
    pub async fn sleep(&self, span: Duration) {
        let timers = self.core.borrow().timers.clone();
        timers.inward(timers.sleep(span)).await;
    }
}

impl Deref for AsyncCx {
    type Target = Cx;

    fn deref(&self) -> &Cx {
        &self.0
    }
}

impl DerefMut for AsyncCx {
    fn deref_mut(&mut self) -> &mut Cx {
        &mut self.0
    }
}
