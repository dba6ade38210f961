//! What an application is made of: handlers, hooks and stateful rooms.

mod async_cx;
mod audience;
mod cx;
mod fault;
mod room;
mod room_cx;
mod routes;

pub use async_cx::AsyncCx;
pub use audience::Audience;
pub use cx::{Cx, Timer};
pub use fault::{Fault, Result};
pub use room::{Departure, Room, RoomRoutes};
pub use room_cx::RoomCx;

pub(crate) use room::{AnyRoom, Happening};
pub(crate) use routes::{Callback, Hook, Job, Route, Routes};

use crate::RoomId;
use crate::core::lifecycle;
use framewire_proto::native::Hello;
use framewire_proto::{CloseReason, Frame, Id, Message, Request};
use routes::{Authenticator, DepartureHook, DisconnectHook, Handler, WindowRule, decode, typed};
use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

/// What middleware decides about a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// It goes on to the next middleware, and then to its handler.
    Continue,
    /// It goes no further.
    Skip,
}

/// Handlers and hooks, for sessions whose state is an `S`.
///
/// A session's handlers run one at a time, on its shard's thread, so they must not block. Wiring
/// mistakes, such as two handlers for one id, are reported when the server starts.
pub struct App<S = ()> {
    pub(crate) routes: Routes,
    state: PhantomData<fn() -> S>,
}

impl<S: Default + 'static> Default for App<S> {
    fn default() -> Self {
        Self::new()
    }
}

impl<S: Default + 'static> App<S> {
    /// An application whose sessions start with the default state.
    pub fn new() -> Self {
        Self::with_state(S::default)
    }
}

/// Messages.
impl<S: 'static> App<S> {
    /// An application whose sessions start with what `new` returns.
    pub fn with_state(new: impl Fn() -> S + Send + Sync + 'static) -> Self {
        Self { routes: Routes::new(Box::new(move || Box::new(new()))), state: PhantomData }
    }

    /// Handles the frames with this id.
    pub fn on_raw(
        mut self,
        id: impl Into<Id>,
        handler: impl Fn(&mut Cx, &mut S, Frame<'_>) -> Result + Send + Sync + 'static,
    ) -> Self {
        self.routes.add(id.into(), "raw frames", Route::Plain(erase(handler)));
        self
    }

    /// Handles an `M`. A body that does not decode closes the session.
    pub fn on<M: Message>(
        mut self,
        handler: impl Fn(&mut Cx, &mut S, M) -> Result + Send + Sync + 'static,
    ) -> Self {
        let handler = erase(move |cx, state, frame| {
            decode(frame, cx.packing, |message| handler(cx, state, message))
        });
        self.routes.add(M::ID, M::NAME, Route::Plain(handler));
        self
    }

    /// Answers an `R`.
    pub fn on_request<R: Request>(
        self,
        handler: impl Fn(&mut Cx, &mut S, R) -> Result<R::Response> + Send + Sync + 'static,
    ) -> Self {
        self.on(move |cx, state, request| {
            let response = handler(cx, state, request)?;
            cx.reply(&response)
        })
    }

    /// Handles an `M` with code that can await. It holds back this session's later messages, and no other's.
    pub fn on_async<M: Message + 'static>(
        mut self,
        handler: impl AsyncFn(&mut AsyncCx, &mut S, M) -> Result + Send + Sync + 'static,
    ) -> Self {
        let handler = Arc::new(handler);
        let start = move |cx: &Cx, frame: Frame<'_>| {
            decode(frame, cx.packing, |message| Ok(job(handler.clone(), message)))
        };
        self.routes.add(M::ID, M::NAME, Route::Async(Box::new(start)));
        self
    }

    /// Answers an `R` with code that can await.
    pub fn on_request_async<R: Request + 'static>(
        self,
        handler: impl AsyncFn(&mut AsyncCx, &mut S, R) -> Result<R::Response> + Send + Sync + 'static,
    ) -> Self {
        self.on_async(async move |cx, state, request| {
            let response = handler(cx, state, request).await?;
            cx.reply(&response)
        })
    }

    /// Handles the frames that have no handler. Without this, they are logged and skipped.
    pub fn fallback(
        self,
        handler: impl Fn(&mut Cx, &mut S, Frame<'_>) -> Result + Send + Sync + 'static,
    ) -> Self {
        self.set("fallback", |routes| &mut routes.fallback, erase(handler))
    }

    /// Sees every message before its handler, those for stateful rooms included, in the order added.
    pub fn middleware(
        mut self,
        check: impl Fn(&mut Cx, &mut S, Frame<'_>) -> Result<Flow> + Send + Sync + 'static,
    ) -> Self {
        self.routes
            .middleware
            .push(Box::new(move |cx, state, frame| check(cx, typed(state)?, frame)));
        self
    }

    /// Lets rooms of type `R` be opened, and routes their messages to them.
    pub fn room<R: Room>(mut self) -> Self {
        room::register::<R>(&mut self.routes);
        self
    }

    /// Makes a value, such as a database pool, available through [`Handle::get`](crate::Handle::get).
    pub fn provide<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.routes.provided.insert(TypeId::of::<T>(), Box::new(value));
        self
    }

    /// Sets, from its name, how long a busy plain room gathers broadcasts to share one send.
    /// The default is 1 ms; 10 ms saves much CPU where latency matters less.
    pub fn broadcast_window(
        self,
        window: impl Fn(&[u8]) -> Duration + Send + Sync + 'static,
    ) -> Self {
        self.set::<WindowRule>("broadcast_window", |routes| &mut routes.window, Box::new(window))
    }

    fn set<T>(mut self, name: &str, slot: fn(&mut Routes) -> &mut Option<T>, value: T) -> Self {
        if slot(&mut self.routes).replace(value).is_some() {
            self.routes
                .mistake
                .get_or_insert(format!("`{name}` is set twice; join the two into one"));
        }
        self
    }
}

/// A session's life.
impl<S: 'static> App<S> {
    /// Decides on a native hello. An error refuses it, and then no other hook hears of the session.
    pub fn authenticate(
        self,
        check: impl AsyncFn(&mut AsyncCx, &mut S, Hello) -> Result + Send + Sync + 'static,
    ) -> Self {
        let check = Arc::new(async move |cx: &mut AsyncCx, state: &mut S, hello| {
            check(cx, state, hello).await?;
            lifecycle::accept(&mut cx.core.borrow_mut(), cx.id());
            Ok(())
        });
        self.set::<Authenticator>(
            "authenticate",
            |routes| &mut routes.authenticate,
            Box::new(move |hello| job(check.clone(), hello)),
        )
    }

    /// Allows only these ids until a handler calls [`Cx::admit`], which must happen within the
    /// `login_timeout`. Until then the session is not part of [`Audience::EVERYONE`].
    pub fn gate(self, open: impl IntoIterator<Item = impl Into<Id>>) -> Self {
        self.set("gate", |routes| &mut routes.gate, open.into_iter().map(Into::into).collect())
    }

    /// Runs when a session begins, before its first message.
    pub fn on_connect(
        self,
        hook: impl Fn(&mut Cx, &mut S) -> Result + Send + Sync + 'static,
    ) -> Self {
        self.set("on_connect", |routes| &mut routes.on_connect, erase_hook(hook))
    }

    /// Runs when a native session loses its connection. What is sent to it meanwhile is kept.
    pub fn on_suspend(
        self,
        hook: impl Fn(&mut Cx, &mut S) -> Result + Send + Sync + 'static,
    ) -> Self {
        self.set("on_suspend", |routes| &mut routes.on_suspend, erase_hook(hook))
    }

    /// Runs when a suspended session has a connection again.
    pub fn on_resume(
        self,
        hook: impl Fn(&mut Cx, &mut S) -> Result + Send + Sync + 'static,
    ) -> Self {
        self.set("on_resume", |routes| &mut routes.on_resume, erase_hook(hook))
    }

    /// Runs when a stateful room has put the session out, or has closed.
    pub fn on_departure(
        self,
        hook: impl Fn(&mut Cx, &mut S, RoomId, Departure) -> Result + Send + Sync + 'static,
    ) -> Self {
        self.set::<DepartureHook>(
            "on_departure",
            |routes| &mut routes.on_departure,
            Box::new(move |cx, state, room, why| hook(cx, typed(state)?, room, why)),
        )
    }

    /// Runs exactly once for each session that has begun, after any handler in flight, even one that
    /// panicked. The next claim of its account waits for it, and so does a shutdown.
    pub fn on_disconnect(
        self,
        hook: impl AsyncFn(&mut AsyncCx, S, CloseReason) -> Result + Send + Sync + 'static,
    ) -> Self {
        let hook = Arc::new(hook);
        self.set::<DisconnectHook>(
            "on_disconnect",
            |routes| &mut routes.on_disconnect,
            Box::new(move |cx, state, reason| {
                let (hook, state) =
                    (hook.clone(), state.downcast().expect("the app made this state"));
                Box::pin(async move { hook(cx, *state, reason).await })
            }),
        )
    }
}

/// The loop is in here so that the handler is compiled into it.
fn erase<S: 'static>(
    handler: impl Fn(&mut Cx, &mut S, Frame<'_>) -> Result + Send + Sync + 'static,
) -> Handler {
    Box::new(move |cx, state, first, batch| {
        let (state, mut body) = (typed(state)?, Some(first.body));
        while let Some(next) = body {
            handler(cx, state, Frame { body: next, ..*first })?;
            body = batch.next_body(cx);
        }
        Ok(())
    })
}

fn erase_hook<S: 'static>(
    hook: impl Fn(&mut Cx, &mut S) -> Result + Send + Sync + 'static,
) -> Hook {
    Box::new(move |cx, state| hook(cx, typed(state)?))
}

fn job<S: 'static, T: 'static>(
    handler: Arc<impl AsyncFn(&mut AsyncCx, &mut S, T) -> Result + 'static>,
    input: T,
) -> Job {
    Box::new(move |cx, state| Box::pin(async move { handler(cx, typed(state)?, input).await }))
}
