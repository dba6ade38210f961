//! Random schedules of traffic and faults. Whatever happens, each side handles a gapless prefix of
//! the other's messages, once and in order; and all of them, unless both are told of the loss.

use crate::messages::*;
use fastrand::Rng;
use framewire::client::{Error, Event, Reply};
use framewire::testing::{Break, Player, Simulation};
use framewire::{
    App, Audience, CloseKind, CloseReason, Cx, Direction, Frame, Hello, Latest, Limits, Server,
    Wire,
};
use futures_util::FutureExt;
use std::sync::{Arc, Mutex};

const PLAYERS: usize = 3;
const STEPS: usize = 40;
const MAX_MESSAGE: usize = 3000;
const ECHO: i32 = 10;
const TO_ALL: i32 = 11;
const TO_OTHERS: i32 = 12;
const SLOW: i32 = 13;
const SNAPSHOT: i32 = 14;
const KICK_ME: i32 = 15;

/// What the server knows of one player.
#[derive(Default)]
struct Record {
    connects: u32,
    handled: Vec<u32>,
    /// For each sender, the numbers of the messages that it has caused to be sent here.
    owed: [Vec<u32>; PLAYERS],
    snapshots: [Option<u32>; PLAYERS],
    disconnects: Vec<CloseReason>,
}

type Records = Arc<Mutex<[Record; PLAYERS]>>;

/// Every body starts with its sender and its number, and the rest follows from those.
fn body(sender: usize, number: u32, len: usize) -> String {
    let mut text = format!("{sender} {number} ");
    let mut random = Rng::with_seed(number.into());
    text.extend(std::iter::repeat_with(|| random.alphabetic()).take(len.min(24)));
    text.clone() + &"~".repeat(len.saturating_sub(text.len()))
}

fn parse(bytes: &[u8]) -> (usize, u32) {
    let mut words = std::str::from_utf8(bytes).unwrap().split(' ');
    (words.next().unwrap().parse().unwrap(), words.next().unwrap().parse().unwrap())
}

/// Notes a message as handled, and as owed to the live players that `is_for` picks.
fn record(cx: &Cx, body: &[u8], is_for: impl Fn(usize) -> bool, is_snapshot: bool) {
    let ((sender, number), handle) = (parse(body), cx.handle());
    let mut records = handle.get::<Records>().lock().unwrap();
    records[sender].handled.push(number);
    for (_, to) in
        records.iter_mut().enumerate().filter(|(index, to)| is_for(*index) && to.connects > 0)
    {
        if is_snapshot { to.snapshots[sender] = Some(number) } else { to.owed[sender].push(number) }
    }
}

fn app(records: &Records) -> App<usize> {
    App::new()
        .provide(records.clone())
        .authenticate(async |_, me: &mut usize, hello| {
            *me = hello.version.parse()?;
            Ok(())
        })
        .on_connect(|cx, me| {
            cx.handle().get::<Records>().lock().unwrap()[*me].connects += 1;
            cx.join("a").and(cx.join("b"))
        })
        .on_raw(ECHO, |cx, me, frame| {
            record(cx, frame.body, |to| to == *me, false);
            cx.send(&frame)
        })
        .on_raw(TO_ALL, |cx, _, frame| {
            record(cx, frame.body, |_| true, false);
            cx.broadcast("a", &frame)
        })
        .on_raw(TO_OTHERS, |cx, me, frame| {
            record(cx, frame.body, |to| to != *me, false);
            cx.broadcast(Audience::room("b").except(cx.id()), &frame)
        })
        .on_raw(SNAPSHOT, |cx, me, frame| {
            record(cx, frame.body, |_| true, true);
            cx.broadcast("a", &Latest(*me as u64, &frame))
        })
        .on_raw(KICK_ME, |cx, _, frame| {
            record(cx, frame.body, |_| false, false);
            cx.kick(cx.id(), "as asked");
            Ok(())
        })
        .on_async(async |cx, me, Say(text)| {
            cx.sleep(ms(700)).await;
            record(cx, text.as_bytes(), |to| to == *me, false);
            cx.send(&Frame::new(SLOW, &text))
        })
        .on_request(|cx, _, Ask(text)| {
            record(cx, text.as_bytes(), |_| false, false);
            Ok(Answer(text))
        })
        .on_disconnect(async |cx, me, reason| {
            cx.handle().get::<Records>().lock().unwrap()[me].disconnects.push(reason);
            Ok(())
        })
}

/// What one client knows.
struct Seat {
    index: usize,
    player: Player,
    sent: u32,
    lengths: Vec<usize>,
    received: [Vec<u32>; PLAYERS],
    snapshots: [Option<u32>; PLAYERS],
    requests: Vec<(String, Reply<Answer>)>,
    was_connected: bool,
    is_finishing: bool,
    closed: Option<CloseReason>,
}

impl Seat {
    fn send(&mut self, random: &mut Rng, may_leave: bool) {
        let len =
            if random.u8(..5) == 0 { random.usize(..MAX_MESSAGE) } else { random.usize(..40) };
        let text = body(self.index, self.sent, len);
        let result = match random.u8(..100) {
            0 if may_leave => self.player.send(&Frame::new(KICK_ME, &text)),
            ..8 => self.player.send(&Say(text)),
            8..20 => {
                let mut reply = self.player.ask(&Ask(text.clone()));
                let refusal = reply.try_take();
                if refusal.is_none() {
                    self.requests.push((text, reply));
                }
                refusal.transpose().map(drop)
            }
            pick => self
                .player
                .send(&Frame::new([ECHO, TO_ALL, TO_OTHERS, SNAPSHOT][pick as usize % 4], &text)),
        };
        match result {
            Ok(()) => {
                self.sent += 1;
                self.lengths.push(len);
            }
            Err(error) => assert!(matches!(error, Error::Closed(_) | Error::Full(_)), "{error}"),
        }
    }

    fn disturb(&mut self, random: &mut Rng) {
        let how = random
            .choice([Break::Reset, Break::ClientOnly, Break::ServerOnly, Break::Silence])
            .unwrap();
        let direction = random.choice([Direction::ToServer, Direction::ToClient]).unwrap();
        let bytes = if random.bool() { random.usize(..64) } else { random.usize(..2000) };
        match random.u8(..8) {
            0 => self.player.set_stalled(random.bool()),
            1 => self.player.set_offline(random.bool()),
            2..5 => self.player.cut_next_after(direction, bytes, how),
            _ => self.player.cut_after(direction, bytes, how),
        }
    }
}

fn poll(seats: &mut [Seat], index: usize) {
    while let Some(event) = seats[index].player.poll() {
        assert_eq!(seats[index].closed, None, "{event:?} came after the end");
        match event {
            Event::Connected => assert!(
                !std::mem::replace(&mut seats[index].was_connected, true),
                "a new session began"
            ),
            Event::Closed(reason) => seats[index].closed = Some(reason),
            Event::Message(packet) => {
                let (sender, number) = parse(&packet.body);
                assert_eq!(
                    packet.body,
                    body(sender, number, seats[sender].lengths[number as usize]).as_bytes()
                );
                if packet.id == SNAPSHOT.into() {
                    let before = seats[index].snapshots[sender].replace(number);
                    assert!(before <= Some(number), "a snapshot went back in time");
                } else {
                    seats[index].received[sender].push(number);
                }
            }
            Event::Reconnecting(_) | Event::Resumed => {}
        }
    }
}

/// In a harsh schedule, windows and backlogs run out and players leave. Otherwise nothing may be lost.
fn run(seed: u64) -> usize {
    let mut random = Rng::with_seed(seed);
    let is_harsh = random.u8(..4) == 0;
    let limits = Limits {
        max_message: MAX_MESSAGE,
        window: random.choice([1, 100, 2000, 1 << 20]).unwrap(),
        backlog: if is_harsh { 2 * MAX_MESSAGE } else { 1 << 20 },
        resume_window: secs(if is_harsh { 12 } else { 900 }),
        ..Limits::default()
    };
    let records = Records::default();
    let wire = Wire::native_compressing_above(if random.u8(..8) == 0 { 1024 } else { usize::MAX });
    let server =
        Server::new(app(&records)).wire(wire).limits(limits.clone()).threads(random.usize(1..=3));
    let simulation = Simulation::new(server).unwrap();
    let stats = || simulation.until(simulation.handle().stats()).now_or_never().unwrap();
    let mut seats: Vec<_> =
        (0..PLAYERS)
            .map(|index| {
                let player =
                    simulation.player(Hello { version: index.to_string(), ..Hello::default() });
                let (
                    sent,
                    lengths,
                    received,
                    snapshots,
                    requests,
                    was_connected,
                    is_finishing,
                    closed,
                ) = Default::default();
                Seat {
                    index,
                    player,
                    sent,
                    lengths,
                    received,
                    snapshots,
                    requests,
                    was_connected,
                    is_finishing,
                    closed,
                }
            })
            .collect();

    for _ in 0..STEPS {
        let index = random.usize(..PLAYERS);
        match random.u8(..20) {
            0..8 => (0..random.usize(1..6)).for_each(|_| seats[index].send(&mut random, is_harsh)),
            8..13 => seats[index].disturb(&mut random),
            13..15 => poll(&mut seats, index),
            15 if is_harsh && random.u8(..4) == 0 => {
                seats[index].is_finishing = true;
                seats[index].player.finish();
            }
            _ => {
                simulation.advance(ms(random.choice([0, 1, 50, 1200, 6000]).unwrap()));
                // A closed session keeps at most its backlog and the frame that passed it.
                assert!(stats().backlog <= PLAYERS * (2 * limits.backlog), "memory is not bounded");
            }
        }
    }

    for seat in &seats {
        seat.player.set_offline(false);
        seat.player.set_stalled(false);
    }
    let is_settled = |seats: &[Seat]| {
        let records = records.lock().unwrap();
        seats.iter().zip(&*records).all(|(seat, record)| match seat.closed {
            Some(_) => record.disconnects.len() == record.connects as usize,
            None => {
                record.disconnects.is_empty() && record.connects == 1 && is_complete(seat, record)
            }
        })
    };
    while !is_settled(&seats) && simulation.elapsed() < secs(800) {
        simulation.advance(secs(2));
        (0..PLAYERS).for_each(|index| poll(&mut seats, index));
    }
    assert!(is_settled(&seats), "a session neither caught up nor ended at both ends");
    seats
        .iter_mut()
        .zip(&*records.lock().unwrap())
        .for_each(|(seat, record)| check(seat, record, is_harsh));

    let resumes = stats().resumes as usize;
    simulation.until(simulation.handle().drain(secs(0))).now_or_never().unwrap();
    assert!(
        records
            .lock()
            .unwrap()
            .iter()
            .all(|record| record.disconnects.len() == record.connects as usize)
    );
    resumes
}

fn is_complete(seat: &Seat, record: &Record) -> bool {
    record.handled.len() == seat.sent as usize
        && record.owed == seat.received
        && record.snapshots == seat.snapshots
}

fn check(seat: &mut Seat, record: &Record, is_harsh: bool) {
    assert!(record.connects <= u32::from(seat.was_connected), "the server has a ghost player");
    assert!(
        record.handled.iter().copied().eq(0..record.handled.len() as u32),
        "the server saw {:?}",
        record.handled
    );
    for (owed, received) in record.owed.iter().zip(&seat.received) {
        assert!(owed.starts_with(received), "owed {owed:?}, but received {received:?}");
    }
    for (text, reply) in &mut seat.requests {
        match reply.try_take() {
            Some(Ok(answer)) => assert_eq!(answer.0, *text),
            Some(Err(Error::OutcomeUnknown(_))) => assert!(seat.closed.is_some()),
            other => assert!(matches!(other, None | Some(Err(Error::TimedOut))), "{other:?}"),
        }
    }
    match &seat.closed {
        Some(reason) if reason.kind == CloseKind::Closed => {
            assert!(seat.is_finishing);
            assert_eq!(record.handled.len(), seat.sent as usize, "an orderly close lost messages");
            assert_eq!(
                record.owed[seat.index], seat.received[seat.index],
                "an orderly close lost replies"
            );
        }
        Some(reason) if reason.kind == CloseKind::Kicked => {
            assert_eq!(record.owed[seat.index], seat.received[seat.index])
        }
        Some(reason) => {
            assert_ne!(reason.kind, CloseKind::Violation, "{reason}");
            assert!(
                is_harsh || !seat.was_connected,
                "the session was lost for no good reason: {reason}"
            );
        }
        None => {}
    }
    assert!(
        record.disconnects.iter().all(|reason| reason.kind != CloseKind::Violation),
        "{:?}",
        record.disconnects
    );
}

/// `FRAMEWIRE_SEEDS=17..18` replays one schedule. CI runs 10,000.
#[test]
fn every_schedule_keeps_the_promise_of_resume() {
    let seeds = std::env::var("FRAMEWIRE_SEEDS").unwrap_or("0..1500".into());
    let (from, to) = seeds
        .split_once("..")
        .map(|(from, to)| (from.parse().unwrap(), to.parse().unwrap()))
        .unwrap();
    let run_named = |seed| {
        std::panic::catch_unwind(|| run(seed)).unwrap_or_else(|_| panic!("seed {seed} failed"))
    };
    let resumes: usize = (from..to).map(run_named).sum();
    println!("{} schedules, {resumes} resumes", to - from);
    assert!(resumes as u64 >= (to - from) / 2, "the schedules hardly ever resume");
}
