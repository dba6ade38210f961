//! Gateways joined in memory, so that a test decides what is on its way between nodes.

use framewire::client::Event;
use framewire::cluster::Gateway;
use framewire::testing::{Player, Simulation};
use framewire::{App, Audience, CloseKind, Fault, Frame, Result, Room, RoomCx, RoomId};
use framewire::{Server, SessionId};
use futures_util::FutureExt;
use futures_util::future::try_join_all;
use std::collections::BTreeMap;
use std::pin::pin;
use std::time::{Duration, Instant};

const JOIN: i32 = 1;
const SAY: i32 = 2;
const ECHO: i32 = 3;

struct Table;

impl Room for Table {
    type Params = ();
    type Guest = ();

    fn open(_: &mut RoomCx, (): ()) -> Result<Self> {
        Ok(Self)
    }

    fn on_join(&mut self, cx: &mut RoomCx, _: SessionId, (): ()) -> Result {
        cx.broadcast(&Frame::new(0, "seated"))
    }
}

fn server() -> Server {
    let app = App::<()>::new()
        .on_raw(JOIN, |cx, _, frame| cx.join("hall").and_then(|()| cx.reply(&frame)))
        .on_raw(SAY, |cx, _, frame| cx.broadcast(Audience::room("hall").except(cx.id()), &frame))
        .on_raw(ECHO, |cx, _, frame| cx.reply(&frame))
        .room::<Table>();
    Server::new(app).threads(2)
}

fn lease() -> Instant {
    Instant::now() + Duration::from_secs(3600)
}

struct Nodes {
    all: Vec<(Simulation, Gateway)>,
    /// The bytes on their way, by sender and receiver.
    in_flight: BTreeMap<[usize; 2], Vec<u8>>,
}

impl Nodes {
    fn start(count: usize) -> Self {
        let all = Simulation::nodes((0..count).map(|_| server())).unwrap();
        let mut nodes = Self { all, in_flight: BTreeMap::new() };
        (0..count).for_each(|index| nodes.introduce(index));
        nodes.settle();
        nodes.all.iter_mut().for_each(|(_, gateway)| gateway.open(lease()));
        nodes.settle();
        nodes
    }

    fn introduce(&mut self, index: usize) {
        for other in 0..self.all.len() {
            let [id, other_id] = [index, other].map(|at| self.all[at].1.id());
            self.all[index].1.add_peer(other_id);
            self.all[other].1.add_peer(id);
        }
    }

    fn lose(&mut self, index: usize) {
        let id = self.all[index].1.id();
        self.all.iter_mut().for_each(|(_, gateway)| gateway.lose_peer(id));
        self.in_flight.retain(|ends, _| !ends.contains(&index));
    }

    fn run_shards(&self) {
        self.all.iter().for_each(|(node, _)| node.advance(Duration::from_millis(2)));
    }

    /// Runs everything, and delivers a byte at a time on the links that `is_up`.
    fn settle_where(&mut self, is_up: impl Fn([usize; 2]) -> bool) {
        let ids: Vec<_> = self.all.iter().map(|(_, gateway)| gateway.id()).collect();
        for _ in 0..8 {
            self.run_shards();
            for (from, (_, gateway)) in self.all.iter_mut().enumerate() {
                gateway.transmit(|to, bytes| {
                    let to = ids.iter().position(|id| *id == to).unwrap();
                    self.in_flight.entry([from, to]).or_default().extend(bytes);
                });
            }
            for ([from, to], bytes) in self.in_flight.extract_if(.., |ends, _| is_up(*ends)) {
                bytes.chunks(1).for_each(|byte| self.all[to].1.receive(ids[from], byte).unwrap());
            }
        }
    }

    fn settle(&mut self) {
        self.settle_where(|_| true);
    }

    fn finish<T>(&mut self, future: impl Future<Output = T>) -> T {
        let mut future = pin!(future);
        future.as_mut().now_or_never().unwrap_or_else(|| {
            self.settle();
            future.now_or_never().expect("it is still waiting")
        })
    }

    fn member(&mut self, index: usize) -> Player {
        let player = self.all[index].0.connect();
        send(&player, JOIN, "joined");
        self.settle();
        assert_eq!(heard(&player), ["joined"]);
        player
    }

    /// A room on one node, and the only session of another.
    fn table_and_session(&mut self, home: usize, index: usize) -> (RoomId, SessionId) {
        let (home, node) = (self.all[home].0.handle(), self.all[index].0.handle());
        (
            self.finish(home.named_room::<Table>("table", ())).unwrap(),
            self.finish(node.sessions())[0].id,
        )
    }
}

fn send(player: &Player, id: i32, text: &str) {
    player.send(&Frame::new(id, text)).unwrap();
}

fn heard(player: &Player) -> Vec<String> {
    let texts = std::iter::from_fn(|| player.poll()).filter_map(|event| match event {
        Event::Message(packet) => Some(String::from_utf8(packet.body).unwrap()),
        Event::Closed(reason) => Some(reason.kind.name().into()),
        _ => None,
    });
    texts.collect()
}

#[test]
fn a_join_waits_for_every_node_and_misses_what_was_already_on_its_way() {
    let mut nodes = Nodes::start(3);
    let (speaker, old) = (nodes.member(0), nodes.member(1));
    let joiner = nodes.all[1].0.connect();
    send(&speaker, SAY, "in flight");
    nodes.settle_where(|_| false);
    send(&speaker, SAY, "queued");
    nodes.run_shards();

    send(&joiner, JOIN, "joined");
    send(&joiner, SAY, "hello");
    nodes.settle_where(|[from, _]| from != 2);
    assert_eq!(heard(&old), ["in flight", "queued"]);
    assert!(heard(&joiner).is_empty());

    nodes.settle();
    send(&speaker, SAY, "later");
    nodes.settle();
    assert_eq!(heard(&joiner), ["joined", "later"]);
    assert_eq!(heard(&old), ["hello", "later"]);
}

#[test]
fn a_join_outlasts_a_silent_node_and_holds_up_nobody_else() {
    let mut nodes = Nodes::start(2);
    let (joiner, other) = (nodes.all[0].0.connect(), nodes.all[0].0.connect());
    send(&joiner, JOIN, "joined");
    send(&other, ECHO, "unaffected");
    nodes.settle_where(|_| false);
    assert_eq!(heard(&other), ["unaffected"]);
    nodes.all[0].0.advance(Duration::from_secs(20));
    nodes.lose(1);
    nodes.all[0].0.advance(Duration::from_secs(10));
    assert_eq!(heard(&joiner), ["joined"]);
}

#[test]
fn a_broadcast_goes_only_to_nodes_that_have_members() {
    let mut nodes = Nodes::start(3);
    let (speaker, _stays, leaves) = (nodes.member(0), nodes.member(1), nodes.member(2));
    leaves.finish();
    nodes.settle();
    send(&speaker, SAY, "hello");
    nodes.settle_where(|_| false);
    assert_eq!(nodes.in_flight.keys().collect::<Vec<_>>(), [&[0, 1]]);
}

#[test]
fn a_third_node_hears_that_a_session_has_entered_only_after_the_session_has() {
    let mut nodes = Nodes::start(3);
    let player = nodes.member(1);
    let ((room, session), matchmaker) = (nodes.table_and_session(0, 1), nodes.all[2].0.handle());
    let mut entering = pin!(matchmaker.enter::<Table>(room, session, ()));
    assert_eq!(entering.as_mut().now_or_never(), None);
    nodes.settle_where(|ends| ends != [0, 1]);
    assert_eq!(entering.as_mut().now_or_never(), None);
    assert_eq!(nodes.finish(entering), Ok(()));
    assert_eq!(heard(&player), ["seated"]);
}

#[test]
fn a_lost_node_fails_its_calls_and_closes_members_who_cannot_be_told_otherwise() {
    let mut nodes = Nodes::start(2);
    let player = nodes.member(1);
    let ((room, session), handle) = (nodes.table_and_session(0, 1), nodes.all[1].0.handle());
    let enter = || handle.enter::<Table>(room, session, ());
    nodes.finish(enter()).unwrap();
    let mut pending = pin!(enter());
    assert_eq!(pending.as_mut().now_or_never(), None);
    nodes.settle_where(|_| false);
    nodes.lose(0);
    assert!(matches!(nodes.finish(pending), Err(Fault::Unavailable(_))));
    assert!(matches!(nodes.finish(enter()), Err(Fault::Unavailable(_))));
    assert_eq!(heard(&player), ["seated", CloseKind::ClusterFailed.name()]);
}

#[test]
fn rooms_are_dealt_to_all_nodes_and_a_lost_one_is_passed_over() {
    let mut nodes = Nodes::start(3);
    let handles: Vec<_> = nodes.all.iter().map(|(node, _)| node.handle()).collect();
    let open = |count| try_join_all((0..count).map(|_| handles[0].open_room::<Table>(())));
    nodes.finish(open(6)).unwrap();
    assert!(handles.iter().all(|node| nodes.finish(node.stats()).stateful_rooms == 2));

    let mut opening = pin!(open(3));
    assert_eq!(opening.as_mut().now_or_never(), None);
    nodes.lose(2);
    nodes.finish(opening).unwrap();
    assert_eq!(nodes.finish(handles[0].stats()).stateful_rooms, 4);
}

#[test]
fn a_node_past_its_lease_handles_no_input_and_cannot_renew() {
    let mut nodes = Nodes::start(1);
    let player = nodes.member(0);
    send(&player, ECHO, "too late");
    nodes.all[0].1.renew(Instant::now());
    nodes.all[0].1.renew(lease());
    nodes.settle();
    assert_eq!(heard(&player), [CloseKind::ClusterFailed.name()]);
}

#[tokio::test]
async fn a_handle_that_outlives_a_lease_leaves_no_silent_hole() {
    let mut nodes = Nodes::start(2);
    let (member, bystander) = (nodes.member(1), nodes.all[1].0.connect());
    nodes.all[0].0.handle().try_broadcast("hall", &Frame::new(0, "lost")).unwrap();
    let (node, gateway) = &mut nodes.all[0];
    node.until(gateway.abandon()).await;
    nodes.lose(0);

    nodes.introduce(0);
    nodes.settle();
    assert!(nodes.all[0].1.is_greeted());
    nodes.all[0].1.open(lease());
    nodes.all[0].0.handle().try_broadcast(Audience::EVERYONE, &Frame::new(0, "next")).unwrap();
    nodes.settle();
    assert_eq!(heard(&member), [CloseKind::ClusterFailed.name()]);
    assert_eq!(heard(&bystander), ["next"]);
}

#[test]
fn damaged_envelopes_never_panic() {
    let mut refused = 0;
    for seed in 0..300 {
        let (mut nodes, mut random) = (Nodes::start(2), fastrand::Rng::with_seed(seed));
        let (_member, speaker) = (nodes.member(1), nodes.all[0].0.connect());
        let ((room, session), handle) = (nodes.table_and_session(0, 1), nodes.all[0].0.handle());
        send(&speaker, SAY, "hello");
        send(&speaker, JOIN, "joined");
        assert_eq!(handle.enter::<Table>(room, session, ()).now_or_never(), None);
        nodes.settle_where(|_| false);

        let (mut bytes, from) = (nodes.in_flight[&[0, 1]].clone(), nodes.all[0].1.id());
        let at = random.usize(..bytes.len());
        bytes[at] = random.u8(..);
        refused += usize::from(nodes.all[1].1.receive(from, &bytes).is_err());
        nodes.settle_where(|_| false);
    }
    assert!(refused > 50, "only {refused} were refused");
}
