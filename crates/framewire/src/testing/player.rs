//! A fake player.

use super::world::FakeClient;
use super::{Break, Simulation};
use crate::client::{Error, Event, Packet, REQUEST_TIMEOUT, Reply};
use framewire_proto::{CloseReason, Direction, Kind, Message, Outgoing, Request, Time, Transform};
use std::task::Poll;

/// A [`Client`](crate::Client) inside a [`Simulation`]. Whatever it awaits runs the simulation.
pub struct Player {
    simulation: Simulation,
    index: usize,
}

/// Playing.
impl Player {
    pub(super) fn new(simulation: Simulation, index: usize) -> Self {
        Self { simulation, index }
    }

    fn with<T>(&self, act: impl FnOnce(&mut FakeClient, Time) -> T) -> T {
        let world = &mut *self.simulation.0.borrow_mut();
        act(&mut world.clients[self.index], world.now)
    }

    /// Queues a message.
    pub fn send(&self, message: &(impl Outgoing + ?Sized)) -> Result<(), Error> {
        self.with(|client, _| client.session.send(Kind::of(message), message))
    }

    /// Queues a request, without running the simulation.
    pub fn ask<R: Request>(&self, request: &R) -> Reply<R::Response> {
        self.with(|client, now| client.session.request(request, now + REQUEST_TIMEOUT))
    }

    /// Sends a request and waits for its answer.
    pub async fn request<R: Request>(&self, request: &R) -> Result<R::Response, Error> {
        self.simulation.until(self.ask(request)).await
    }

    /// Applies `transform` to the messages that are sent and taken from now on.
    pub fn set_transform(&self, transform: impl Transform) -> Result<(), Error> {
        self.with(|client, _| client.session.set_transform(Box::new(transform)))
    }

    /// The next event that has already happened.
    pub fn poll(&self) -> Option<Event> {
        self.with(|client, now| client.session.next_event(|| now))
    }

    /// Waits for the next message.
    pub async fn next_packet(&self) -> Result<Packet, Error> {
        let next = std::future::poll_fn(|_| {
            let packet = std::iter::from_fn(|| self.poll()).find_map(|event| match event {
                Event::Message(packet) => Some(Ok(packet)),
                _ => None,
            });
            let closed = || {
                self.with(|client, _| client.session.closed().cloned().map(Error::Closed).map(Err))
            };
            packet.or_else(closed).map_or(Poll::Pending, Poll::Ready)
        });
        self.simulation.until(next).await
    }

    /// Waits for the next message, which must be an `M`.
    pub async fn recv<M: Message>(&self) -> Result<M, Error> {
        self.next_packet().await?.decode()
    }

    /// Waits for an `M`, skipping other messages.
    pub async fn wait_for<M: Message>(&self) -> Result<M, Error> {
        loop {
            let packet = self.next_packet().await?;
            if packet.id == M::ID {
                return packet.decode();
            }
        }
    }

    /// Waits for the session to end, skipping any messages.
    pub async fn closed(&self) -> CloseReason {
        loop {
            if let Err(Error::Closed(reason)) = self.next_packet().await {
                return reason;
            }
        }
    }

    /// Closes after what is queued. Replies still arrive.
    pub fn finish(&self) {
        self.with(|client, now| client.session.finish(now, false));
    }
}

/// Its network.
impl Player {
    /// Breaks its connection now. On the native wire it then reconnects, unless it is offline.
    pub fn cut(&self, how: Break) {
        self.with(|client, _| client.end.iter().for_each(|end| end.fail_after(0, 0, how)));
    }

    /// Breaks its connection once `bytes` more have arrived in `direction`.
    pub fn cut_after(&self, direction: Direction, bytes: usize, how: Break) {
        self.with(|client, _| {
            client.end.iter().for_each(|end| end.fail_after(direction as usize, bytes, how))
        });
    }

    /// Like [`cut_after`](Self::cut_after), for the first coming connection that has no such fate yet.
    pub fn cut_next_after(&self, direction: Direction, bytes: usize, how: Break) {
        self.with(|client, _| client.fuses.push_back((direction as usize, bytes, how)));
    }

    /// While it is offline it makes no new connection.
    pub fn set_offline(&self, is_offline: bool) {
        self.with(|client, _| client.is_offline = is_offline);
    }

    /// While it is stalled it does not read its socket.
    pub fn set_stalled(&self, is_stalled: bool) {
        self.with(|client, _| client.is_stalled = is_stalled);
    }
}
