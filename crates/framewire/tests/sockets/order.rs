//! Promises 1 to 3: framing, order in and order out.

use crate::rig::*;
use framewire::Frame;
use futures_util::future::join_all;

#[tokio::test]
async fn any_split_or_merge_gives_the_same_messages() {
    let bodies = [&b"first"[..], b"", b"the third message"];
    let bytes = bodies.map(|body| frame(ECHO, body)).concat();
    for setup in layout_setups() {
        let rig = setup.start().await;
        let mut peer = rig.raw().await;
        for at in 0..bytes.len() {
            peer.write_apart(&bytes[..at]).await;
            peer.write(&bytes[at..]).await;
            assert_eq!(peer.read(bytes.len()).await, bytes, "split at {at}");
        }
        for byte in &bytes {
            peer.write_apart(&[*byte]).await;
        }
        assert_eq!(peer.read(bytes.len()).await, bytes);
        let merged = bytes.repeat(2000);
        peer.write(&merged).await;
        assert!(peer.read(merged.len()).await == merged);
    }
}

#[tokio::test]
async fn an_async_handler_holds_back_its_own_session_only() {
    for setup in setups() {
        let rig = setup.start().await;
        let waiter = rig.client().await;
        waiter.put(WAIT, b"first").await;
        for number in 0..1000 {
            waiter.put(ECHO, &numbered(0, 0, number, 100)).await;
        }
        // Shards take connections in turn, so one of these shares the waiter's.
        for _ in 0..3 {
            rig.client().await.call(ECHO, b"not held").await;
        }
        assert_eq!(waiter.poll(), None);
        rig.turnstile.add_permits(1);
        assert_eq!(waiter.take().await.body, b"first");
        let mut tally = Tally::new();
        for _ in 0..1000 {
            tally.check(&waiter.take().await.body);
        }
    }
}

#[tokio::test]
async fn direct_sends_and_broadcasts_through_two_rooms_keep_their_order() {
    const DIRECT: i32 = 20;
    const EACH: u32 = 600;
    for mut setup in setups() {
        let everyone = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
        let known = everyone.clone();
        setup.app = game()
            .on_connect(move |cx, ()| {
                known.lock().unwrap().push(cx.id());
                Ok(())
            })
            .on_raw(DIRECT, move |cx, (), frame| {
                everyone.lock().unwrap().iter().try_for_each(|id| cx.send_to(*id, &frame))
            });
        let rig = setup.start().await;
        let members = join_all((0..5).map(|_| rig.member(b"ab"))).await;
        join_all((0..).zip(&members).map(async |(sender, member)| {
            let mut random = fastrand::Rng::with_seed(sender.into());
            for number in 0..EACH {
                let (id, room) = [(DIRECT, 0), (TO_ROOM, b'a'), (TO_ROOM, b'b')][random.usize(..3)];
                member.put(id, &numbered(room, sender, number, random.usize(6..200))).await;
                if random.u8(..20) == 0 {
                    tokio::task::yield_now().await;
                }
            }
            let mut tally = Tally::new();
            for _ in 0..5 * EACH {
                tally.check(&member.take().await.body);
            }
            member.call(ECHO, b"and nothing more").await;
        }))
        .await;
    }
}

#[tokio::test]
async fn a_member_gets_every_broadcast_after_its_join_and_none_from_before() {
    for setup in setups() {
        let rig = setup.start().await;
        let speaker = rig.member(b"a").await;
        for _ in 0..10 {
            let newcomer = rig.client().await;
            speaker.call(TO_ROOM, b"a before").await;
            newcomer.call(JOIN, b"a").await;
            speaker.call(TO_ROOM, b"a after").await;
            assert_eq!(newcomer.take().await.frame(), Frame::new(TO_ROOM, "a after"));
        }
    }
}

#[tokio::test]
async fn a_broadcast_to_the_others_skips_its_sender_and_other_rooms() {
    for setup in setups() {
        let rig = setup.start().await;
        let (sender, outsider) = (rig.member(b"a").await, rig.member(b"b").await);
        let others = join_all((0..3).map(|_| rig.member(b"a"))).await;
        sender.put(TO_OTHERS, b"a, not me").await;
        sender.call(TO_ROOM, b"a, all").await;
        for other in &others {
            assert_eq!(other.take().await.body, b"a, not me");
            assert_eq!(other.take().await.body, b"a, all");
        }
        outsider.call(ECHO, b"heard nothing").await;
    }
}
