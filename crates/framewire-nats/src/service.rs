//! A node's life in the cluster: it takes a lease, serves while that lasts, and takes another.

use crate::broker::Broker;
use crate::is_mistake;
use crate::lease::{Lease, News};
use crate::links::Links;
use crate::member::{Member, digest};
use crate::names::SharedNames;
use framewire::cluster::Gateway;
use futures_util::{FutureExt, StreamExt};
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, sleep_until, timeout};

/// New brokers elect a leader among themselves, and then one for each bucket.
const START_PATIENCE: Duration = Duration::from_secs(30);
const REJOIN_PAUSE: Duration = Duration::from_millis(500);
/// How long a node that stops waits for its last mail to be acknowledged, and then for the broker.
const PARTING: Duration = Duration::from_secs(3);
/// Messages taken from the broker before the output has its turn.
const BATCH: usize = 64;

struct Service {
    broker: Broker,
    gateway: Gateway,
    names: Arc<SharedNames>,
    repair_buffer: usize,
    member: Member,
    /// The last lease that was asked for, until it has been given up.
    lease: Option<Lease>,
    /// Why it is out of the cluster, so that each cause is logged once.
    trouble: String,
    /// Waits for the first lease.
    starter: Option<oneshot::Sender<io::Result<()>>>,
}

/// Returns once the node is serving.
pub(crate) async fn start(
    broker: Broker,
    gateway: Gateway,
    names: Arc<SharedNames>,
    repair_buffer: usize,
) -> io::Result<()> {
    let terms = u64::from_be_bytes(digest(&gateway.terms()).as_chunks().0[0]);
    let member = Member { node: gateway.id(), epoch: 0, terms };
    let (starter, started) = oneshot::channel();
    let (starter, trouble) = (Some(starter), String::new());
    tokio::spawn(
        Service { broker, gateway, names, repair_buffer, member, lease: None, trouble, starter }
            .run(),
    );
    started.await.map_err(io::Error::other)?
}

impl Service {
    async fn run(mut self) {
        let start_by = Instant::now() + START_PATIENCE;
        loop {
            self.member.epoch += 1;
            let mut links = Links::new(self.broker.clone(), self.member, self.repair_buffer);
            let outcome = self.serve(&mut links).await;
            let tries_again = outcome.as_ref().is_err_and(|cause| match &self.starter {
                Some(starter) => {
                    !is_mistake(cause) && !starter.is_closed() && Instant::now() < start_by
                }
                None => true,
            });
            if let (Err(cause), true) = (&outcome, tries_again) {
                self.report(cause);
            }
            self.gateway.abandon().await;
            // A lease that cannot be given up expires.
            let part = async { self.give_up_lease().await.and(links.say_farewell().await) };
            let _ = timeout(PARTING, part).await;
            if !tries_again || self.gateway.is_leaving() {
                return drop(self.starter.map(|starter| starter.send(outcome)));
            }
            sleep(REJOIN_PAUSE).await;
        }
    }

    fn report(&mut self, cause: &io::Error) {
        if std::mem::replace(&mut self.trouble, cause.to_string()) == self.trouble {
            return;
        }
        let cause = self.trouble.escape_debug();
        if self.starter.is_some() {
            tracing::warn!(%cause, "cannot join the cluster yet");
        } else {
            tracing::error!(%cause, "out of the cluster, and without sessions until it rejoins");
        }
    }

    async fn give_up_lease(&mut self) -> io::Result<()> {
        if let Some(lease) = &self.lease {
            lease.give_up().await?;
        }
        self.lease = None;
        Ok(())
    }

    /// Lasts for one lease. It ends well only if the server has stopped, or is no longer wanted.
    async fn serve(&mut self, links: &mut Links) -> io::Result<()> {
        let store = self.broker.leases().await?;
        self.give_up_lease().await?;
        let Self { broker, gateway, member, .. } = self;
        let terms = gateway.terms().into();
        let (lease, names) = (Lease { store, member: *member, terms }, broker.names().await?);
        let inbox = broker.client.subscribe(broker.subject(*member)).await;
        let mut inbox = inbox.map_err(io::Error::other)?;

        // Of two nodes that write and then list, at least one sees the other, and waits for it.
        self.lease = Some(lease.clone());
        let taken = lease.write(0).await?;
        let (revision, mut serve_until) =
            taken.ok_or(io::Error::other("the node's id is in use"))?;
        let members = lease.members().await?;
        links.set_members(&members, gateway);
        lease.check_terms(&members).await?;
        let members = watch::Sender::new(members);
        self.names.open(names, lease.clone(), members.subscribe());

        let ((reporter, mut news), hurry) = (mpsc::channel(4), Arc::new(Notify::new()));
        let (mut upkeep, hurried) = (JoinSet::new(), hurry.clone());
        upkeep.spawn(lease.clone().keep_renewing(revision, reporter.clone()));
        upkeep.spawn(async move { lease.keep_calling_roll(&hurried, reporter).await });

        let (mut is_open, mut leave_by) = (false, None);
        let mut alarm = pin!(sleep_until(serve_until.into()));
        loop {
            let now = Instant::now();
            if serve_until <= now || is_open && !gateway.has_lease() {
                return Err(io::Error::other("its lease could not be renewed in time"));
            } else if self.starter.as_ref().is_some_and(oneshot::Sender::is_closed) {
                return Ok(());
            } else if !is_open && gateway.is_greeted() {
                is_open = true;
                self.trouble.clear();
                gateway.open(serve_until);
                tracing::info!(node = %member, "joined the cluster");
                self.starter.take().into_iter().for_each(|starter| drop(starter.send(Ok(()))));
            }
            // Read first, so that the shards' last mail is in what is collected.
            let is_leaving = gateway.is_leaving();
            links.collect(gateway);
            links.publish().await;
            if is_leaving && (links.is_delivered() || *leave_by.get_or_insert(now + PARTING) <= now)
            {
                return Ok(());
            }

            let due = links.deadline().into_iter().chain(leave_by).fold(serve_until, Instant::min);
            if alarm.is_elapsed() || due < alarm.deadline().into_std() {
                alarm.as_mut().reset(due.into());
            }
            tokio::select! {
                () = gateway.changed() => {}
                () = &mut alarm => {}
                Some(first) = async { gateway.room().await; inbox.next().await } => {
                    let more = std::iter::from_fn(|| inbox.next().now_or_never()?);
                    for message in [first].into_iter().chain(more).take(BATCH) {
                        if links.receive(&message.payload, gateway)? {
                            hurry.notify_one();
                        }
                    }
                }
                Some(news) = news.recv() => match news {
                    News::Renewed(until) => {
                        serve_until = until;
                        gateway.renew(until);
                    }
                    News::Members(present) if present.contains(member) => {
                        links.set_members(&present, gateway);
                        members.send_replace(present);
                        links.check_reach(!is_open)?;
                    }
                    News::Members(_) | News::Expired => {
                        return Err(io::Error::other("the broker no longer has its lease"));
                    }
                },
            }
        }
    }
}
