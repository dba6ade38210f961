//! A cluster in good health.

use crate::player::{Player, node_of};
use crate::processes::{Broker, in_time, node};
use framewire::CloseKind;
use framewire::client::Event;
use futures_util::future::join_all;
use futures_util::{FutureExt, StreamExt};
use tokio::net::{TcpListener, TcpStream};

#[tokio::test]
async fn one_senders_messages_keep_their_order_by_every_way() {
    let broker = Broker::start().await;
    let nodes = broker.nodes::<3>().await;
    let listener = Player::after(&nodes[0], "claim|ada").await;
    listener.ask("join|red").await;
    listener.ask("join|blue").await;
    let senders = [Player::on(&nodes[1]).await, Player::on(&nodes[2]).await];
    for number in 0..1000 {
        let way = ["say|red", "tell|ada", "say|blue", "shout", "say|red"][number % 5];
        senders.iter().enumerate().for_each(|(who, s)| s.send(&format!("{way}|{who} {number}")));
    }
    let mut expected = [0, 0];
    while expected != [1000, 1000] {
        let line = listener.next().await.unwrap();
        let who = usize::from(line.starts_with('1'));
        assert_eq!(line, format!("{who} {}", expected[who]));
        expected[who] += 1;
    }
}

#[tokio::test]
async fn a_join_divides_earlier_broadcasts_from_later_ones_whatever_the_room_is_called() {
    let broker = Broker::start().await;
    let [a, b] = broker.nodes().await;
    let (speaker, joiner) = (Player::on(&a).await, Player::on(&b).await);
    let odd = ["a.b", "a.*", ">", "a b\r\nPUB x 0", "", &"é".repeat(5000)].map(String::from);
    for room in odd.into_iter().chain((0..100).map(|number| number.to_string())) {
        speaker.send(&format!("say|{room}|before"));
        speaker.ask("who").await;
        assert_eq!(joiner.ask(&format!("join|{room}")).await, "joined");
        speaker.send(&format!("say|{room}|after"));
        joiner.hears("after").await;
        let table = speaker.ask(&format!("enter|{room}")).await;
        assert_eq!(joiner.ask(&format!("enter|{room}")).await, table);
        joiner.ask("enter|elsewhere").await;
        speaker.hears("someone left").await;
    }
}

#[tokio::test]
async fn a_stateful_room_has_one_home_and_one_order() {
    let broker = Broker::start().await;
    let nodes = broker.nodes::<3>().await;
    let players = join_all(nodes.iter().map(Player::on)).await;
    let rooms = join_all(players.iter().map(|player| player.ask("enter|final"))).await;
    assert!(rooms.iter().all(|room| *room == rooms[0]), "{rooms:?}");
    for number in 0..200 {
        players.iter().enumerate().for_each(|(who, p)| p.play(&format!("{who} {number}")));
    }
    for _ in 0..600 {
        let lines = join_all(players.iter().map(Player::next)).await;
        assert!(lines.iter().all(|line| line.is_ok() && *line == lines[0]), "{lines:?}");
    }
}

#[tokio::test]
async fn a_name_leads_to_a_new_room_as_soon_as_the_old_one_has_closed() {
    let broker = Broker::start().await;
    let [a, b] = broker.nodes().await;
    let _host = Player::after(&a, "enter|final").await;
    let player = Player::after(&b, "enter|final").await;
    for _ in 0..50 {
        player.play("game over");
        player.send("enter|final");
        player.hears("game over").await;
        player.hears("Closed").await;
        assert!(player.next().await.unwrap().starts_with('r'));
    }
}

#[tokio::test]
async fn racing_claims_take_turns_and_wait_for_each_save() {
    let broker = Broker::start().await;
    let nodes = broker.nodes::<3>().await;
    let players = join_all(nodes.iter().cycle().take(12).map(Player::on)).await;
    players.iter().for_each(|player| player.send("claim|a.* >"));
    for player in &players {
        assert!(matches!(player.next().await.as_deref(), Ok("claimed") | Err(CloseKind::Replaced)));
    }
    let last = Player::after(&nodes[0], "claim|a.* >").await;
    assert_eq!(Player::on(&nodes[1]).await.ask("find|a.* >").await, "Sent");
    last.hears("found").await;
    assert_eq!(Player::on(&nodes[2]).await.ask("find|a.b >").await, "Offline");

    let mut events = Vec::new();
    for node in &nodes {
        node.nth_line(3, "saved at").await;
        events.extend(node.times("claimed").into_iter().map(|time| (time, true)));
        events.extend(node.times("saved").into_iter().map(|time| (time, false)));
    }
    events.sort();
    assert!(events.windows(2).all(|pair| !(pair[0].1 && pair[1].1)), "live twice: {events:?}");
}

#[tokio::test]
async fn a_message_is_split_to_fit_and_crosses_once_to_each_node_with_members() {
    let broker = Broker::with_config("jetstream {}\nmax_payload: 4096").await;
    let [a, b, _idle] = broker.nodes().await;
    let members = join_all((0..10).map(|_| Player::after(&b, "join|hall"))).await;
    let speaker = Player::on(&a).await;
    let observer = async_nats::connect(broker.url()).await.unwrap();
    let mut traffic = observer.subscribe("framewire.mail.>").await.unwrap();
    observer.request("$JS.API.INFO", "".into()).await.unwrap();

    let mut random = fastrand::Rng::with_seed(1);
    let long: String = (0..900_000).map(|_| random.alphanumeric()).collect();
    for text in ["a needle", &long] {
        speaker.send(&format!("say|hall|{text}"));
        join_all(members.iter().map(|member| member.hears(text))).await;
    }
    observer.request("$JS.API.INFO", "".into()).await.unwrap();
    let packets = tokio::task::unconstrained(async {
        std::iter::from_fn(|| traffic.next().now_or_never()?).collect::<Vec<_>>()
    });
    let has_needle =
        |packet: &&async_nats::Message| packet.payload.windows(8).any(|w| w == b"a needle");
    assert_eq!(packets.await.iter().filter(has_needle).count(), 1);
}

#[tokio::test]
async fn a_drain_lets_matches_finish_and_opens_new_ones_elsewhere() {
    let broker = Broker::start().await;
    let [mut leaving, staying] = broker.nodes().await;
    let host = Player::after(&leaving, "enter|old").await;
    let (guest, late) = (Player::after(&staying, "enter|old").await, Player::on(&leaving).await);
    late.ask("claim|ada").await;
    leaving.signal("TERM");
    leaving.line("draining").await;
    host.ask("who").await;

    assert_eq!(node_of(&late.ask("enter|new").await), node_of(&guest.ask("who").await));
    for (speaker, listener) in [(&late, &late), (&host, &guest)] {
        speaker.play("game over");
        listener.hears("game over").await;
        listener.hears("Closed").await;
    }
    assert_eq!(late.next().await, Err(CloseKind::Restarting));
    assert!(leaving.succeeds().await);
    assert_eq!(guest.ask("find|ada").await, "Offline");
    assert_eq!(guest.ask("join|hall").await, "joined");
}

#[tokio::test]
async fn a_session_resumes_on_its_own_node_behind_a_balancer() {
    let broker = Broker::start().await;
    for advertise in [&["--advertise", "tcp://127.0.0.1:0"][..], &[]] {
        let url = broker.url();
        let nodes = [(); 2].map(|()| node(&[&["--nats", &url], advertise].concat()));
        let backends = join_all(nodes.iter().map(|node| node.line("listening on tcp://"))).await;
        let balancer = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = format!("tcp://{}", balancer.local_addr().unwrap());
        let (links, mut opened) = tokio::sync::mpsc::unbounded_channel();
        // A node that advertises needs no second chance from the balancer.
        let turns = if advertise.is_empty() { &[0, 1, 1, 0][..] } else { &[0] };
        tokio::spawn(async move {
            for &turn in turns {
                let (mut near, _) = balancer.accept().await.unwrap();
                let mut far = TcpStream::connect(&backends[turn]).await.unwrap();
                let link = async move { tokio::io::copy_bidirectional(&mut near, &mut far).await };
                links.send(tokio::spawn(link)).unwrap();
            }
        });
        let player = Player::at(&address).await;
        let id = player.ask("who").await;
        opened.recv().await.unwrap().abort();
        assert!(matches!(in_time(player.0.next_event()).await, Event::Reconnecting(_)));
        assert_eq!(player.ask("who").await, id);
        for mut node in nodes {
            node.signal("TERM");
            assert!(node.succeeds().await);
        }
    }
}

#[tokio::test]
async fn another_node_redirects_a_resume_to_the_advertised_address() {
    let broker = Broker::start().await;
    let [door, balancer] =
        [TcpListener::bind("127.0.0.1:0").await, TcpListener::bind("127.0.0.1:0").await]
            .map(Result::unwrap);
    let advertised = format!("tcp://{}", door.local_addr().unwrap());
    let home = node(&["--nats", &broker.url(), "--advertise", &advertised]);
    let [other] = broker.nodes().await;
    let [home_at, other_at] =
        [home.line("listening on tcp://").await, other.line("listening on tcp://").await];
    let forward = async |listener: &TcpListener, to: &str| {
        let (mut near, _) = in_time(listener.accept()).await.unwrap();
        let mut far = TcpStream::connect(to).await.unwrap();
        let link = async move { tokio::io::copy_bidirectional(&mut near, &mut far).await };
        tokio::spawn(link).abort_handle()
    };
    let address = format!("tcp://{}", balancer.local_addr().unwrap());
    let (player, link) = tokio::join!(Player::at(&address), forward(&balancer, &home_at));
    let id = player.ask("who").await;
    link.abort();

    // The first attempt lands on the wrong node, whose answer is read here on its way.
    let (mut near, _) = in_time(door.accept()).await.unwrap();
    let (mut from_far, mut to_far) = TcpStream::connect(other_at).await.unwrap().into_split();
    let (mut from_near, mut to_near) = near.split();
    let mut answer = Vec::new();
    tokio::select! {
        _ = tokio::io::copy(&mut from_near, &mut to_far) => panic!("the client gave up"),
        read = in_time(tokio::io::copy(&mut from_far, &mut answer)) => read.unwrap(),
    };
    assert!(answer.ends_with(advertised.as_bytes()), "{answer:?}");
    tokio::io::copy(&mut &answer[..], &mut to_near).await.unwrap();
    drop((near, balancer));
    forward(&door, &home_at).await;
    assert_eq!(player.ask("who").await, id);
}

#[tokio::test]
async fn freed_names_leave_nothing_in_the_broker_and_held_ones_stay() {
    let broker = Broker::start().await;
    let [a, b] = broker.nodes().await;
    let first = Player::after(&a, "claim|ada").await;
    let second = Player::after(&b, "claim|ada").await;
    assert_eq!(first.next().await, Err(CloseKind::Replaced));
    for room in 0..20 {
        second.ask(&format!("enter|{room}")).await;
        second.play("game over");
        second.hears("game over").await;
        second.hears("Closed").await;
    }
    until_names(&broker, 1).await;
    assert_eq!(Player::on(&a).await.ask("find|ada").await, "Sent");
    second.hears("found").await;
    assert!(second.ask("enter|0").await.starts_with('r'));
}

#[tokio::test]
async fn a_node_that_joins_removes_the_names_that_others_left_behind() {
    let broker = Broker::start().await;
    let [stays, mut stops, dies] = broker.nodes().await;
    let held = Player::after(&stays, "claim|ada").await;
    let _others =
        (Player::after(&stops, "claim|kit").await, Player::after(&dies, "claim|lee").await);
    stops.signal("TERM");
    assert!(stops.succeeds().await);
    dies.signal("KILL");
    // A join waits for every node, so after it the dead one's lease has ended.
    held.ask("join|hall").await;
    let [newcomer] = broker.nodes().await;
    until_names(&broker, 1).await;
    assert_eq!(Player::on(&newcomer).await.ask("find|ada").await, "Sent");
}

async fn until_names(broker: &Broker, count: u64) {
    let observer = async_nats::jetstream::new(async_nats::connect(broker.url()).await.unwrap());
    let mut names = observer.get_stream("KV_framewire-names").await.unwrap();
    let mut beat = tokio::time::interval(std::time::Duration::from_millis(200));
    in_time(async {
        while names.info().await.unwrap().state.messages != count {
            beat.tick().await;
        }
    })
    .await;
}
