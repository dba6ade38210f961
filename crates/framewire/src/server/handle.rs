//! Acting on a server from outside its handlers.

use crate::cluster::{Errand, Recipients};
use crate::mail::{Cargo, Envelope, Mailbox, Name, Node, Parcel, Phase, RoomEvent, Target, lock};
use crate::router::Topic;
use crate::shard::Shard;
use crate::stats::Stats;
use crate::{Audience, Fault, Result, Room, RoomId, SessionId};
use framewire_proto::{CloseKind, Kind, Outgoing, SendError};
use std::any::{TypeId, type_name};
use std::fmt::Display;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::oneshot;

/// A running server, from any thread. What handles send arrives in the order sent.
#[derive(Clone)]
pub struct Handle {
    pub(crate) node: Arc<Node>,
}

/// Why [`Handle::try_send`] or [`Handle::try_broadcast`] sent nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TrySendError {
    /// A shard has more mail than it can take for now.
    #[error("a shard's mailbox is full")]
    Full,
    /// The wire cannot carry the message.
    #[error(transparent)]
    Send(#[from] SendError),
}

/// What became of a message to an account.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Delivery {
    /// It was sent to the account's session.
    Sent,
    /// No session holds the account, or its session is ending.
    Offline,
}

/// One session, as [`Handle::sessions`] found it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionInfo {
    /// Its id.
    pub id: SessionId,
    /// The address of its latest connection.
    pub peer: SocketAddr,
    /// The account that it has claimed.
    pub account: Option<String>,
    /// Whether it is waiting to be resumed.
    pub is_suspended: bool,
    /// Bytes that are unsent or unacknowledged.
    pub backlog: usize,
    /// The latest round-trip time, on the native wire.
    pub rtt: Option<Duration>,
}

/// Messages.
impl Handle {
    pub(crate) fn new(node: Arc<Node>) -> Self {
        Self { node }
    }

    /// Sends to a session, waiting while its shard's mailbox is full.
    pub async fn send(
        &self,
        session: SessionId,
        message: &(impl Outgoing + ?Sized),
    ) -> Result<(), SendError> {
        room_in(self.node.way_to(session.0.target())).await;
        self.post_to(session, message)
    }

    /// Like [`send`](Self::send), without waiting.
    pub fn try_send(
        &self,
        session: SessionId,
        message: &(impl Outgoing + ?Sized),
    ) -> Result<(), TrySendError> {
        if self.node.way_to(session.0.target()).any(Mailbox::is_full) {
            return Err(TrySendError::Full);
        }
        Ok(self.post_to(session, message)?)
    }

    /// Sends to a plain room or to everyone, waiting while any mailbox is full.
    pub async fn broadcast<'a>(
        &self,
        to: impl Into<Audience<'a>>,
        message: &(impl Outgoing + ?Sized),
    ) -> Result<(), SendError> {
        room_in(self.node.all_mailboxes()).await;
        self.post_broadcast(to.into(), message)
    }

    /// Like [`broadcast`](Self::broadcast), without waiting.
    pub fn try_broadcast<'a>(
        &self,
        to: impl Into<Audience<'a>>,
        message: &(impl Outgoing + ?Sized),
    ) -> Result<(), TrySendError> {
        if self.node.is_congested() {
            return Err(TrySendError::Full);
        }
        Ok(self.post_broadcast(to.into(), message)?)
    }

    /// Sends to the session that holds `account`, if there is one.
    pub async fn send_to_account(
        &self,
        account: impl Display,
        message: &(impl Outgoing + ?Sized),
    ) -> Result<Delivery> {
        let Some(session) = self.find_account(account).await? else { return Ok(Delivery::Offline) };
        self.send(session, message).await?;
        Ok(self.confirm(session).await)
    }

    /// An account is held until its save is done, which is after its session has stopped taking messages.
    pub(crate) async fn confirm(&self, session: SessionId) -> Delivery {
        let post = |call| {
            self.node.post(session.0.target(), &Envelope::Confirm { session, call });
        };
        match self.node.calls.ask(self.node.id, [session.0.node; 2], post).await {
            Ok(_) => Delivery::Sent,
            Err(_) => Delivery::Offline,
        }
    }

    fn post_to(
        &self,
        session: SessionId,
        message: &(impl Outgoing + ?Sized),
    ) -> Result<(), SendError> {
        self.ship(message, |cargo| {
            if session.0.node != self.node.id {
                self.node.ask_gateway(|| Errand::Note(Recipients::Session(session)));
            }
            self.node.post(session.0.target(), &Envelope::Send { session, cargo })
        })
    }

    fn post_broadcast(
        &self,
        to: Audience<'_>,
        message: &(impl Outgoing + ?Sized),
    ) -> Result<(), SendError> {
        let (node, topic) = (&self.node, &to.topic());
        self.ship(message, |cargo| {
            let last_join = node.directory.last_join();
            let target = Target { node: node.id, shards: node.directory.shards(topic) };
            let envelope = || Envelope::Broadcast { topic, except: to.except, last_join, cargo };
            node.ask_gateway(|| Errand::Note(Recipients::Topic(topic.to_vec())));
            node.ask_gateway(|| Errand::Publish(envelope()));
            node.post(target, &envelope())
        })
    }

    fn ship(
        &self,
        message: &(impl Outgoing + ?Sized),
        post: impl FnOnce(Cargo<'_>) -> bool,
    ) -> Result<(), SendError> {
        let (codec, frame) = &mut *lock(&self.node.handle_codec);
        frame.clear();
        let id = codec.encode(Kind::of(message), message, frame)?;
        post(Cargo { id, latest_key: message.latest_key(), frame });
        Ok(())
    }

    /// Ends a session, after what has been sent to it.
    pub fn kick(&self, session: SessionId, reason: &str) {
        self.node.post(
            session.0.target(),
            &Envelope::Kick { session, reason: CloseKind::Kicked.because(reason) },
        );
    }
}

/// Stateful rooms and accounts.
impl Handle {
    /// Opens a stateful room. The nodes of a cluster take turns at being its home.
    pub async fn open_room<R: Room>(&self, params: R::Params) -> Result<RoomId> {
        let (kind, params) = (self.node.routes.room_kind::<R>()?, postcard::to_stdvec(&params)?);
        let home = self.node.next_home(false);
        match self.open(home, kind, None, &params).await {
            // That node has died, or has only just begun to drain.
            Err(Fault::Unavailable(_)) if home.node != self.node.id => {
                self.open(self.node.next_home(true), kind, None, &params).await
            }
            outcome => outcome,
        }
    }

    /// The stateful room with this name, which is opened with `params` unless it exists.
    pub async fn named_room<R: Room>(&self, name: &str, params: R::Params) -> Result<RoomId> {
        let (kind, params) = (self.node.routes.room_kind::<R>()?, postcard::to_stdvec(&params)?);
        while let Some(room) = self.find_room(name).await? {
            // In a cluster, a name is freed a while after its room's members have heard of the end.
            if self.node.border.is_none() || self.is_open(room).await {
                return Ok(room);
            }
            self.name_released(name, room).await?;
        }
        self.open(self.node.next_home(true), kind, Some(name), &params).await
    }

    /// A room may close between being found and being entered. Then its successor is entered.
    pub(crate) async fn enter_named<R: Room>(
        &self,
        name: &str,
        params: R::Params,
        session: SessionId,
        guest: R::Guest,
    ) -> Result<RoomId> {
        let kind = self.node.routes.room_kind::<R>()?;
        let (params, guest) = (postcard::to_stdvec(&params)?, postcard::to_stdvec(&guest)?);
        // Bounded, for a type of room that closes as soon as it opens.
        let mut retries = 0..4;
        loop {
            let room = match self.find_room(name).await? {
                Some(room) => room,
                None => self.open(self.node.next_home(true), kind, Some(name), &params).await?,
            };
            match self.seat(room, kind, session, &guest).await {
                Err(Fault::Unavailable(_))
                    if retries.next().is_some() && !self.is_open(room).await => {}
                outcome => return outcome,
            }
            self.name_released(name, room).await?;
        }
    }

    async fn name_released(&self, name: &str, closed: RoomId) -> Result {
        if self.node.calls.is_closed() {
            return Err(Fault::Unavailable("the server is stopping".into()));
        }
        self.node.names.released(&Name::Room(name.into()), closed.0).await
    }

    async fn is_open(&self, room: RoomId) -> bool {
        let post = |call| {
            self.node.post(room.0.target(), &Envelope::Probe { room, call });
        };
        self.node.calls.ask(self.node.id, [room.0.node; 2], post).await.is_ok()
    }

    async fn open(
        &self,
        home: Target,
        kind: usize,
        name: Option<&str>,
        params: &[u8],
    ) -> Result<RoomId> {
        let post = |call| {
            self.node.post(home, &Envelope::Open { kind, name, params, call });
        };
        self.node.calls.ask(self.node.id, [home.node; 2], post).await
    }

    /// The stateful room with this name, if it is open.
    pub async fn find_room(&self, name: &str) -> Result<Option<RoomId>> {
        Ok(self.node.names.find(&Name::Room(name.into())).await?.map(RoomId))
    }

    /// Puts a session into a stateful room, in place of any other of its type.
    /// The room's refusal is the error.
    pub async fn enter<R: Room>(
        &self,
        room: RoomId,
        session: SessionId,
        guest: R::Guest,
    ) -> Result {
        let (kind, guest) = (self.node.routes.room_kind::<R>()?, postcard::to_stdvec(&guest)?);
        self.seat(room, kind, session, &guest).await.map(drop)
    }

    async fn seat(
        &self,
        room: RoomId,
        kind: usize,
        session: SessionId,
        guest: &[u8],
    ) -> Result<RoomId> {
        if self.node.way_to(room.0.target()).next().is_none() {
            return Err(Fault::Unavailable(format!("there is no room {room}")));
        }
        let post = |call| {
            let event = RoomEvent::Enter { kind, guest, call };
            self.node.post(room.0.target(), &Envelope::ToRoom { room, session, event });
        };
        self.node.calls.ask(self.node.id, [room.0.node, session.0.node], post).await
    }

    /// The session that holds `account`.
    pub async fn find_account(&self, account: impl Display) -> Result<Option<SessionId>> {
        let name = Name::Account(account.to_string());
        Ok(self.node.names.find(&name).await?.map(SessionId))
    }
}

/// The server itself.
impl Handle {
    /// What [`App::provide`](crate::App::provide) was given.
    ///
    /// # Panics
    /// If it was given no `T`.
    pub fn get<T: 'static>(&self) -> &T {
        let value = self
            .node
            .routes
            .provided
            .get(&TypeId::of::<T>())
            .and_then(|value| value.downcast_ref());
        value.unwrap_or_else(|| {
            panic!("the app has no {}; add it with `.provide(..)`", type_name::<T>())
        })
    }

    /// This server's sessions.
    pub async fn sessions(&self) -> Vec<SessionInfo> {
        self.inspect(Shard::sessions).await.concat()
    }

    /// This server's members of a plain room.
    pub async fn members(&self, room: impl AsRef<[u8]>) -> Vec<SessionId> {
        let topic = Arc::new(Topic::named(room.as_ref()));
        self.inspect(move |shard| shard.members(&topic)).await.concat()
    }

    /// The names of the plain rooms that have members on this server.
    pub fn rooms(&self) -> Vec<Vec<u8>> {
        self.node
            .directory
            .topics()
            .iter()
            .filter_map(|topic| Topic::name(topic))
            .map(Vec::from)
            .collect()
    }

    /// What this server has counted.
    pub async fn stats(&self) -> Stats {
        let (connections, rooms) = (self.node.census.connections(), self.rooms().len());
        let mut stats = Stats { connections, rooms, ..Stats::default() };
        self.inspect(Shard::stats).await.into_iter().for_each(|shard| stats.add(shard));
        stats
    }

    pub(crate) async fn inspect<T: Send + 'static>(
        &self,
        look: impl Fn(&Shard) -> T + Clone + Send + 'static,
    ) -> Vec<T> {
        let answers = self.node.mailboxes.iter().map(move |mailbox| {
            let ((sender, answer), look) = (oneshot::channel(), look.clone());
            mailbox.send(Parcel::Inspect(Box::new(move |shard| drop(sender.send(look(shard))))));
            answer
        });
        futures_util::future::join_all(answers).await.into_iter().flatten().collect()
    }

    /// Whether a drain has begun.
    pub fn is_draining(&self) -> bool {
        self.node.is_draining()
    }

    /// Stops the server gracefully, starting at this call; await the result to wait for the end.
    ///
    /// New sessions and stateful rooms are refused, while resumes still work. When the stateful
    /// rooms have closed, or after `deadline`, every session is closed as `Restarting`, and every
    /// `on_disconnect` is waited for. Inside a handler, do not await it: it waits for that handler.
    pub fn drain(&self, deadline: Duration) -> impl Future<Output = ()> + use<> {
        self.node.drain(deadline);
        let handle = self.clone();
        async move { handle.stopped().await }
    }

    pub(super) async fn stopped(&self) {
        let _ = self.node.phase.subscribe().wait_for(|phase| *phase == Phase::Stopped).await;
    }
}

async fn room_in(mailboxes: impl Iterator<Item = &Mailbox>) {
    for mailbox in mailboxes {
        mailbox.room().await;
    }
}

impl std::fmt::Debug for Handle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Handle").finish_non_exhaustive()
    }
}
