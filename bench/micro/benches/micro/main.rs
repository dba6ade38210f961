//! The parts of framewire, one at a time. Only `client` uses sockets.

mod bodies;
mod client;
mod framing;
mod pipe;
mod rooms;
mod transforms;

use criterion::{Criterion, criterion_group, criterion_main};
use std::time::Duration;

fn brisk() -> Criterion {
    let criterion = Criterion::default().sample_size(20).nresamples(2000);
    criterion.warm_up_time(Duration::from_millis(100)).measurement_time(Duration::from_millis(400))
}

criterion_group! {
    name = benches;
    config = brisk();
    targets = framing::presets, framing::dribble, transforms::each, bodies::each,
        rooms::many, rooms::per_session, client::echoes
}
criterion_main!(benches);
