//! How the cost of rooms grows with their number. The shard is real, and its sockets are in memory.

use criterion::{Criterion, Throughput};
use framewire::client::Event;
use framewire::testing::{Player, Simulation};
use framewire::{App, Frame, Limits, Server, Wire};
use std::ops::Range;
use std::time::Duration;

const JOIN: i32 = 1;
const SAY: i32 = 2;
const LEAVE: i32 = 3;

/// Players, each with the rooms that it acts on. A body is the name of a room.
struct Crowd {
    simulation: Simulation,
    players: Vec<(Player, Range<u32>)>,
}

impl Crowd {
    fn new(rooms: impl Iterator<Item = Range<u32>>) -> Self {
        let app = App::<()>::new()
            .on_raw(JOIN, |cx, _, frame| cx.join(frame.body))
            .on_raw(SAY, |cx, _, frame| cx.broadcast(frame.body, &frame))
            .on_raw(LEAVE, |cx, _, frame| {
                cx.leave(frame.body);
                Ok(())
            });
        // The virtual clock hardly moves, so no budget for broadcasts would be earned.
        let limits = Limits { broadcast_rate: 1 << 40, ..Limits::default() };
        let server = Server::new(app).wire(Wire::load("id32-len32").unwrap()).limits(limits);
        let simulation = Simulation::new(server).unwrap();
        let players = rooms.map(|rooms| (simulation.player(Default::default()), rooms)).collect();
        Self { simulation, players }
    }

    /// Each player sends `id` for each of its rooms. Returns how many messages they got.
    fn all(&self, id: i32) -> usize {
        for (player, rooms) in &self.players {
            rooms
                .clone()
                .for_each(|room| player.send(&Frame::new(id, &room.to_le_bytes())).unwrap());
        }
        self.simulation.advance(Duration::from_millis(2));
        let events =
            self.players.iter().flat_map(|(player, _)| std::iter::from_fn(|| player.poll()));
        events.filter(|event| matches!(event, Event::Message(_))).count()
    }

    fn measure(&self, criterion: &mut Criterion, name: String, members_of_each: usize) {
        let seats: usize = self.players.iter().map(|(_, rooms)| rooms.len()).sum();
        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::Elements(seats as u64));
        group.bench_function("join and leave", |b| b.iter(|| self.all(JOIN) + self.all(LEAVE)));
        self.all(JOIN);
        group.bench_function("broadcast", |b| {
            b.iter(|| assert_eq!(self.all(SAY), seats * members_of_each))
        });
    }
}

/// Sessions that each have 50 rooms to themselves.
pub fn many(criterion: &mut Criterion) {
    for rooms in [1000, 10_000, 100_000] {
        let crowd = Crowd::new((0..rooms).step_by(50).map(|first| first..first + 50));
        crowd.measure(criterion, format!("rooms/in all/{rooms}"), 1);
    }
}

/// Ten sessions that are all in the same rooms.
pub fn per_session(criterion: &mut Criterion) {
    for rooms in [5, 50, 500] {
        let crowd = Crowd::new(std::iter::repeat_n(0..rooms, 10));
        crowd.measure(criterion, format!("rooms/for each session/{rooms}"), 10);
    }
}
