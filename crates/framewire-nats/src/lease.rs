//! A node is a member while its key is in the bucket of leases, which the broker expires.

use crate::broker::{RETRY, keys, read};
use crate::member::Member;
use crate::mistake;
use async_nats::jetstream::kv::{Store, UpdateErrorKind};
use bytes::Bytes;
use std::collections::HashSet;
use std::io;
use std::time::{Duration, Instant};
use tokio::sync::{Notify, mpsc};
use tokio::time::{sleep, timeout};

/// With one roll call on top, a dead node's names are free within 15 s.
pub(crate) const LEASE: Duration = Duration::from_secs(12);
/// How long a node serves on one renewal. The rest of the lease is for saving its sessions.
const SERVICE: Duration = Duration::from_secs(8);
const RENEWAL: Duration = Duration::from_secs(1);
const ROLL_CALL: Duration = Duration::from_secs(1);
/// However many strangers write, roll calls are this far apart.
const ROLL_CALL_GAP: Duration = Duration::from_millis(20);
/// How much of another node's terms an error quotes.
const QUOTED: usize = 300;

pub(crate) enum News {
    /// The node may serve until then.
    Renewed(Instant),
    Expired,
    Members(HashSet<Member>),
}

#[derive(Clone)]
pub(crate) struct Lease {
    pub store: Store,
    pub member: Member,
    pub terms: Bytes,
}

impl Lease {
    /// Writes the lease over `revision`. Returns the new one, and until when the node may serve.
    pub async fn write(&self, revision: u64) -> io::Result<Option<(u64, Instant)>> {
        // The broker's count starts later than this, however long its answer takes.
        let asked = Instant::now();
        match self.store.update(self.member.key(), self.terms.clone(), revision).await {
            Ok(revision) => Ok(Some((revision, asked + SERVICE))),
            Err(error) if error.kind() == UpdateErrorKind::WrongLastRevision => Ok(None),
            Err(error) => Err(io::Error::other(format!("cannot write the lease: {error}"))),
        }
    }

    pub async fn keep_renewing(self, mut revision: u64, news: mpsc::Sender<News>) {
        let mut pause = RENEWAL;
        loop {
            sleep(std::mem::replace(&mut pause, RETRY)).await;
            match self.write(revision).await {
                Ok(Some((written, until))) => {
                    (revision, pause) = (written, RENEWAL);
                    let _ = news.send(News::Renewed(until)).await;
                }
                // The key has expired, or a renewal was made whose answer never came.
                Ok(None) => match read(&self.store, &self.member.key()).await {
                    Ok((_, value)) if value.is_empty() => break,
                    Ok((found, _)) => revision = found,
                    Err(error) => tracing::debug!(%error, "cannot read the lease"),
                },
                Err(error) => tracing::debug!(%error, "cannot renew the lease"),
            }
        }
        let _ = news.send(News::Expired).await;
    }

    /// Frees all the node's names at once, and tells the others that it has gone.
    pub async fn give_up(&self) -> io::Result<()> {
        let subject = format!("{}{}", self.store.prefix, self.member.key());
        self.store.stream.purge().filter(subject).await.map(drop).map_err(io::Error::other)
    }

    pub async fn members(&self) -> io::Result<HashSet<Member>> {
        Ok(keys(&self.store).await?.iter().filter_map(|key| Member::from_key(key)).collect())
    }

    /// Lists the members now and then, and soon after `hurry` is notified.
    pub async fn keep_calling_roll(self, hurry: &Notify, news: mpsc::Sender<News>) {
        loop {
            let _ = timeout(ROLL_CALL, hurry.notified()).await;
            match self.members().await {
                Ok(members) => drop(news.send(News::Members(members)).await),
                Err(error) => tracing::debug!(%error, "cannot list the leases"),
            }
            sleep(ROLL_CALL_GAP).await;
        }
    }

    /// Fails, saying what differs, if any of `members` runs on other terms.
    pub async fn check_terms(&self, members: &HashSet<Member>) -> io::Result<()> {
        for other in members.iter().filter(|other| other.terms != self.member.terms) {
            let (_, theirs) = read(&self.store, &other.key()).await?;
            let (ours, theirs) =
                (String::from_utf8_lossy(&self.terms), String::from_utf8_lossy(&theirs));
            if let Some((ours, theirs)) = ours.lines().zip(theirs.lines()).find(|(a, b)| a != b) {
                let quote = |line: &str| line.chars().take(QUOTED).collect::<String>();
                return Err(mistake(format!(
                    "cannot join the cluster: its node {other} has {:?}, and this one has {:?}; \
                     make them agree, or give this cluster another name",
                    quote(theirs),
                    quote(ours),
                )));
            }
        }
        Ok(())
    }
}
