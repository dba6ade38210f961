use crate::messages::*;
use framewire::client::{Error, Event};
use framewire::testing::{Break, Simulation};
use framewire::{App, CloseKind, Direction, Hello, Latest, Wire};

fn start() -> (Simulation, Diary) {
    let diary = Diary::default();
    let app = App::<()>::new()
        .provide(diary.clone())
        .on(|cx, _, said: Say| cx.send(&said))
        .on_connect(|cx, _| note(cx, "connect"))
        .on_suspend(|cx, _| note(cx, "suspend"))
        .on_resume(|cx, _| note(cx, "resume"))
        .on_disconnect(async |cx, _, reason| note(cx, reason.kind.name()));
    (simulate(app, Wire::native(), 2), diary)
}

async fn only_session(simulation: &Simulation) -> framewire::SessionId {
    simulation.until(simulation.handle().sessions()).await[0].id
}

fn story(events: Vec<Event>) -> Vec<String> {
    let word = |event| match event {
        Event::Message(packet) => String::from_utf8(packet.body).unwrap(),
        Event::Reconnecting(_) => "Reconnecting".into(),
        Event::Closed(reason) => reason.to_string(),
        other => format!("{other:?}"),
    };
    events.into_iter().map(word).collect()
}

#[tokio::test]
async fn resumed_comes_before_the_replay_and_only_the_latest_snapshot_follows() {
    let (simulation, diary) = start();
    let (player, handle) = (simulation.connect(), simulation.handle());
    let session = only_session(&simulation).await;
    player.set_offline(true);
    player.cut(Break::Reset);
    for n in 0..3 {
        handle.try_send(session, &Latest(0, &Move(format!("snapshot {n}")))).unwrap();
        handle.try_send(session, &say(n)).unwrap();
    }
    simulation.advance(secs(59));
    player.set_offline(false);
    simulation.advance(ms(1));
    assert_eq!(
        story(events(&player)),
        ["Connected", "Reconnecting", "Resumed", "0", "1", "2", "snapshot 2"]
    );
    assert_eq!(diary.take(), ["connect", "suspend", "resume"]);
}

#[tokio::test]
async fn past_the_window_both_ends_are_told_and_requests_have_an_unknown_outcome() {
    let (simulation, diary) = start();
    let player = simulation.connect();
    player.set_offline(true);
    player.cut(Break::Reset);
    simulation.advance(secs(45));
    let outcome = player.request(&Ask(String::new())).await;
    assert!(
        matches!(outcome, Err(Error::OutcomeUnknown(reason)) if reason.kind == CloseKind::SessionLost)
    );
    assert_eq!(simulation.elapsed(), secs(60));
    assert_eq!(diary.take(), ["connect", "suspend", "session lost"]);
}

#[tokio::test]
async fn a_silent_link_is_aborted_after_15_seconds_and_a_quiet_one_never() {
    let (simulation, diary) = start();
    let player = simulation.connect();
    simulation.advance(secs(300));
    player.cut(Break::Silence);
    simulation.advance(ms(14_999));
    assert_eq!(diary.take(), ["connect"]);
    simulation.advance(ms(1));
    assert_eq!(diary.take(), ["suspend", "resume"]);
}

#[tokio::test]
async fn a_session_kicked_while_detached_gets_its_last_message_and_the_reason() {
    let (simulation, _) = start();
    let (player, handle) = (simulation.connect(), simulation.handle());
    let session = only_session(&simulation).await;
    player.set_offline(true);
    player.cut(Break::ClientOnly);
    handle.try_send(session, &say("last words")).unwrap();
    handle.kick(session, "cheating");
    simulation.advance(secs(50));
    player.set_offline(false);
    simulation.advance(ms(1));
    assert_eq!(story(events(&player))[3..], ["last words", "kicked: cheating"]);
}

#[test]
fn a_lost_welcome_leaves_no_ghost_and_a_lost_ack_no_stranger() {
    for (direction, bytes, expected) in
        [(Direction::ToClient, 20, &[][..]), (Direction::ToServer, 13, &["connect"])]
    {
        let (simulation, diary) = start();
        let player = simulation.player(Hello::default());
        player.cut_next_after(direction, bytes, Break::Reset);
        simulation.advance(secs(120));
        assert_eq!(diary.take(), expected);
        assert_eq!(story(events(&player)).contains(&"Resumed".into()), !expected.is_empty());
    }
}
