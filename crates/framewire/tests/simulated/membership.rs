//! Plain rooms against a model, under random joins, leaves and departures.

use crate::messages::*;
use framewire::{App, Audience, Frame, Wire};
use std::collections::HashSet;

const JOIN: i32 = 11;
const LEAVE: i32 = 12;
const TO_OTHERS: i32 = 13;

#[test]
fn a_broadcast_reaches_exactly_the_other_members() {
    for (seed, (player_count, room_count)) in (0..).zip([(3, 12), (12, 3), (6, 6)]) {
        let app = App::<()>::new()
            .on_raw(JOIN, |cx, _, frame| cx.join(frame.body))
            .on_raw(LEAVE, |cx, _, frame| {
                cx.leave(frame.body);
                Ok(())
            })
            .on_raw(TO_OTHERS, |cx, _, frame| {
                cx.broadcast(Audience::room(frame.body).except(cx.id()), &say("hello"))
            });
        let simulation = simulate(app, Wire::native(), 1);
        let mut players: Vec<_> = (0..player_count).map(|_| simulation.connect()).collect();
        let (mut random, mut seats) = (fastrand::Rng::with_seed(seed), HashSet::new());
        for _ in 0..1500 {
            let (who, room) = (random.usize(..player_count), random.u8(..room_count));
            let id = [JOIN, JOIN, LEAVE, TO_OTHERS][random.usize(..4)];
            players[who].send(&Frame::new(id, &[room])).unwrap();
            simulation.advance(ms(2));
            for (other, player) in players.iter().enumerate() {
                let hears = id == TO_OTHERS && other != who && seats.contains(&(other, room));
                assert_eq!(texts(player).len(), usize::from(hears), "seed {seed}");
            }
            match id {
                JOIN => drop(seats.insert((who, room))),
                LEAVE => drop(seats.remove(&(who, room))),
                _ if random.u8(..10) > 0 => {}
                _ => {
                    players[who].finish();
                    players[who] = simulation.connect();
                    seats.retain(|(member, _)| *member != who);
                }
            }
        }
    }
}
