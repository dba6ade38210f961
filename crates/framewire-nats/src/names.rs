//! Accounts and named rooms, in a bucket. An entry counts only while its writer's lease lasts.

use crate::broker::{RETRY, keys, read};
use crate::lease::Lease;
use crate::member::{Member, digest};
use async_nats::jetstream::kv::{Store, UpdateErrorKind};
use bytes::Bytes;
use framewire::cluster::{Name, Names, Place};
use framewire::{Fault, Result};
use futures_util::future::{BoxFuture, FutureExt};
use std::collections::HashSet;
use std::io;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

/// Longer than any outage of the broker that the lease survives.
const PATIENCE: Duration = Duration::from_secs(10);
/// How soon a name that is held is looked at again. The pause doubles, up to `RETRY`.
const FIRST_PAUSE: Duration = Duration::from_millis(2);
/// A name is freed by an empty entry, since a broker that crashes may forget a recent deletion.
/// That entry goes once the broker has had time to store it, or unique names would pile up.
const MARKER_LIFE: Duration = Duration::from_secs(5);

/// The names as one lease sees them, or nothing between leases.
#[derive(Default)]
pub(crate) struct SharedNames(watch::Sender<Option<Arc<Registry>>>);

struct Registry {
    store: Store,
    lease: Lease,
    /// As of the last roll call. Its sender is dropped when the lease ends.
    members: watch::Receiver<HashSet<Member>>,
}

impl SharedNames {
    pub fn open(&self, store: Store, lease: Lease, members: watch::Receiver<HashSet<Member>>) {
        let registry = Arc::new(Registry { store, lease, members });
        tokio::spawn(registry.clone().sweep());
        self.0.send_replace(Some(registry));
    }

    fn registry(&self) -> Result<Arc<Registry>> {
        self.0.borrow().clone().ok_or_else(no_lease)
    }
}

fn no_lease() -> Fault {
    Fault::Unavailable("this node has lost touch with its cluster".into())
}

fn key(name: &Name) -> String {
    match name {
        Name::Account(account) => format!("account.{}", hex::encode(digest(account))),
        Name::Room(room) => format!("room.{}", hex::encode(digest(room))),
    }
}

impl Registry {
    fn entry(&self, holder: Place) -> Vec<u8> {
        [self.lease.member.to_bytes(), holder.to_bytes()].concat()
    }

    /// The key's revision, and its holder if that still counts.
    async fn look_up(&self, key: &str) -> io::Result<(u64, Option<Place>)> {
        let (revision, value) = read(&self.store, key).await?;
        let (&[writer, holder], []) = value.as_chunks() else { return Ok((revision, None)) };
        let writer = Member::from_bytes(writer);
        let was_present = self.members.borrow().contains(&writer);
        let is_alive = was_present || !read(&self.lease.store, &writer.key()).await?.1.is_empty();
        Ok((revision, is_alive.then(|| Place::from_bytes(holder))))
    }

    async fn take(&self, key: &str, taker: Place) -> io::Result<Place> {
        loop {
            let revision = match self.look_up(key).await? {
                (_, Some(holder)) => return Ok(holder),
                (revision, None) => revision,
            };
            match self.store.update(key, self.entry(taker).into(), revision).await {
                Ok(_) => return Ok(taker),
                Err(error) if error.kind() == UpdateErrorKind::WrongLastRevision => {}
                Err(error) => return Err(io::Error::other(error)),
            }
        }
    }

    async fn release(self: &Arc<Self>, key: &str, holder: Place) -> io::Result<()> {
        let (revision, value) = read(&self.store, key).await?;
        if value != self.entry(holder) {
            return Ok(());
        }
        let marker =
            self.store.update(key, Bytes::new(), revision).await.map_err(io::Error::other)?;
        tokio::spawn(self.clone().forget(vec![(key.into(), marker)]));
        Ok(())
    }

    /// Removes the entries that are free and still at these revisions.
    async fn forget(self: Arc<Self>, entries: Vec<(String, u64)>) {
        sleep(MARKER_LIFE).await;
        for (key, revision) in entries {
            match self.insist(|| self.look_up(&key)).await {
                // If this fails, the name has been taken meanwhile, or the next sweep finds it.
                Ok((found, None)) if found == revision => {
                    let _ = self.store.stream.delete_message(revision).await;
                }
                Ok(_) => {}
                Err(_lease_is_over) => return,
            }
        }
    }

    /// Forgets what nodes have left behind as they stopped or died.
    async fn sweep(self: Arc<Self>) -> Result {
        let mut free = Vec::new();
        for key in self.insist(|| keys(&self.store)).await? {
            if let (revision @ 1.., None) = self.insist(|| self.look_up(&key)).await? {
                free.push((key, revision));
            }
        }
        self.forget(free).await;
        Ok(())
    }

    /// Tries until the broker answers, or the lease ends.
    async fn insist<T, F: Future<Output = io::Result<T>>>(&self, ask: impl Fn() -> F) -> Result<T> {
        let mut members = self.members.clone();
        let attempts = async {
            loop {
                match ask().await {
                    Ok(answer) => return answer,
                    Err(error) => tracing::debug!(%error, "cannot reach the names"),
                }
                sleep(RETRY).await;
            }
        };
        tokio::select! {
            biased;
            _ = members.wait_for(|_| false) => Err(no_lease()),
            answer = attempts => Ok(answer),
        }
    }

    async fn ask<T, F: Future<Output = io::Result<T>>>(&self, ask: impl Fn() -> F) -> Result<T> {
        let late = |_| Fault::Unavailable(format!("the broker gave no answer for {PATIENCE:?}"));
        timeout(PATIENCE, self.insist(ask)).await.map_err(late)?
    }
}

impl Names for SharedNames {
    fn take<'a>(&'a self, name: &'a Name, taker: Place) -> BoxFuture<'a, Result<Place>> {
        async move {
            let (registry, key) = (self.registry()?, key(name));
            registry.ask(|| registry.take(&key, taker)).await
        }
        .boxed()
    }

    fn release<'a>(&'a self, name: &'a Name, holder: Place) -> BoxFuture<'a, ()> {
        async move {
            let (Ok(registry), key) = (self.registry(), key(name)) else { return };
            // The attempts outlast the wait, or the name would stay taken for as long as the lease.
            let attempts = async move { registry.insist(|| registry.release(&key, holder)).await };
            let _ = timeout(PATIENCE, tokio::spawn(attempts)).await;
        }
        .boxed()
    }

    fn find<'a>(&'a self, name: &'a Name) -> BoxFuture<'a, Result<Option<Place>>> {
        async move {
            let (registry, key) = (self.registry()?, key(name));
            Ok(registry.ask(|| registry.look_up(&key)).await?.1)
        }
        .boxed()
    }

    fn released<'a>(&'a self, name: &'a Name, holder: Place) -> BoxFuture<'a, Result> {
        async move {
            let mut pause = FIRST_PAUSE;
            while self.find(name).await? == Some(holder) {
                sleep(pause).await;
                pause = RETRY.min(pause * 2);
            }
            Ok(())
        }
        .boxed()
    }
}
