//! One match.

use crate::Accounts;
use crate::messages::{Refusal, Results, Runner, Seated, Snapshot, Steer};
use framewire::{Fault, Latest, Result, Room, RoomCx, RoomRoutes, SessionId};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

pub const SEATS: usize = 4;
const TICK: Duration = Duration::from_millis(50);
const FIELD: f32 = 100.0;
/// How far a runner gets in one tick.
const STRIDE: f32 = 2.0;
/// More than half a stride, so that nobody steps over the coin.
const REACH: f32 = 3.0;

/// What the server's operator can set.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// How long a match lasts.
    pub length: Duration,
}

pub struct Match {
    seats: BTreeMap<SessionId, Seat>,
    coin: (f32, f32),
    tick: u32,
    last_tick: u32,
}

struct Seat {
    runner: Runner,
    heading: (f32, f32),
}

impl Room for Match {
    type Params = ();
    type Guest = String;

    const TICK: Option<Duration> = Some(TICK);
    const GRACE: Duration = Duration::from_secs(5);

    fn open(cx: &mut RoomCx, (): ()) -> Result<Self> {
        let last_tick = cx.handle().get::<Rules>().length.div_duration_f64(TICK).round() as u32;
        Ok(Self { seats: BTreeMap::new(), coin: (FIELD / 2.0, FIELD / 2.0), tick: 0, last_tick })
    }

    fn routes(routes: &mut RoomRoutes<'_, Self>) {
        routes.on(Self::steer);
    }

    fn on_join(&mut self, cx: &mut RoomCx, member: SessionId, name: String) -> Result {
        if self.seats.len() == SEATS {
            return Err(Fault::reject(Refusal::Full as u32, "the match is full"));
        }
        let corner = self.seats.len();
        let (x, y) = ((corner % 2) as f32 * FIELD, (corner / 2) as f32 * FIELD);
        let runner = Runner { name, x, y, coins: 0 };
        self.seats.insert(member, Seat { runner, heading: (0.0, 0.0) });
        cx.send(member, &Seated { ticks_left: self.last_tick - self.tick })
    }

    fn on_suspend(&mut self, _: &mut RoomCx, member: SessionId) -> Result {
        self.seats.entry(member).and_modify(|seat| seat.heading = (0.0, 0.0));
        Ok(())
    }

    fn on_leave(&mut self, cx: &mut RoomCx, member: SessionId) -> Result {
        pay(cx, self.seats.remove(&member).into_iter().map(|seat| seat.runner).collect());
        Ok(())
    }

    fn on_tick(&mut self, cx: &mut RoomCx) -> Result {
        self.tick += 1;
        for Seat { runner, heading } in self.seats.values_mut() {
            runner.x = (runner.x + heading.0 * STRIDE).clamp(0.0, FIELD);
            runner.y = (runner.y + heading.1 * STRIDE).clamp(0.0, FIELD);
            if (runner.x - self.coin.0).hypot(runner.y - self.coin.1) <= REACH {
                runner.coins += 1;
                self.coin = (fastrand::f32() * FIELD, fastrand::f32() * FIELD);
            }
        }
        if self.tick >= self.last_tick {
            cx.close();
            return Ok(());
        }
        let (tick, (coin_x, coin_y)) = (self.tick, self.coin);
        cx.broadcast(&Latest(0, &Snapshot { tick, coin_x, coin_y, runners: self.runners() }))
    }

    fn on_close(&mut self, cx: &mut RoomCx) -> Result {
        let mut runners = self.runners();
        runners.sort_by_key(|runner| Reverse(runner.coins));
        pay(cx, runners.clone());
        cx.broadcast(&Results { runners })
    }
}

impl Match {
    fn steer(&mut self, _: &mut RoomCx, member: SessionId, Steer { x, y }: Steer) -> Result {
        let length = x.hypot(y);
        // The client is not trusted: it may send a huge vector, or NaN.
        let heading =
            if length.is_finite() { [x, y].map(|part| part / length.max(1.0)) } else { [0.0; 2] };
        self.seats.entry(member).and_modify(|seat| seat.heading = heading.into());
        Ok(())
    }

    fn runners(&self) -> Vec<Runner> {
        self.seats.values().map(|seat| seat.runner.clone()).collect()
    }
}

fn pay(cx: &mut RoomCx, runners: Vec<Runner>) {
    cx.spawn(async |server| {
        for runner in runners.into_iter().filter(|runner| runner.coins > 0) {
            server.get::<Accounts>().add_coins(&runner.name, runner.coins).await?;
        }
        Ok(())
    });
}
