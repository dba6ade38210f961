//! The Rust client beside a bare `Framed` socket, against the same echo server over loopback.

use bytes::Bytes;
use criterion::{Criterion, Throughput};
use framewire::{App, Client, Frame, Running, Server, Wire};
use futures_util::{SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio_util::codec::{Framed, LengthDelimitedCodec};

/// The size of a body, and how many are sent before the echoes are awaited.
const SHAPES: [(usize, usize); 4] = [(32, 1), (32, 1000), (1024, 64), (1_000_000, 1)];

async fn serve(wire: Wire) -> Running {
    let app = App::<()>::new().fallback(|cx, _, frame| cx.reply(&frame));
    Server::new(app).wire(wire).threads(1).listen("tcp://127.0.0.1:0").start().await.unwrap()
}

async fn ours(client: &Client, body: &[u8], count: usize) {
    (0..count).for_each(|_| client.send(&Frame::new(0, body)).unwrap());
    for _ in 0..count {
        assert_eq!(client.next_packet().await.unwrap().body.len(), body.len());
    }
}

async fn theirs(socket: &mut Framed<TcpStream, LengthDelimitedCodec>, body: &Bytes, count: usize) {
    for _ in 0..count {
        socket.feed(body.clone()).await.unwrap();
    }
    SinkExt::<Bytes>::flush(socket).await.unwrap();
    for _ in 0..count {
        assert_eq!(socket.next().await.unwrap().unwrap().len(), body.len());
    }
}

pub fn echoes(criterion: &mut Criterion) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    // This preset is also `LengthDelimitedCodec`'s default format.
    let wires = [("telepathy", Wire::load("telepathy").unwrap()), ("native", Wire::native())];
    let clients = wires.map(|(name, wire)| {
        let server = runtime.block_on(serve(wire.clone()));
        let client = runtime.block_on(Client::builder().wire(wire).connect(&server.addresses()[0]));
        (name, client.unwrap(), server)
    });
    let port = clients[0].2.addresses()[0].port();
    let socket = runtime.block_on(TcpStream::connect(("127.0.0.1", port))).unwrap();
    socket.set_nodelay(true).unwrap();
    let mut socket = Framed::new(socket, LengthDelimitedCodec::new());
    socket.set_backpressure_boundary(128 * 1024);
    for (size, count) in SHAPES {
        let mut body = vec![0; size];
        fastrand::Rng::with_seed(1).fill(&mut body);
        let body = Bytes::from_static(body.leak());
        let mut group = criterion.benchmark_group(format!("client/{count} of {size} B"));
        group.throughput(Throughput::Elements(count as u64));
        for (name, client, _) in &clients {
            group
                .bench_function(*name, |b| b.iter(|| runtime.block_on(ours(client, &body, count))));
        }
        group.bench_function("Framed", |b| {
            b.iter(|| runtime.block_on(theirs(&mut socket, &body, count)))
        });
    }
}
