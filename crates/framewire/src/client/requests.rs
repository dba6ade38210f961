//! Requests that await their answers.

use super::{Error, Packet};
use framewire_proto::{CloseKind, CloseReason, Id, Message, Time};
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};
use tokio::sync::oneshot::{self, error::TryRecvError};

type Answer = Result<Packet, Error>;

/// The answer to a request that has been queued. Await it, or ask from a game loop.
#[derive(Debug)]
#[must_use = "the request is sent either way, but its answer is lost"]
pub struct Reply<M> {
    answer: oneshot::Receiver<Answer>,
    message: PhantomData<fn() -> M>,
}

impl<M: Message> Reply<M> {
    pub(super) fn failed(error: Error) -> Self {
        let (sender, answer) = oneshot::channel();
        let _ = sender.send(Err(error));
        Self { answer, message: PhantomData }
    }

    /// The answer if it has come, without waiting. It is given only once.
    pub fn try_take(&mut self) -> Option<Result<M, Error>> {
        if self.answer.is_terminated() {
            return None;
        }
        // Not by polling, which inside a tokio task says "pending" once that has had its share.
        match self.answer.try_recv() {
            Err(TryRecvError::Empty) => None,
            answer => Some(Self::decode(answer.ok())),
        }
    }

    fn decode(answer: Option<Answer>) -> Result<M, Error> {
        let dropped = || Error::OutcomeUnknown(CloseKind::Closed.because("the client was dropped"));
        answer.ok_or_else(dropped)??.decode()
    }
}

impl<M: Message> Future for Reply<M> {
    type Output = Result<M, Error>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.answer).poll(cx).map(|answer| Self::decode(answer.ok()))
    }
}

#[derive(Default)]
pub(super) struct Requests {
    next_number: u64,
    pending: HashMap<u64, (oneshot::Sender<Answer>, Time)>,
    deadlines: BTreeSet<(Time, u64)>,
    /// On a layout, answers come in order. A request that timed out keeps its turn,
    /// or its late answer would be taken for the next one's.
    turns: HashMap<Id, VecDeque<u64>>,
}

impl Requests {
    pub fn next_number(&self) -> u64 {
        self.next_number
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    pub fn add<M: Message>(&mut self, deadline: Time, by_order: bool) -> Reply<M> {
        let (sender, answer) = oneshot::channel();
        self.pending.insert(self.next_number, (sender, deadline));
        self.deadlines.insert((deadline, self.next_number));
        if by_order {
            self.turns.entry(M::ID).or_default().push_back(self.next_number);
        }
        // Small numbers keep the header short. Two million requests are never in flight at once.
        self.next_number = (self.next_number + 1) % (1 << 21);
        Reply { answer, message: PhantomData }
    }

    /// The request that a layout's message with this id answers.
    pub fn next_answered_by(&mut self, id: Id) -> Option<u64> {
        self.turns.get_mut(&id)?.pop_front()
    }

    pub fn answer(&mut self, number: u64, answer: Answer) {
        if let Some((sender, deadline)) = self.pending.remove(&number) {
            self.deadlines.remove(&(deadline, number));
            let _ = sender.send(answer);
        }
    }

    pub fn deadline(&self) -> Time {
        self.deadlines.first().map_or(Time::NEVER, |(deadline, _)| *deadline)
    }

    pub fn expire(&mut self, now: Time) {
        while let Some(&(_, number)) =
            self.deadlines.first().filter(|(deadline, _)| *deadline <= now)
        {
            self.answer(number, Err(Error::TimedOut));
        }
    }

    pub fn abandon(&mut self, reason: &CloseReason) {
        for (sender, _) in std::mem::take(self).pending.into_values() {
            let _ = sender.send(Err(Error::OutcomeUnknown(reason.clone())));
        }
    }
}
