use crate::messages::*;
use framewire::testing::Break;
use framewire::{App, CloseKind, Delivery, Wire};

/// Loading takes one second, and saving two.
fn app(diary: &Diary) -> App<Option<String>> {
    App::new()
        .provide(diary.clone())
        .on_request_async(async |cx, me: &mut Option<String>, Login(name)| {
            cx.claim(&name).await?;
            note(cx, format!("load {name}"))?;
            cx.sleep(secs(1)).await;
            Ok(Answer(me.insert(name).clone()))
        })
        .on_request_async(async |cx, _, Ask(name)| {
            Ok(Answer(format!("{:?}", cx.send_to_account(name, &say("psst")).await?)))
        })
        .on_disconnect(async |cx, me, _| {
            let Some(name) = me else { return Ok(()) };
            assert_eq!(cx.account().as_ref(), Some(&name));
            cx.sleep(secs(2)).await;
            note(cx, format!("save {name}"))
        })
}

#[tokio::test]
async fn two_logins_racing_on_different_shards_leave_one_session_and_one_save() {
    for wire in both_wires() {
        let diary = Diary::default();
        let simulation = simulate(app(&diary), wire, 2);
        let players = [(); 2].map(|()| simulation.connect());
        let mut replies = players.each_ref().map(|player| player.ask(&Login("kit".into())));
        simulation.advance(secs(10));
        assert_eq!(diary.take(), ["load kit", "save kit", "load kit"]);
        let winners = replies.iter_mut().filter_map(|reply| reply.try_take().unwrap().ok()).count();
        let sessions = simulation.until(simulation.handle().sessions()).await;
        assert_eq!((winners, sessions.len(), sessions[0].account.as_deref()), (1, 1, Some("kit")));
    }
}

#[tokio::test]
async fn however_many_race_no_load_comes_before_the_last_save() {
    let diary = Diary::default();
    let simulation = simulate(app(&diary), Wire::native(), 3);
    let players = [(); 6].map(|()| simulation.connect());
    let _replies = players.each_ref().map(|player| player.ask(&Login("kit".into())));
    simulation.advance(secs(29));
    assert_eq!(diary.take(), ["load kit", "save kit"].repeat(6)[..11]);
    assert_eq!(simulation.until(simulation.handle().sessions()).await.len(), 1);
}

#[tokio::test]
async fn a_suspended_holder_is_replaced_and_learns_why_when_it_returns() {
    let diary = Diary::default();
    let simulation = simulate(app(&diary), Wire::native(), 2);
    let (old, new) = (simulation.connect(), simulation.connect());
    old.request(&Login("kit".into())).await.unwrap();
    old.set_offline(true);
    old.cut(Break::Reset);
    new.request(&Login("kit".into())).await.unwrap();
    old.set_offline(false);
    assert_eq!(old.closed().await.kind, CloseKind::Replaced);
}

#[tokio::test]
async fn sending_to_an_account_says_whether_it_is_online() {
    let simulation = simulate(app(&Diary::default()), Wire::native(), 2);
    let (ada, kit) = (simulation.connect(), simulation.connect());
    assert_eq!(ada.request(&Ask("kit".into())).await.unwrap().0, "Offline");
    kit.request(&Login("kit".into())).await.unwrap();
    assert_eq!(ada.request(&Ask("kit".into())).await.unwrap().0, "Sent");
    assert_eq!(kit.recv::<Say>().await.unwrap(), say("psst"));
    kit.finish();
    simulation.advance(ms(1));
    let during_the_save = ada.request(&Ask("kit".into())).await;
    assert_eq!(during_the_save.unwrap().0, "Offline");
    simulation.advance(secs(3));
    assert_eq!(
        simulation.until(simulation.handle().send_to_account("kit", &say(""))).await,
        Ok(Delivery::Offline)
    );
}

#[tokio::test]
async fn shutdown_waits_for_handlers_in_flight_and_for_saves() {
    for wire in both_wires() {
        let diary = Diary::default();
        let simulation = simulate(app(&diary), wire, 2);
        let (ada, kit) = (simulation.connect(), simulation.connect());
        ada.request(&Login("ada".into())).await.unwrap();
        let _loading = kit.ask(&Login("kit".into()));
        simulation.advance(ms(500));
        simulation.until(simulation.handle().drain(secs(0))).await;
        assert_eq!(diary.take(), ["load ada", "load kit", "save ada", "save kit"]);
        assert_eq!(simulation.elapsed(), secs(4));
    }
}
