use crate::messages::*;
use framewire::client::{Error, Failure};
use framewire::testing::Simulation;
use framewire::{App, Audience, CloseKind, Fault, Flow, Frame, Hello, Message, Server, Wire};

fn echo() -> App {
    App::new().on(|cx, _, said: Say| cx.send(&said))
}

#[test]
fn wiring_mistakes_fail_at_start_up_with_the_remedy() {
    let error =
        |app: App, wire| Simulation::new(Server::new(app).wire(wire)).err().unwrap().to_string();
    assert_eq!(
        error(echo().on_raw(1, |_, _, _| Ok(())), Wire::native()),
        "id 1 has two handlers, for Say and for raw frames; remove one, or give each message its own id"
    );
    let wide = App::new().on_raw(70_000, |_, _, _| Ok(()));
    assert!(error(wide, Wire::load("leaf").unwrap()).contains("70000 does not fit the id field"));
    let twice = echo().on_connect(|_, _| Ok(())).on_connect(|_, _| Ok(()));
    assert!(error(twice, Wire::native()).contains("`on_connect` is set twice"));
    assert!(error(echo().authenticate(async |_, _, _| Ok(())), layout()).contains("use `gate`"));
}

#[tokio::test]
async fn a_slow_async_handler_delays_only_its_own_session() {
    for wire in both_wires() {
        let app = echo().on_request_async(async |cx, _, Ask(text)| {
            cx.sleep(secs(20)).await;
            Ok(Answer(text))
        });
        let simulation = simulate(app, wire, 1);
        let (slow, other) = (simulation.connect(), simulation.connect());
        let reply = slow.ask(&Ask("slow".into()));
        slow.send(&say("behind")).unwrap();
        other.send(&say("beside")).unwrap();
        simulation.advance(secs(19));
        assert_eq!((texts(&slow), texts(&other)), (vec![], vec!["beside".to_string()]));
        assert_eq!(simulation.until(reply).await.unwrap().0, "slow");
        assert_eq!(texts(&slow), ["behind"]);
        assert_eq!(simulation.elapsed(), secs(20));
    }
}

#[tokio::test]
async fn a_handler_may_await_something_real_while_the_clock_stands() {
    let app = App::<()>::new().on_request_async(async |_, _, Ask(text)| {
        Ok(Answer(tokio::task::spawn_blocking(move || text.to_uppercase()).await?))
    });
    let simulation = simulate(app, Wire::native(), 1);
    assert_eq!(simulation.connect().request(&Ask("db".into())).await.unwrap().0, "DB");
    assert_eq!(simulation.elapsed(), secs(0));
}

#[tokio::test]
async fn a_body_that_does_not_decode_closes_that_session_by_name() {
    let simulation = simulate(echo(), Wire::native(), 1);
    let (bad, good) = (simulation.connect(), simulation.connect());
    bad.send(&Frame::new(1, &[0xff])).unwrap();
    let reason = bad.closed().await;
    assert_eq!(reason.kind, CloseKind::Violation);
    assert!(reason.detail.starts_with("Say (id 1) does not decode: "), "{reason}");
    good.send(&Frame::new(99, "unknown ids are skipped")).unwrap();
    good.send(&say("still here")).unwrap();
    assert_eq!(good.recv::<Say>().await.unwrap(), say("still here"));
}

#[tokio::test]
async fn native_requests_fail_with_typed_errors_and_the_session_goes_on() {
    let app = App::<()>::new().on_request(|_, _, Ask(text)| match &*text {
        "taken" => Err(Fault::reject(7, "that name is taken")),
        "broken" => Err(std::io::Error::other("the secret path").into()),
        _ => Ok(Answer(text)),
    });
    let simulation = simulate(app, Wire::native(), 1);
    let player = simulation.connect();
    let ask = async |text: &str| player.request(&Ask(text.into())).await;
    assert_eq!(
        ask("taken").await,
        Err(Error::Rejected { code: 7, text: "that name is taken".into() })
    );
    assert_eq!(ask("broken").await, Err(Error::Failed(Failure::Internal)));
    assert_eq!(player.request(&Login(String::new())).await, Err(Error::Failed(Failure::NoHandler)));
    assert_eq!(ask("fine").await, Ok(Answer("fine".into())));
}

#[tokio::test]
async fn on_a_layout_a_failed_request_closes_and_a_late_answer_is_not_misplaced() {
    let app = App::<()>::new().on_request_async(async |cx, _, Ask(text)| {
        cx.sleep(secs(20)).await;
        if text == "no" { Err(Fault::reject(1, "no")) } else { Ok(Answer(text)) }
    });
    let simulation = simulate(app, layout(), 1);
    let player = simulation.connect();
    let (first, second) = (player.ask(&Ask("first".into())), player.ask(&Ask("second".into())));
    assert_eq!(simulation.until(first).await.unwrap().0, "first");
    assert_eq!(simulation.until(second).await, Err(Error::TimedOut));
    simulation.advance(secs(5));
    assert_eq!(player.request(&Ask("third".into())).await.unwrap().0, "third");
    assert!(matches!(player.request(&Ask("no".into())).await, Err(Error::OutcomeUnknown(_))));
}

#[tokio::test]
async fn a_panic_or_a_stuck_handler_ends_one_session_with_its_state_handed_over() {
    let diary = Diary::default();
    let app = App::<String>::new()
        .provide(diary.clone())
        .on_async(async |cx, me, Say(text)| {
            *me = text;
            cx.sleep(if me == "stuck" { secs(31) } else { ms(1) }).await;
            panic!("in a handler")
        })
        .on_disconnect(async |cx, me, reason| note(cx, format!("{me}: {reason}")));
    let simulation = simulate(app, Wire::native(), 1);
    let (panics, stuck) = (simulation.connect(), simulation.connect());
    panics.send(&say("panics")).unwrap();
    stuck.send(&say("stuck")).unwrap();
    assert_eq!(panics.closed().await, CloseKind::HandlerFailed.because(""));
    assert_eq!(diary.take(), ["panics: handler failed: it panicked: in a handler"]);
    assert_eq!(stuck.closed().await.kind, CloseKind::TimedOut);
    assert_eq!(diary.take(), ["stuck: timed out: a handler ran past the handler_timeout of 30s"]);
}

#[tokio::test]
async fn the_gate_lets_only_the_login_through_until_its_deadline() {
    for wire in both_wires() {
        let diary = Diary::default();
        let app = App::<()>::new()
            .provide(diary.clone())
            .gate([Login::ID])
            .on_request(|cx, _, Login(name)| {
                cx.admit();
                Ok(Answer(name))
            })
            .on(|cx, _, said: Say| cx.broadcast(Audience::EVERYONE, &said))
            .on_disconnect(async |cx, _, reason| note(cx, reason));
        let simulation = simulate(app, wire, 2);
        let [member, intruder, idler] = [(); 3].map(|()| simulation.connect());
        member.request(&Login("kit".into())).await.unwrap();
        member.send(&say("members only")).unwrap();
        intruder.send(&say("let me in")).unwrap();
        simulation.advance(ms(29_999));
        assert_eq!(diary.take(), ["refused: it sent id 1 before it was admitted"]);
        simulation.advance(secs(60));
        assert_eq!(
            diary.take(),
            ["timed out: it was not admitted within the login_timeout of 30s"]
        );
        assert_eq!((texts(&member), texts(&idler)), (vec!["members only".to_string()], vec![]));
    }
}

#[tokio::test]
async fn a_refused_hello_reaches_no_other_hook() {
    let diary = Diary::default();
    let app = App::<String>::new()
        .provide(diary.clone())
        .authenticate(async |_, me, hello| {
            *me = hello.version;
            if hello.credential == b"secret" {
                Ok(())
            } else {
                Err(Fault::reject(0, "wrong password"))
            }
        })
        .on_connect(|cx, me| note(cx, format!("connect {me}")))
        .on_disconnect(async |cx, me, _| note(cx, format!("disconnect {me}")));
    let simulation = simulate(app, Wire::native(), 1);
    let hello = |version: &str, credential: &str| Hello {
        version: version.into(),
        credential: credential.into(),
    };
    let (wrong, right) =
        (simulation.player(hello("1", "guess")), simulation.player(hello("2", "secret")));
    assert_eq!(wrong.closed().await, CloseKind::Refused.because("wrong password"));
    right.finish();
    assert_eq!(right.closed().await.kind, CloseKind::Closed);
    assert_eq!(diary.take(), ["connect 2", "disconnect 2"]);
}

#[tokio::test]
async fn middleware_runs_in_order_and_can_skip_or_reject() {
    let app = App::<u32>::new()
        .middleware(|_, _, frame| {
            Ok(if frame.body == b"spam" { Flow::Skip } else { Flow::Continue })
        })
        .middleware(|_, seen, _| {
            *seen += 1;
            if *seen > 2 { Err(Fault::reject(429, "slow down")) } else { Ok(Flow::Continue) }
        })
        .on(|cx, _, said: Say| cx.send(&said));
    let simulation = simulate(app, Wire::native(), 1);
    let player = simulation.connect();
    ["one", "spam", "two"].iter().for_each(|text| player.send(&say(text)).unwrap());
    let refused = player.request(&Ask(String::new())).await;
    assert_eq!(refused, Err(Error::Rejected { code: 429, text: "slow down".into() }));
    assert_eq!(texts(&player), ["one", "two"]);
}

#[test]
fn timers_and_spawned_work_do_not_hold_the_session_and_timers_end_with_it() {
    let diary = Diary::default();
    let app = App::<u32>::new()
        .provide(diary.clone())
        .on(|cx, _, said: Say| cx.send(&said))
        .on_connect(|cx, _| {
            cx.after(ms(50), |cx, _: &mut u32| note(cx, "cancelled")).cancel();
            cx.after(ms(250), |cx, beats: &mut u32| note(cx, format!("after {beats} beats")));
            cx.every(ms(100), |cx, beats: &mut u32| {
                *beats += 1;
                note(cx, "beat")
            });
            cx.spawn(async |cx| {
                cx.sleep(secs(1)).await;
                note(cx, format!("spawned work for {}", cx.peer()))
            });
            Ok(())
        });
    let simulation = simulate(app, Wire::native(), 1);
    let player = simulation.connect();
    player.send(&say("at once")).unwrap();
    simulation.advance(ms(300));
    assert_eq!(texts(&player), ["at once"]);
    assert_eq!(diary.take(), ["beat", "beat", "after 2 beats", "beat"]);
    player.finish();
    simulation.advance(secs(5));
    assert_eq!(diary.take(), ["spawned work for 127.0.0.1:1"]);
}

#[tokio::test]
async fn a_reply_carries_the_extra_fields_of_its_request() {
    let text = r#"header = [{ field = "length", size = 2, counts = "rest" }, { field = "id", size = 1 },
                            { field = "extra", name = "seq", size = 2 }]"#;
    let app = App::<()>::new().on_request(|cx, _, Ask(_)| Ok(Answer(cx.extras()[0].to_string())));
    let simulation = simulate(app, framewire::layout::Layout::parse(text).unwrap().into(), 1);
    let player = simulation.connect();
    player.send(&framewire::WithExtras([513, 0, 0, 0], &Ask(String::new()))).unwrap();
    let packet = player.next_packet().await.unwrap();
    assert_eq!((packet.extras[0], &packet.body[..]), (513, &b"513"[..]));
}

#[tokio::test]
async fn a_transform_that_panics_closes_only_its_session() {
    struct Fragile;
    impl framewire::Transform for Fragile {
        fn seal(&mut self, payload: &mut Vec<u8>, _: &mut framewire::Extras) {
            assert_ne!(payload, b"seal");
        }

        fn open(&mut self, payload: &mut Vec<u8>, _: &framewire::Extras) -> Result<(), String> {
            assert_ne!(payload, b"open");
            Ok(())
        }
    }
    let text = r#"header = [{ field = "length", size = 2, counts = "rest" }, { field = "id", size = 1 }]
                  transforms = [{ kind = "custom" }]"#;
    let diary = Diary::default();
    let app = echo()
        .provide(diary.clone())
        .on_connect(|cx, _| cx.set_transform(Fragile))
        .on_disconnect(async |cx, _, reason| note(cx, reason));
    let simulation = simulate(app, framewire::layout::Layout::parse(text).unwrap().into(), 1);
    let heard = ["open", "seal", "fine"].map(|text| {
        let player = simulation.connect();
        player.send(&say(text)).unwrap();
        simulation.advance(ms(1));
        texts(&player).len()
    });
    assert_eq!(heard, [0, 0, 1]);
    assert_eq!(
        diary.take(),
        [
            "violation: the connection's transform refused the payload: it panicked",
            "handler failed: the connection's transform panicked",
        ]
    );
}

#[tokio::test]
async fn newcomers_cannot_hold_up_a_shutdown() {
    let simulation = simulate(echo(), layout(), 1);
    let connect_and_stall = || simulation.player(Hello::default()).set_stalled(true);
    connect_and_stall();
    simulation.advance(ms(1));
    let mut drained = Box::pin(simulation.handle().drain(secs(0)));
    for _ in 0..3 {
        simulation.advance(secs(2));
        connect_and_stall();
    }
    assert!(futures_util::FutureExt::now_or_never(&mut drained).is_some());
}

#[tokio::test]
async fn an_encoder_that_fails_half_way_leaves_nothing_in_the_stream() {
    use framewire::body::{BodyError, Packing};
    struct Brittle(String);
    impl Message for Brittle {
        const ID: framewire::Id = Say::ID;
        const NAME: &'static str = "Brittle";

        fn encode(&self, _: &Packing, out: &mut Vec<u8>) -> Result<(), BodyError> {
            out.extend_from_slice(self.0.as_bytes());
            assert_ne!(self.0, "boom");
            if self.0 == "fail" { Err(BodyError::new("as asked")) } else { Ok(()) }
        }

        fn decode(body: &[u8], packing: &Packing) -> Result<Self, BodyError> {
            Say::decode(body, packing).map(|said| Self(said.0))
        }
    }
    for wire in both_wires() {
        let app = App::<()>::new().on(|cx, _, brittle: Brittle| cx.send(&brittle).or(Ok(())));
        let simulation = simulate(app, wire, 1);
        let player = simulation.connect();
        let sent = ["same", "size", "fail", "then longer", "", "last", "boom"];
        sent.iter().for_each(|text| player.send(&say(text)).unwrap());
        simulation.advance(ms(1));
        assert_eq!(texts(&player), ["same", "size", "then longer", "", "last"]);
        assert_ne!(player.closed().await.kind, CloseKind::Violation);
    }
}
