//! What a layout can ask of a connection: a gap between frames, and a transform of its own.

use crate::rig::*;
use framewire::{CloseKind, Extras, Transform};
use futures_util::future::join_all;
use std::time::{Duration, Instant};

const HEADER: &str = r#"
byte_order = "little"
header = [{ field = "id", size = 4 }, { field = "length", size = 4, counts = "body" }]
"#;

#[tokio::test]
async fn send_gap_paces_replies_broadcasts_and_last_words() {
    for threads in THREADS {
        let rig = Setup::new(threads, &format!("{HEADER}send_gap = \"20ms\"")).start().await;
        let mut peer = rig.raw().await;
        let frames = [JOIN, TO_ROOM, ECHO, TO_ROOM, KICK].map(|id| frame(id, b"a"));
        let start = Instant::now();
        peer.write(&frames.concat()).await;
        for (gaps, frame) in (0..).zip(frames) {
            assert_eq!(peer.read(frame.len()).await, frame);
            // A busy machine can only make this later.
            assert!(start.elapsed() >= gaps * Duration::from_millis(15), "frame {gaps} was early");
        }
        assert_eq!(peer.rest().await, b"");
    }
}

/// A stream cipher: one lost, repeated or shared frame garbles all that follow.
struct Rolling {
    sealing: u8,
    opening: u8,
}

impl Rolling {
    fn new(key: u8) -> Self {
        Self { sealing: key, opening: key }
    }
}

fn roll(key: &mut u8, payload: &mut [u8]) {
    for byte in payload {
        *key = key.wrapping_mul(5).wrapping_add(1);
        *byte ^= *key;
    }
}

impl Transform for Rolling {
    fn seal(&mut self, payload: &mut Vec<u8>, _: &mut Extras) {
        payload.push(0);
        roll(&mut self.sealing, payload);
    }

    fn open(&mut self, payload: &mut Vec<u8>, _: &Extras) -> Result<(), String> {
        roll(&mut self.opening, payload);
        (payload.pop() == Some(0)).then_some(()).ok_or("the wrong key".into())
    }
}

#[tokio::test]
async fn each_connection_has_its_own_transform_in_a_shared_room() {
    const KEY: i32 = 20;
    for threads in THREADS {
        let app = game().on_raw(KEY, |cx, (), frame| {
            cx.reply(&frame)?;
            cx.set_transform(Rolling::new(frame.body[0]))
        });
        let layout = format!("{HEADER}transforms = [{{ kind = \"custom\" }}]");
        let rig = Setup { app, ..Setup::new(threads, &layout) }.start().await;
        let members = join_all((0..4).map(|_| rig.member(b"a"))).await;
        // The first member stays in the clear.
        for (key, member) in (0..).zip(&members).skip(1) {
            member.call(KEY, &[key]).await;
            member.set_transform(Rolling::new(key)).unwrap();
        }
        join_all((0..).zip(&members).map(async |(sender, member)| {
            for number in 0..100 {
                member.put(TO_ROOM, &numbered(b'a', sender, number, 50)).await;
            }
            let mut tally = Tally::new();
            for _ in 0..400 {
                tally.check(&member.take().await.body);
            }
        }))
        .await;

        let mut peer = rig.raw().await;
        peer.call(KEY, &[7]).await;
        let mut sealed = b"secret".to_vec();
        Rolling::new(7).seal(&mut sealed, &mut Extras::default());
        peer.call(ECHO, &sealed).await;
        peer.write(&frame(ECHO, &sealed)).await;
        assert_reason(&rig.next_end().await, CloseKind::Violation, "the wrong key");
    }
}
