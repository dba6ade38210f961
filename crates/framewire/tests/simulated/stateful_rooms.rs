use crate::messages::*;
use framewire::client::Error;
use framewire::testing::{Break, Player, Simulation};
use framewire::{App, CloseKind, Fault, Result, Room, RoomCx, RoomRoutes, SessionId, Wire};
use std::time::Duration;

/// Seats two. It counts its ticks, and does what a `Move` says.
struct Table {
    name: String,
    ticks: u32,
    is_doomed: bool,
}

impl Table {
    fn note(&self, cx: &RoomCx, entry: &str) -> Result {
        cx.handle().get::<Diary>().note(format!("{} {entry}", self.name))
    }
}

impl Room for Table {
    type Params = String;
    type Guest = String;
    const TICK: Option<Duration> = Some(Duration::from_millis(50));

    fn open(_: &mut RoomCx, name: String) -> Result<Self> {
        Ok(Self { name, ticks: 0, is_doomed: false })
    }

    fn routes(routes: &mut RoomRoutes<'_, Self>) {
        routes.on(|table, cx, from, Move(text)| {
            match &*text {
                "doom" => table.is_doomed = true,
                "close" => cx.close(),
                "out" => cx.remove(from),
                "cheat" => return Err(Fault::reject(0, "cheating")),
                "loud" => cx.broadcast(&say("!".repeat(1000)))?,
                "ticks" => cx.send(from, &say(table.ticks))?,
                _ => cx.broadcast(&Say(text))?,
            }
            Ok(())
        });
    }

    fn on_join(&mut self, cx: &mut RoomCx, _: SessionId, guest: String) -> Result {
        if self.name == "fragile" && cx.members().len() > 1 {
            panic!("in on_join")
        } else if cx.members().len() > 2 {
            Err(Fault::reject(9, "full"))
        } else {
            cx.broadcast(&say(format!("{guest} sat")))
        }
    }

    fn on_leave(&mut self, cx: &mut RoomCx, _: SessionId) -> Result {
        self.note(cx, "leave")
    }

    fn on_suspend(&mut self, cx: &mut RoomCx, _: SessionId) -> Result {
        self.note(cx, "suspend")
    }

    fn on_resume(&mut self, cx: &mut RoomCx, _: SessionId) -> Result {
        self.note(cx, "resume")
    }

    fn on_tick(&mut self, _: &mut RoomCx) -> Result {
        assert!(!self.is_doomed, "in a tick");
        self.ticks += 1;
        Ok(())
    }

    fn on_close(&mut self, cx: &mut RoomCx) -> Result {
        cx.broadcast(&say("game over"))?;
        self.note(cx, "close")
    }
}

fn start(wire: Wire) -> (Simulation, Diary) {
    let diary = Diary::default();
    let app = App::<()>::new()
        .provide(diary.clone())
        .room::<Table>()
        .on(|cx, _, said: Say| cx.send(&said))
        .on_request_async(async |cx, _, Login(name)| {
            cx.enter_named::<Table>(&name, name.clone(), cx.peer().port().to_string()).await?;
            Ok(Answer(name))
        })
        .on_departure(|cx, _, _, why| cx.send(&say(format!("{why:?}"))));
    (simulate(app, wire, 3), diary)
}

async fn seat(simulation: &Simulation, table: &str) -> Player {
    let player = simulation.connect();
    player.request(&Login(table.into())).await.unwrap();
    player
}

fn play(player: &Player, text: &str) {
    player.send(&Move(text.into())).unwrap();
}

#[tokio::test]
async fn racing_openers_share_one_room_which_refuses_when_full() {
    let (simulation, _) = start(Wire::native());
    let players = [(); 3].map(|()| simulation.connect());
    let mut replies = players.each_ref().map(|player| player.ask(&Login("a".into())));
    simulation.advance(ms(10));
    let refusals: Vec<_> =
        replies.iter_mut().filter_map(|reply| reply.try_take().unwrap().err()).collect();
    assert_eq!(refusals, [Error::Rejected { code: 9, text: "full".into() }]);
    let mut heard = players.each_ref().map(|player| texts(player).len());
    heard.sort();
    assert_eq!(heard, [0, 1, 2]);
    assert_eq!(simulation.until(simulation.handle().stats()).await.stateful_rooms, 1);
}

#[tokio::test]
async fn a_session_is_handled_in_order_across_its_room_and_its_own_handlers() {
    for wire in both_wires() {
        let (simulation, _) = start(wire);
        for player in [
            seat(&simulation, "a").await,
            seat(&simulation, "b").await,
            seat(&simulation, "a").await,
        ] {
            simulation.advance(ms(5));
            texts(&player);
            let sent: Vec<_> = (0..30).map(|n| n.to_string()).collect();
            for (n, text) in sent.iter().enumerate() {
                if n % 3 == 0 { player.send(&say(text)).unwrap() } else { play(&player, text) }
            }
            // Half-closing must not cost the room's last replies.
            player.finish();
            simulation.advance(ms(50));
            assert_eq!(texts(&player), sent);
        }
    }
}

#[tokio::test]
async fn a_panic_in_a_tick_closes_only_that_room() {
    let (simulation, _) = start(Wire::native());
    let mut tables = Vec::new();
    for name in ["a", "b", "c", "d"] {
        tables.push(seat(&simulation, name).await);
    }
    play(&tables[0], "doom");
    simulation.advance(secs(1));
    tables[0].send(&say("alive")).unwrap();
    tables.iter().for_each(|player| play(player, "ticks"));
    simulation.advance(ms(1));
    assert_eq!(texts(&tables[0]), ["1 sat", "Failed", "alive"]);
    assert_eq!(texts(&tables[3]), ["4 sat", "20"], "it shares the first one's shard");
}

#[tokio::test]
async fn a_room_hears_of_cuts_and_departures_and_closes_after_its_grace() {
    let (simulation, diary) = start(Wire::native());
    let (ada, kit) = (seat(&simulation, "a").await, seat(&simulation, "a").await);
    ada.cut(Break::Reset);
    simulation.advance(ms(1));
    assert_eq!(diary.take(), ["a suspend", "a resume"]);
    play(&ada, "out");
    play(&kit, "cheat");
    assert_eq!(kit.closed().await, CloseKind::Refused.because("cheating"));
    simulation.advance(ms(29_900));
    assert_eq!(texts(&ada), ["1 sat", "2 sat", "Removed"]);
    assert_eq!(diary.take(), ["a leave", "a leave"]);
    simulation.advance(ms(200));
    assert_eq!(diary.take(), ["a close"]);
    assert_eq!(simulation.until(simulation.handle().find_room("a")).await, Ok(None));
}

#[tokio::test]
async fn entering_replaces_the_old_seat_only_if_the_new_room_accepts() {
    let (simulation, diary) = start(Wire::native());
    let (_full, _too, mover) =
        (seat(&simulation, "a").await, seat(&simulation, "a").await, seat(&simulation, "b").await);
    assert!(mover.request(&Login("a".into())).await.is_err());
    play(&mover, "still at b");
    mover.request(&Login("c".into())).await.unwrap();
    simulation.advance(ms(5));
    assert_eq!(texts(&mover), ["3 sat", "still at b", "3 sat"]);
    assert_eq!(diary.take(), ["b leave"]);
}

#[tokio::test]
async fn a_drain_refuses_newcomers_takes_resumes_and_lets_matches_finish() {
    let (simulation, _) = start(Wire::native());
    let (player, idler) = (seat(&simulation, "a").await, simulation.connect());
    let drained = simulation.handle().drain(secs(60));
    assert_eq!(simulation.connect().closed().await.kind, CloseKind::Restarting);
    assert!(matches!(idler.request(&Login("b".into())).await, Err(Error::Failed(_))));
    player.cut(Break::Reset);
    simulation.advance(secs(10));
    play(&player, "close");
    simulation.until(drained).await;
    assert!(simulation.elapsed() < secs(11));
    assert_eq!(texts(&player)[..2], ["1 sat", "game over"]);
    assert_eq!(
        (player.closed().await.kind, idler.closed().await.kind),
        (CloseKind::Restarting, CloseKind::Restarting)
    );
}

#[tokio::test]
async fn at_its_deadline_a_drain_closes_rooms_before_their_members() {
    let (simulation, _) = start(Wire::native());
    let players = [seat(&simulation, "a").await, seat(&simulation, "a").await];
    simulation.until(simulation.handle().drain(secs(7))).await;
    assert_eq!(simulation.elapsed().as_secs(), 7);
    players.iter().for_each(|player| assert!(texts(player).contains(&"game over".into())));
}

#[tokio::test]
async fn what_a_member_makes_its_room_send_counts_against_its_budget() {
    let (simulation, _) = start(Wire::native_compressing_above(usize::MAX));
    let (flooder, victim) = (seat(&simulation, "a").await, seat(&simulation, "a").await);
    victim.set_stalled(true);
    (0..10_000).for_each(|_| play(&flooder, "loud"));
    simulation.advance(secs(1));
    let sessions = simulation.until(simulation.handle().sessions()).await;
    let largest = sessions.iter().map(|session| session.backlog).max().unwrap();
    assert_eq!((sessions.len(), largest / 100_000), (2, 13), "the burst and one second's worth");
}

#[tokio::test]
async fn entering_by_name_succeeds_even_if_the_room_closes_meanwhile() {
    for bystanders in 0..3 {
        let (simulation, _) = start(Wire::native());
        let host = seat(&simulation, "a").await;
        let _on_the_shards_between: Vec<_> =
            (0..bystanders).map(|_| simulation.connect()).collect();
        let latecomer = simulation.connect();
        play(&host, "close");
        assert_eq!(latecomer.request(&Login("a".into())).await.map(drop), Ok(()));
    }
}

#[tokio::test]
async fn a_room_with_no_grace_waits_for_its_first_member_and_closes_with_its_last() {
    struct Brief;
    impl Room for Brief {
        type Params = ();
        type Guest = ();
        const GRACE: Duration = Duration::ZERO;

        fn open(_: &mut RoomCx, (): ()) -> Result<Self> {
            Ok(Self)
        }
    }
    let app = App::<()>::new().room::<Brief>().on_request_async(async |cx, _, Login(name)| {
        cx.enter_named::<Brief>(&name, (), ()).await.map(|_| Answer(name))
    });
    let simulation = simulate(app, Wire::native(), 2);
    let (player, handle) = (seat(&simulation, "used").await, simulation.handle());
    simulation.until(handle.named_room::<Brief>("unused", ())).await.unwrap();
    player.finish();
    for (span, open) in [(ms(1), 1), (ms(9_998), 1), (ms(1), 0)] {
        simulation.advance(span);
        assert_eq!(simulation.until(handle.stats()).await.stateful_rooms, open);
    }
}

#[tokio::test]
async fn a_guest_whose_entry_panics_costs_one_room_and_is_not_sent_to_the_next() {
    let (simulation, _) = start(Wire::native());
    let (host, guest) = (seat(&simulation, "fragile").await, simulation.connect());
    assert!(matches!(guest.request(&Login("fragile".into())).await, Err(Error::Failed(_))));
    simulation.advance(ms(5));
    assert_eq!(texts(&host), ["1 sat", "Failed"]);
    assert_eq!(simulation.until(simulation.handle().stats()).await.stateful_rooms, 0);
}
