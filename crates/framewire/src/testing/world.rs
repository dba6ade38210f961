//! Runs real shards and real client sessions against each other, on one thread and a virtual clock.

use super::pipe::{Break, PipeEnd};
use crate::client::Session;
use crate::mail::{Node, lock};
use crate::shard::{Medium, Shard, hand_over};
use crate::transport::{Scheme, Transport};
use framewire_proto::{Link, Time};
use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};

/// Passes on the wake-ups of handlers that wait for something real, such as a database.
#[derive(Default)]
pub(super) struct Bell(pub Mutex<Option<Waker>>);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        lock(&self.0).take().into_iter().for_each(Waker::wake);
    }
}

pub(super) struct FakeClient {
    pub session: Session,
    pub end: Option<PipeEnd>,
    /// How the coming connections will fail: the lane, after how many bytes, and how.
    pub fuses: VecDeque<(usize, usize, Break)>,
    pub is_offline: bool,
    pub is_stalled: bool,
    next_attempt: Time,
    is_first: bool,
}

pub(super) struct World {
    pub node: Arc<Node>,
    pub now: Time,
    pub clients: Vec<FakeClient>,
    pub bell: Arc<Bell>,
    shards: Vec<Shard>,
    next_shard: usize,
    activity: Arc<AtomicU64>,
    buffer: Vec<u8>,
}

impl FakeClient {
    pub fn new(session: Session) -> Self {
        let (end, fuses, is_offline, is_stalled) = Default::default();
        Self {
            session,
            end,
            fuses,
            is_offline,
            is_stalled,
            next_attempt: Time::ZERO,
            is_first: true,
        }
    }

    fn deadline(&self) -> Time {
        let may_connect =
            self.end.is_none() && !self.is_offline && self.session.endpoint().link() != Link::Gone;
        self.session.deadline().min(if may_connect { self.next_attempt } else { Time::NEVER })
    }

    fn exchange(&mut self, now: Time, buffer: &mut [u8]) {
        let session = &mut self.session;
        while let Some(end) =
            self.end.as_mut().filter(|_| session.wants_input() && !self.is_stalled)
        {
            match end.read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                read => session.receive(now, read.map(|len| &buffer[..len])),
            }
        }
        if session.deadline() <= now {
            session.handle_timeout(now);
        }
        let Some(end) = &mut self.end else { return };
        while session.wants_transmit(now)
            && session.transmit(now, |slices| end.write_vectored(slices)).is_ok()
        {}
        if session.is_done_sending() {
            end.half_close();
            if session.endpoint().saw_eof() {
                session.hang_up();
            }
        }
        if session.endpoint().link() != Link::Attached {
            (self.end, self.next_attempt) = (None, now + session.next_attempt().0);
        }
    }
}

impl World {
    pub fn new(node: Arc<Node>, bell: Arc<Bell>) -> Self {
        let shards =
            (0..node.mailboxes.len()).map(|index| Shard::new(node.clone(), index, None)).collect();
        let (now, clients, next_shard, activity) = Default::default();
        Self { node, now, clients, bell, shards, next_shard, activity, buffer: vec![0; 16 * 1024] }
    }

    pub fn waits_for_reality(&self) -> bool {
        self.shards.iter().any(Shard::waits_for_reality)
    }

    pub fn deadline(&self) -> Time {
        let shards = self.shards.iter().map(Shard::deadline);
        shards.chain(self.clients.iter().map(FakeClient::deadline)).min().unwrap_or(Time::NEVER)
    }

    fn connect(&mut self, index: usize) {
        let client = &mut self.clients[index];
        let is_wanted = client.session.endpoint().link() == Link::Detached || client.is_first;
        if client.end.is_some() || client.is_offline || !is_wanted || self.now < client.next_attempt
        {
            return;
        }
        let [near, far] = PipeEnd::pair(&self.activity);
        client
            .fuses
            .pop_front()
            .into_iter()
            .for_each(|(lane, bytes, how)| near.fail_after(lane, bytes, how));
        (client.end, client.is_first) = (Some(near), false);
        client.session.attach(self.now);
        let peer = SocketAddr::from((Ipv4Addr::LOCALHOST, (index as u16).wrapping_add(1)));
        hand_over(
            &self.node,
            &mut self.next_shard,
            Medium::Memory(far),
            Transport::default(),
            Scheme::Tcp,
            peer,
        );
    }

    /// Does all that can be done without the clock moving.
    pub fn settle(&mut self) {
        let now = self.now;
        loop {
            let before = self.activity.load(Relaxed);
            for index in 0..self.clients.len() {
                self.connect(index);
                self.clients[index].exchange(now, &mut self.buffer);
            }
            for shard in &mut self.shards {
                shard.notify_all();
                shard.mailbox().set_awake(false);
                shard.turn(&|| now);
            }
            while let Some(shard) = self.shards.iter_mut().find(|shard| shard.deadline() <= now) {
                shard.turn(&|| now);
            }
            for _stopped in self.shards.extract_if(.., |shard| shard.has_stopped()) {
                self.node.part_has_stopped();
            }
            self.shards.iter().for_each(|shard| shard.mailbox().set_awake(false));
            if self.activity.load(Relaxed) == before && self.deadline() > now {
                return;
            }
        }
    }

    pub fn advance_to(&mut self, end: Time) {
        self.settle();
        while self.now < end {
            self.now = self.deadline().min(end);
            self.settle();
        }
    }
}
