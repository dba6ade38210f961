use crate::table::{Table, WIRES};
use arena::messages::*;
use framewire::CloseKind;
use framewire::testing::{Break, Player};
use std::time::Duration;

async fn opponents(player: &Player) -> Vec<String> {
    let results = player.wait_for::<Results>().await.unwrap();
    let mut names: Vec<_> = results.runners.into_iter().map(|runner| runner.name).collect();
    names.sort();
    names
}

/// Steers from a corner to the first coin, which lies in the middle.
async fn take_first_coin(player: &Player, name: &str) {
    loop {
        let snapshot = player.wait_for::<Snapshot>().await.unwrap();
        let me = snapshot.runners.iter().find(|runner| runner.name == name).unwrap();
        if me.coins > 0 {
            return player.send(&Steer::default()).unwrap();
        }
        player.send(&Steer { x: snapshot.coin_x - me.x, y: snapshot.coin_y - me.y }).unwrap();
    }
}

#[tokio::test]
async fn the_queue_fills_rooms_of_four_and_skips_leavers() {
    for wire in WIRES {
        let table = Table::new(wire).await;
        let leaver = table.queue("leaver").await;
        leaver.finish();
        leaver.closed().await;
        let parties = [["a", "b", "c", "d"], ["e", "f", "g", "h"]];
        let players = [table.party(parties[0]).await, table.party(parties[1]).await];
        let refusal = players[0][0].request(&Queue {}).await.unwrap().refusal();
        assert_eq!(refusal, Refusal::AlreadyPlaying);
        for (players, names) in players.iter().zip(parties) {
            for player in players {
                player.recv::<Seated>().await.unwrap();
                assert_eq!(opponents(player).await, names);
            }
        }
    }
}

#[tokio::test]
async fn snapshots_come_at_20_hz_and_no_input_breaks_the_rules() {
    let table = Table::new("native").await;
    let [a, b, ..] = &table.party(["a", "b", "c", "d"]).await;
    let first = a.wait_for::<Snapshot>().await.unwrap();
    let started = table.simulation.elapsed();
    a.send(&Steer { x: 1e30, y: 0.0 }).unwrap();
    b.send(&Steer { x: f32::NAN, y: f32::INFINITY }).unwrap();
    let mut last = first.clone();
    for tick in 1..=20 {
        last = a.recv().await.unwrap();
        assert_eq!(last.tick, first.tick + tick);
    }
    assert_eq!(table.simulation.elapsed() - started, Duration::from_secs(1));
    for (before, after) in first.runners.iter().zip(&last.runners) {
        let moved = if after.name == "a" { 40.0 } else { 0.0 };
        assert_eq!((after.x, after.y), (before.x + moved, before.y));
    }
}

#[tokio::test]
async fn a_full_match_refuses_and_the_session_goes_on() {
    for wire in WIRES {
        let table = Table::new(wire).await;
        let join = |name: &str| Join { name: name.into() };
        for name in ["a", "b", "c", "d"] {
            let (player, _) = table.log_in(name).await;
            assert_eq!(player.request(&join("ours")).await.unwrap().refusal(), Refusal::None);
        }
        let (late, _) = table.log_in("late").await;
        assert_eq!(late.request(&join("ours")).await.unwrap().refusal(), Refusal::Full);
        assert_eq!(late.request(&join("mine")).await.unwrap().refusal(), Refusal::None);
        assert_eq!(opponents(&late).await, ["late"]);
    }
}

#[tokio::test]
async fn a_player_in_a_tunnel_keeps_the_seat_and_gets_the_results() {
    let table = Table::new("native").await;
    let [a, b, ..] = &table.party(["a", "b", "c", "d"]).await;
    a.wait_for::<Snapshot>().await.unwrap();
    a.set_offline(true);
    a.cut(Break::Reset);
    assert_eq!(opponents(b).await, ["a", "b", "c", "d"]);
    a.set_offline(false);
    assert_eq!(opponents(a).await, ["a", "b", "c", "d"]);
}

#[tokio::test]
async fn a_drain_dismisses_the_queue_finishes_matches_and_saves() {
    let table = Table::new("native").await;
    let [a, ..] = &table.party(["a", "b", "c", "d"]).await;
    let waiting = table.queue("waiting").await;
    let drained = table.simulation.handle().drain(Duration::from_secs(60));
    waiting.recv::<Dismissed>().await.unwrap();
    assert_eq!(waiting.request(&Queue {}).await.unwrap().refusal(), Refusal::Unavailable);

    take_first_coin(a, "a").await;
    let winner = &a.wait_for::<Results>().await.unwrap().runners[0];
    assert_eq!(winner.name, "a");
    table.simulation.until(drained).await;
    assert_eq!(a.closed().await.kind, CloseKind::Restarting);
    let saved = table.accounts.load("a").await.unwrap();
    assert_eq!(saved, Welcome { matches: 1, coins: winner.coins });
}

#[tokio::test]
async fn a_leaver_keeps_the_coins() {
    let table = Table::new("native").await;
    let [a, ..] = &table.party(["a", "b", "c", "d"]).await;
    take_first_coin(a, "a").await;
    a.finish();
    a.closed().await;
    table.drain(Duration::ZERO).await;
    let saved = table.accounts.load("a").await.unwrap();
    assert!(saved.matches == 0 && saved.coins > 0, "{saved:?}");
}
