use crate::table::{Table, WIRES, login};
use arena::messages::*;
use framewire::CloseKind;
use framewire::client::Error;

#[tokio::test]
async fn a_bad_login_is_rejected_and_leaves_the_owner_alone() {
    let table = Table::new("native").await;
    let (ada, _) = table.log_in("ada").await;
    let thief = table.simulation.connect();
    for (player, login, refusal) in [
        (&thief, Login { name: "ada".into(), ..login("kit") }, Refusal::BadToken),
        (&thief, Login { name: "kit".into(), token: "short".into() }, Refusal::BadToken),
        (&thief, login(""), Refusal::BadName),
        (&thief, login("a\nb"), Refusal::BadName),
        (&ada, login("ada"), Refusal::AlreadyLoggedIn),
    ] {
        let error = player.request(&login).await.unwrap_err();
        assert!(matches!(error, Error::Rejected { code, .. } if code == refusal as u32), "{error}");
    }
}

#[tokio::test]
async fn nothing_works_before_login() {
    for wire in WIRES {
        let table = Table::new(wire).await;
        let stranger = table.simulation.connect();
        let error = stranger.request(&Queue {}).await.unwrap_err();
        assert!(matches!(error, Error::OutcomeUnknown(_)), "{error}");
    }
}

#[tokio::test]
async fn a_second_login_replaces_the_first_and_sees_its_save() {
    for wire in WIRES {
        let table = Table::new(wire).await;
        let (first, welcome) = table.log_in("ada").await;
        assert_eq!(welcome.matches, 0);
        first.request(&Join { name: "solo".into() }).await.unwrap();
        first.wait_for::<Results>().await.unwrap();
        assert_eq!(table.accounts.load("ada").await.unwrap().matches, 0);

        let (_second, welcome) = table.log_in("ada").await;
        assert_eq!(welcome.matches, 1);
        let reason = first.closed().await;
        assert!(wire != "native" || reason.kind == CloseKind::Replaced, "{reason}");
    }
}

#[tokio::test]
async fn racing_logins_leave_one_session() {
    let table = Table::new("native").await;
    let racers = [(); 3].map(|()| table.simulation.connect());
    for reply in racers.each_ref().map(|racer| racer.ask(&login("ada"))) {
        let _ = table.simulation.until(reply).await;
    }
    let mut survivors = 0;
    for racer in &racers {
        survivors += usize::from(racer.request(&Queue {}).await.is_ok());
    }
    assert_eq!(survivors, 1);
}

#[tokio::test]
async fn a_whisper_reaches_only_its_addressee() {
    for wire in WIRES {
        let table = Table::new(wire).await;
        let (ada, _) = table.log_in("ada").await;
        let (kit, _) = table.log_in("kit").await;
        let (lee, _) = table.log_in("lee").await;
        for (to, online) in [("kit", true), ("nobody", false), ("lee", true)] {
            let whisper = Whisper { to: to.into(), text: format!("for {to}") };
            assert_eq!(ada.request(&whisper).await.unwrap().online, online);
        }
        for (player, text) in [(kit, "for kit"), (lee, "for lee")] {
            assert_eq!(player.recv().await, Ok(Heard { from: "ada".into(), text: text.into() }));
        }
    }
}
