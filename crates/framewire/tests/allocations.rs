//! Once it is warm, a shard allocates nothing for a raw or scalar message, and it frees what a burst took.

use framewire::body::{BodyError, Packing};
use framewire::testing::Simulation;
use framewire::{App, Audience, Client, Frame, Id, Message, Server, Wire};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

#[allow(unsafe_code, reason = "an allocator cannot be written without it; this one only counts")]
mod counting {
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::cell::Cell;

    thread_local! {
        pub static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
        pub static LIVE_BYTES: Cell<isize> = const { Cell::new(0) };
    }

    struct Counting;

    // SAFETY: every call goes to the system's allocator unchanged.
    unsafe impl GlobalAlloc for Counting {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            ALLOCATIONS.set(ALLOCATIONS.get() + 1);
            LIVE_BYTES.set(LIVE_BYTES.get() + layout.size().cast_signed());
            unsafe { System.alloc(layout) }
        }

        unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
            LIVE_BYTES.set(LIVE_BYTES.get() - layout.size().cast_signed());
            unsafe { System.dealloc(pointer, layout) }
        }
    }

    #[global_allocator]
    static ALLOCATOR: Counting = Counting;
}

struct Position(u64);

impl Message for Position {
    const ID: Id = Id::new(2);
    const NAME: &'static str = "Position";

    fn encode(&self, _: &Packing, out: &mut Vec<u8>) -> Result<(), BodyError> {
        out.extend_from_slice(&self.0.to_le_bytes());
        Ok(())
    }

    fn decode(body: &[u8], _: &Packing) -> Result<Self, BodyError> {
        Ok(Self(u64::from_le_bytes(body.try_into().map_err(BodyError::new)?)))
    }
}

#[tokio::test]
async fn echoes_and_broadcasts_allocate_nothing_in_the_steady_state() {
    for wire in ["native", "id32-len32", "sealed16"].map(|name| Wire::load(name).unwrap()) {
        let on_shard = Arc::new(AtomicU64::new(0));
        let report = on_shard.clone();
        let app = App::<()>::new()
            .on_connect(|cx, _| cx.join("room"))
            .on_raw(1, move |cx, _, frame| {
                report.store(counting::ALLOCATIONS.get(), SeqCst);
                cx.send(&frame)
            })
            .on(|cx, _, position: Position| {
                cx.broadcast(Audience::room("room").except(cx.id()), &position)
            });
        let server = Server::new(app)
            .wire(wire.clone())
            .threads(1)
            .listen("tcp://127.0.0.1:0")
            .start()
            .await
            .unwrap();
        let connect = || Client::builder().wire(wire.clone()).connect(&server.addresses()[0]);
        let (ada, kit) = (connect().await.unwrap(), connect().await.unwrap());
        let mut counts = Vec::new();
        for _ in 0..8 {
            for round in 0..50 {
                for (from, to) in [(&kit, &ada), (&ada, &kit)] {
                    to.send(&Frame::new(1, &[0; 32])).unwrap();
                    to.next_packet().await.unwrap();
                    from.send(&Position(round)).unwrap();
                    assert_eq!(to.recv::<Position>().await.unwrap().0, round);
                }
            }
            counts.push(on_shard.load(SeqCst));
        }
        // When buffers reach their final sizes depends on timing; an allocation for each message would show in every stretch.
        assert!(
            counts.windows(2).any(|pair| pair[0] == pair[1]),
            "200 messages always allocated: {counts:?}"
        );
    }
}

#[test]
fn the_memory_of_a_burst_is_freed_although_the_server_stays_busy() {
    let app =
        App::<()>::new().on_raw(1, |cx, _, frame| cx.send(&frame)).on(|cx, _, Position(of)| {
            (0..1000).try_for_each(|room| cx.join(format!("room {room} of {of}")))
        });
    let simulation = Simulation::new(Server::new(app)).unwrap();
    let (talker, visitors) = (simulation.connect(), [(); 20].map(|()| simulation.connect()));
    let live_after_chatting = || {
        for _ in 0..14 {
            talker.send(&Frame::new(1, "hello")).unwrap();
            simulation.advance(Duration::from_millis(500));
            while talker.poll().is_some() {}
        }
        counting::LIVE_BYTES.get()
    };
    let before = live_after_chatting();
    (0..).zip(&visitors).for_each(|(number, visitor)| visitor.send(&Position(number)).unwrap());
    let burst = live_after_chatting() - before;
    visitors.iter().for_each(|visitor| visitor.finish());
    let left = live_after_chatting() - before;
    assert!(burst > 4 << 20 && left < burst / 20, "{left} of {burst} bytes are left");
}
