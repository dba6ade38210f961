//! A shard's or gateway's queue of mail, and the bell that wakes it.

use super::{lock, write};
use crate::shard::{Connection, Shard};
use framewire_proto::Endpoint;
use framewire_proto::native::Resume;
use std::net::SocketAddr;
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::Waker;
use std::time::Duration;
use tokio::sync::Notify;

/// Past this, producers wait. Well below the default backlog, so one batch cannot fill that.
const HIGH_WATER: usize = 1 << 20;

/// Mail that cannot leave its process.
pub(crate) enum Parcel {
    /// `hops` counts the shards that had no unheard connection to give up for it.
    Accepted {
        connection: Connection,
        peer: SocketAddr,
        hops: usize,
    },
    /// `greeter` is the endpoint that has read the request, and can still refuse it.
    Resume {
        connection: Connection,
        peer: SocketAddr,
        greeter: Box<Endpoint>,
        request: Resume,
    },
    Inspect(Box<dyn FnOnce(&Shard) + Send>),
    Drain(Duration),
    Stop,
}

#[derive(Default)]
pub(crate) struct Mail {
    pub envelopes: Vec<u8>,
    pub parcels: Vec<Parcel>,
}

pub(crate) struct Mailbox {
    /// `None` once the shard has stopped.
    mail: Mutex<Option<Mail>>,
    len: AtomicUsize,
    has_mail: AtomicBool,
    is_awake: AtomicBool,
    bell: Waker,
    emptied: Notify,
}

impl Mailbox {
    pub fn new(bell: Waker) -> Self {
        Self {
            mail: Mutex::new(Some(Mail::default())),
            len: AtomicUsize::new(0),
            has_mail: AtomicBool::new(false),
            is_awake: AtomicBool::new(false),
            bell,
            emptied: Notify::new(),
        }
    }

    pub fn post(&self, item: &impl serde::Serialize) {
        if let Some(mail) = &mut *lock(&self.mail) {
            write(item, &mut mail.envelopes);
            self.len.store(mail.envelopes.len(), SeqCst);
            self.has_mail.store(true, SeqCst);
        }
        self.ring();
    }

    pub fn send(&self, parcel: Parcel) {
        if let Some(mail) = &mut *lock(&self.mail) {
            mail.parcels.push(parcel);
            self.has_mail.store(true, SeqCst);
        }
        self.ring();
    }

    /// Wakes the shard, at the cost of a system call only if it sleeps.
    pub fn ring(&self) {
        if !self.is_awake.swap(true, SeqCst) {
            self.bell.wake_by_ref();
        }
    }

    /// The shard must look for work once more after saying that it sleeps.
    pub fn set_awake(&self, is_awake: bool) {
        self.is_awake.store(is_awake, SeqCst);
    }

    #[inline]
    pub fn has_mail(&self) -> bool {
        self.has_mail.load(SeqCst)
    }

    /// Exchanges the mail for `empty`, whose memory is used again.
    pub fn swap(&self, empty: &mut Mail) {
        if let Some(mail) = &mut *lock(&self.mail) {
            std::mem::swap(mail, empty);
            self.has_mail.store(false, SeqCst);
            if self.len.swap(0, SeqCst) > HIGH_WATER {
                self.emptied.notify_waiters();
            }
        }
    }

    pub fn shrink(&self) {
        lock(&self.mail).iter_mut().for_each(|mail| mail.envelopes.shrink_to_fit());
    }

    pub fn close(&self) {
        let unread = lock(&self.mail).take();
        self.len.store(0, SeqCst);
        self.emptied.notify_waiters();
        drop(unread);
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.len.load(SeqCst) > HIGH_WATER
    }

    pub async fn room(&self) {
        loop {
            let emptied = self.emptied.notified();
            if !self.is_full() {
                return;
            }
            emptied.await;
        }
    }
}
