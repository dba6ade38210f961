//! The links to all other members, between the gateway and the broker.

use crate::broker::Broker;
use crate::lease::LEASE;
use crate::link::{Link, Packet};
use crate::member::Member;
use crate::mistake;
use async_nats::Subject;
use async_nats::connection::State;
use framewire::cluster::Gateway;
use std::collections::{HashMap, HashSet};
use std::io;
use std::time::{Duration, Instant};

/// Larger packets save nothing, and hold up the broker's other work.
const MAX_PACKET: usize = 256 * 1024;
/// The client's queue is full only if the broker has stalled, and then the lease needs watching.
const PUBLISH_TIMEOUT: Duration = Duration::from_millis(100);
/// A node that is merely dead has lost its lease by then.
const NEWCOMERS_PATIENCE: Duration = LEASE.saturating_add(Duration::from_secs(4));
const LOG_INTERVAL: Duration = Duration::from_secs(1);

struct Peer {
    member: Member,
    subject: Subject,
    link: Link,
}

pub(crate) struct Links {
    broker: Broker,
    me: Member,
    repair_buffer: usize,
    peers: HashMap<u32, Peer>,
    /// Members on other terms, which have been logged.
    refused: HashSet<Member>,
    next_log: Instant,
}

impl Links {
    pub fn new(broker: Broker, me: Member, repair_buffer: usize) -> Self {
        let (peers, refused) = Default::default();
        Self { broker, me, repair_buffer, peers, refused, next_log: Instant::now() }
    }

    pub fn set_members(&mut self, members: &HashSet<Member>, gateway: &mut Gateway) {
        for (node, peer) in self.peers.extract_if(|_, peer| !members.contains(&peer.member)) {
            tracing::info!(node = %peer.member, "a node has left the cluster");
            gateway.lose_peer(node);
        }
        self.refused.retain(|member| members.contains(member));
        for &member in members.iter().filter(|member| member.node != self.me.node) {
            if member.terms != self.me.terms {
                if self.refused.insert(member) {
                    let why = "its wire, version or room types differ";
                    tracing::warn!(node = %member, "refused a node: {why}");
                }
                continue;
            }
            self.peers.entry(member.node).or_insert_with(|| {
                tracing::info!(node = %member, "a node is in the cluster");
                gateway.add_peer(member.node);
                let link = Link::new(self.me, self.repair_buffer);
                Peer { member, subject: self.broker.subject(member).into(), link }
            });
        }
    }

    /// Returns whether a roll call is called for. An error means that mail has been lost for good.
    pub fn receive(&mut self, message: &[u8], gateway: &mut Gateway) -> io::Result<bool> {
        let now = Instant::now();
        // An empty message is a node's farewell.
        if message.is_empty() {
            return Ok(true);
        }
        let packet = match Packet::parse(message) {
            Some(packet) if packet.from.terms == self.me.terms => packet,
            refused => {
                if self.next_log <= now {
                    self.next_log = now + LOG_INTERVAL;
                    let why = refused
                        .map_or("it is malformed", |_| "its sender's wire or version differs");
                    tracing::warn!(len = message.len(), "refused an envelope: {why}");
                }
                return Ok(false);
            }
        };
        let from = packet.from;
        let peer = self.peers.get_mut(&from.node).filter(|peer| peer.member == from);
        let Some(peer) = peer else { return Ok(true) };
        let bytes = peer.link.receive(now, &packet).map_err(|_| {
            io::Error::other(format!(
                "this node fell further behind node {from} than its repair buffer holds"
            ))
        })?;
        let refuse = |error| io::Error::other(format!("node {from} sent {error}"));
        gateway.receive(from.node, bytes).map(|()| false).map_err(refuse)
    }

    /// Takes the gateway's output, unless a peer has to catch up first.
    pub fn collect(&mut self, gateway: &mut Gateway) {
        let now = Instant::now();
        if !gateway.is_leaving() && self.peers.values().any(|peer| peer.link.is_congested(now)) {
            return;
        }
        gateway.transmit(|node, bytes| {
            if let Some(peer) = self.peers.get_mut(&node)
                && peer.link.write(now, &bytes)
            {
                tracing::warn!(node = %peer.member, "the repair buffer for a node has overflowed");
            }
        });
    }

    /// Publishes what is due. Whatever this fails to send, the links repair.
    pub async fn publish(&mut self) {
        let (client, now) = (&self.broker.client, Instant::now());
        let max = client.max_payload().min(MAX_PACKET);
        let mut is_up = client.connection_state() == State::Connected;
        for peer in self.peers.values_mut() {
            while let Some(packet) = peer.link.transmit(now, max) {
                if is_up {
                    let publish = client.publish(peer.subject.clone(), packet);
                    is_up =
                        matches!(tokio::time::timeout(PUBLISH_TIMEOUT, publish).await, Ok(Ok(())));
                }
            }
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.peers.values().filter_map(|peer| peer.link.deadline()).min()
    }

    pub fn is_delivered(&self) -> bool {
        let now = Instant::now();
        self.peers.values().all(|peer| peer.link.wait(now).is_none())
    }

    /// A node with a lease and no mail would hold up everyone's joins for good, so it must go.
    /// That is a newcomer that anyone ignores, or else a node that most others do.
    pub fn check_reach(&self, is_newcomer: bool) -> io::Result<()> {
        let (patience, tolerated) = match is_newcomer {
            true => (NEWCOMERS_PATIENCE, 0),
            false => (NEWCOMERS_PATIENCE * 2, self.peers.len() / 2),
        };
        let now = Instant::now();
        let mut silent = self.peers.values().filter(|peer| peer.link.wait(now) > Some(patience));
        silent.nth(tolerated).map_or(Ok(()), |Peer { member, subject, .. }| {
            Err(mistake(format!(
                "node {member} has a lease and has not answered for {patience:?}; \
                 does the broker let nodes publish and subscribe to subjects like {subject}?"
            )))
        })
    }

    /// Spares the others the wait for their next roll call.
    pub async fn say_farewell(&self) -> io::Result<()> {
        let client = &self.broker.client;
        for peer in self.peers.values() {
            client
                .publish(peer.subject.clone(), bytes::Bytes::new())
                .await
                .map_err(io::Error::other)?;
        }
        client.flush().await.map_err(io::Error::other)
    }
}
