//! Nodes and brokers that die or freeze, on the real clock and the real lease.

use crate::player::{Player, node_of};
use crate::processes::{Broker, node};
use framewire::{CloseKind, Frame};
use std::time::{Duration, Instant};
use tokio::join;
use tokio::time::sleep;

#[tokio::test]
async fn a_killed_nodes_rooms_end_and_its_names_are_free_within_15_seconds() {
    let broker = Broker::start().await;
    let [doomed, b, c] = broker.nodes().await;
    let victim = Player::after(&doomed, "enter|far").await;
    victim.ask("claim|ada").await;
    let (guest, host) =
        (Player::after(&b, "enter|far").await, Player::after(&c, "enter|near").await);
    let _visitor = Player::after(&doomed, "enter|near").await;
    let (speaker, listener) = (Player::on(&b).await, Player::after(&c, "join|hall").await);
    let _deaf = Player::after(&doomed, "join|hall").await;
    let (heir, joiner) = (Player::on(&c).await, Player::on(&c).await);

    let story = async {
        sleep(Duration::from_millis(300)).await;
        doomed.signal("KILL");
        let killed = Instant::now();
        // The guest's next message waits for its room, and the join for the dead node.
        guest.play("anyone there?");
        guest.send("who");
        joiner.send("join|yard");
        assert_eq!(heir.ask("claim|ada").await, "claimed");
        guest.hears("NodeLost").await;
        host.hears("someone left").await;
        joiner.hears("joined").await;
        let id = guest.next().await.unwrap();
        assert_eq!(node_of(&guest.ask("enter|far").await), node_of(&id));
        println!("free after {:?}", killed.elapsed());
        assert!(killed.elapsed() < Duration::from_secs(15));
    };
    let (.., heard) = join!(story, speaker.count("hall", 0..2000), listener.follow(0..2000));
    assert_eq!(heard, Ok(()));
}

#[tokio::test]
async fn a_node_frozen_past_its_lease_handles_nothing_more_and_rejoins() {
    let broker = Broker::start().await;
    let [frozen, b, c] = broker.nodes().await;
    let holder = Player::after(&frozen, "claim|ada").await;
    let (speaker, heir) = (Player::on(&b).await, Player::on(&b).await);
    let (lost, kept) =
        (Player::after(&frozen, "join|hall").await, Player::after(&c, "join|hall").await);
    holder.send("spend");
    frozen.line("spent at").await;

    let story = async {
        sleep(Duration::from_millis(300)).await;
        frozen.signal("STOP");
        sleep(Duration::from_millis(100)).await;
        (0..100).for_each(|_| holder.send("spend"));
        assert_eq!(heir.ask("claim|ada").await, "claimed");
        frozen.signal("CONT");
    };
    let (.., lost, kept) =
        join!(story, speaker.count("hall", 0..2000), lost.follow(0..2000), kept.follow(0..2000));
    assert_eq!((lost, kept), (Err(CloseKind::ClusterFailed), Ok(())));
    assert_eq!(holder.next().await, Err(CloseKind::ClusterFailed));

    frozen.nth_line(1, "joined the cluster").await;
    assert_eq!(frozen.times("spent").len(), 1);
    assert_eq!(Player::on(&frozen).await.ask("find|ada").await, "Sent");
    heir.hears("found").await;
}

#[tokio::test]
async fn a_short_freeze_or_a_restart_of_the_broker_loses_nothing() {
    let mut broker = Broker::start().await;
    let [a, b, c] = broker.nodes().await;
    let (speaker, holder) = (Player::on(&a).await, Player::after(&b, "claim|ada").await);
    let listeners = [Player::after(&b, "join|hall").await, Player::after(&c, "join|hall").await];
    let heir = Player::on(&c).await;

    let story = async {
        for _ in 0..2 {
            sleep(Duration::from_secs(1)).await;
            broker.kill().await;
            sleep(Duration::from_secs(1)).await;
            broker.revive().await;
            assert_eq!(heir.ask("find|ada").await, "Sent");
            holder.hears("found").await;
        }
        c.signal("STOP");
        sleep(Duration::from_secs(1)).await;
        c.signal("CONT");
        assert_eq!(heir.ask("claim|ada").await, "claimed");
        assert_eq!(holder.next().await, Err(CloseKind::Replaced));
    };
    let [first, second] = listeners.each_ref().map(|listener| listener.follow(0..2000));
    let (.., first, second) = join!(story, speaker.count("hall", 0..2000), first, second);
    assert_eq!((first, second), (Ok(()), Ok(())));
}

#[tokio::test]
async fn without_a_broker_sessions_are_saved_within_the_lease_and_nodes_rejoin_later() {
    let mut broker = Broker::start().await;
    let [a, b] = broker.nodes().await;
    let (speaker, listener) =
        (Player::after(&a, "claim|ada").await, Player::after(&b, "join|hall").await);
    let story = async {
        sleep(Duration::from_millis(300)).await;
        broker.kill().await;
        let killed = Instant::now();
        a.line("saved at").await;
        assert!(killed.elapsed() < Duration::from_secs(11));
    };
    let (.., heard) = join!(story, speaker.count("hall", 0..4000), listener.follow(0..4000));
    assert_eq!(heard, Err(CloseKind::ClusterFailed));
    let refusal = framewire::Client::builder().connect(a.line("listening on ").await).await;
    assert_eq!(refusal.err().map(|reason| reason.kind), Some(CloseKind::ClusterFailed));

    broker.revive().await;
    join!(a.nth_line(1, "joined the cluster"), b.nth_line(1, "joined the cluster"));
    let heir = Player::after(&b, "claim|ada").await;
    assert_eq!(Player::on(&a).await.ask("find|ada").await, "Sent");
    heir.hears("found").await;
}

#[tokio::test]
async fn nodes_go_on_with_two_brokers_of_three() {
    let mut brokers = Broker::three().await;
    let urls = brokers.each_ref().map(Broker::url).join(",");
    let [a, b] = [(); 2].map(|()| node(&["--nats", &urls, "--nats-replicas", "3"]));
    let (speaker, listener) =
        (Player::after(&a, "claim|ada").await, Player::after(&b, "join|hall").await);
    let story = async {
        sleep(Duration::from_millis(300)).await;
        brokers[0].kill().await;
    };
    // An election can outlast a lease, and then either player is closed.
    let outcome = async {
        tokio::select! {
            heard = listener.follow(0..2500) => heard,
            closed = speaker.next() => Err(closed.unwrap_err()),
        }
    };
    let (.., outcome) = join!(story, speaker.count("hall", 0..2500), outcome);
    assert!(matches!(outcome, Ok(()) | Err(CloseKind::ClusterFailed)), "{outcome:?}");

    let newcomer = node(&["--nats", &urls]);
    assert_eq!(Player::on(&newcomer).await.ask("claim|ada").await, "claimed");
    assert!(matches!(speaker.next().await, Err(CloseKind::Replaced | CloseKind::ClusterFailed)));
}

#[tokio::test]
async fn a_broker_that_has_lost_its_store_ends_every_lease() {
    let mut broker = Broker::start().await;
    let [a, b] = broker.nodes().await;
    let holder = Player::after(&a, "claim|ada").await;
    broker.kill().await;
    broker.wipe();
    broker.revive().await;
    assert_eq!(holder.next().await, Err(CloseKind::ClusterFailed));
    join!(a.nth_line(1, "joined the cluster"), b.nth_line(1, "joined the cluster"));
    assert_eq!(Player::on(&b).await.ask("claim|ada").await, "claimed");
}

#[tokio::test]
async fn a_gap_past_the_repair_buffer_closes_the_sessions_that_it_affects() {
    let broker = Broker::start().await;
    let (a, [b]) = (node(&["--forgetful", &broker.url()]), broker.nodes().await);
    let (speaker, listener) = (Player::on(&a).await, Player::after(&b, "join|hall").await);
    b.signal("STOP");
    for number in 0..3000 {
        speaker.0.ready().await;
        speaker.0.send(&Frame::new(1, &format!("say|hall|{number:<900}"))).unwrap();
    }
    a.line("has overflowed").await;
    b.signal("CONT");
    assert_eq!(listener.follow(0..3000).await, Err(CloseKind::ClusterFailed));

    b.nth_line(1, "joined the cluster").await;
    let listener = Player::after(&b, "join|yard").await;
    speaker.send("say|yard|again");
    listener.hears("again").await;
}
