//! Promise 7: across cuts, each message is handled once and in order.

use crate::rig::link::Link;
use crate::rig::*;
use framewire::Client;
use framewire::client::Event;
use futures_util::future::join_all;

const CLIENTS: u8 = 200;
const ROOM_SIZE: u8 = 5;
const CUTS: u32 = 20;
/// In each round a client sends one echo and one broadcast, which are enough to reach the cut.
const BODY: usize = 100;

#[tokio::test]
async fn two_hundred_clients_cut_twenty_times_lose_nothing_on_tcp() {
    cut_everyone("tcp").await;
}

#[cfg(all(feature = "tls", feature = "ws"))]
#[tokio::test]
async fn two_hundred_clients_cut_twenty_times_lose_nothing_on_wss() {
    cut_everyone("wss").await;
}

async fn cut_everyone(scheme: &str) {
    let rig = Setup::new(3, "native").on(&[scheme]).start().await;
    let mut players = Vec::new();
    for index in 0..CLIENTS {
        let link = Link::to(rig.address()).await;
        let client = soon(rig.builder().connect(&link.address)).await.unwrap();
        client.call(JOIN, &[index / ROOM_SIZE]).await;
        players.push(Player {
            index,
            link,
            client,
            echoes: Tally::new(),
            room: Tally::new(),
            received: 0,
        });
    }
    join_all(players.iter_mut().map(Player::play)).await;
    join_all(players.iter().map(|player| player.client.call(ECHO, b"and nothing more"))).await;
    let stats = rig.handle.stats().await;
    assert_eq!(
        (stats.sessions, stats.resumes),
        (CLIENTS.into(), u64::from(CLIENTS) * u64::from(CUTS))
    );
}

struct Player {
    index: u8,
    link: Link,
    client: Client,
    echoes: Tally,
    room: Tally,
    received: u32,
}

impl Player {
    async fn play(&mut self) {
        let mut random = fastrand::Rng::with_seed(self.index.into());
        for round in 0..CUTS {
            self.link.cut_after(random.isize(0..4 * BODY as isize));
            let body = numbered(self.index / ROOM_SIZE, self.index, round, BODY);
            self.client.put(ECHO, &body).await;
            self.client.put(TO_ROOM, &body).await;
            while self.next().await != Event::Resumed {}
        }
        while self.received < CUTS * (1 + u32::from(ROOM_SIZE)) {
            self.next().await;
        }
        assert_eq!(self.link.cuts(), CUTS as usize);
    }

    async fn next(&mut self) -> Event {
        let event = soon(self.client.next_event()).await;
        match &event {
            Event::Message(packet) if packet.id == ECHO.into() => self.echoes.check(&packet.body),
            Event::Message(packet) => self.room.check(&packet.body),
            Event::Closed(reason) => panic!("{reason}"),
            _ => return event,
        }
        self.received += 1;
        event
    }
}
