//! Measures what it costs a broadcast to cross nodes, with three nodes in this process.
//!
//! `cargo run --release -p framewire-nats --example crossing -- nats://127.0.0.1:4222`

use framewire::{App, Client, Frame, Handle, Limits, Server};
use framewire_nats::Nats;
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use std::time::{Duration, Instant};
use tokio::time::{interval, sleep, timeout};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const JOIN: i32 = 1;
const SAY: i32 = 2;
const BODY: [u8; 64] = [7; 64];
const SAMPLES: usize = 2000;
const MEMBERS_PER_NODE: usize = 10;

/// Each node has a runtime of its own, as it would in a process of its own.
async fn start_node(nats: Nats) -> Result<(String, Handle)> {
    let app = App::<Vec<u8>>::new()
        .on_raw(JOIN, |cx, room, frame| {
            *room = frame.body.into();
            cx.join(room).and_then(|()| cx.reply(&frame))
        })
        .on_raw(SAY, |cx, room, frame| {
            cx.broadcast(framewire::Audience::room(room).except(cx.id()), &frame)
        });
    let limits = Limits { broadcast_rate: 1 << 30, ..Limits::default() };
    let server =
        Server::new(app).limits(limits).threads(1).listen("tcp://127.0.0.1:0").cluster(nats);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let started = runtime.spawn(server.start());
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    let running = started.await??;
    let node = (running.addresses()[0].to_string(), running.handle());
    tokio::spawn(running.wait());
    Ok(node)
}

async fn member(address: &str, room: &str) -> Result<Client> {
    let client = Client::builder().connect(address).await?;
    client.send(&Frame::new(JOIN, room))?;
    client.next_packet().await?;
    Ok(client)
}

/// From a client on the first node to one on each: the median and 99th percentile, in µs.
/// The two take turns, so that other work on the machine disturbs both alike.
async fn latencies([here, there]: [&str; 2]) -> Result<[[i128; 2]; 2]> {
    let pairs = [
        (member(here, "near").await?, member(here, "near").await?),
        (member(here, "far").await?, member(there, "far").await?),
    ];
    let mut samples = [Vec::new(), Vec::new()];
    for _ in 0..SAMPLES {
        for ((speaker, listener), samples) in pairs.iter().zip(&mut samples) {
            sleep(Duration::from_millis(1)).await;
            let sent = Instant::now();
            speaker.send(&Frame::new(SAY, &BODY))?;
            listener.next_packet().await?;
            samples.push(sent.elapsed().as_micros() as i128);
        }
    }
    Ok(samples.map(|mut samples| {
        samples.sort_unstable();
        [samples[SAMPLES / 2], samples[SAMPLES * 99 / 100]]
    }))
}

/// How many messages of one broadcast's size the broker passes in a second, in bursts of 1,000.
async fn broker_rate(url: &str) -> Result<u64> {
    let (sender, receiver) = (async_nats::connect(url).await?, async_nats::connect(url).await?);
    let subject = async_nats::Subject::from(receiver.new_inbox());
    let mut inbox = receiver.subscribe(subject.clone()).await?;
    receiver.request("$JS.API.INFO", "".into()).await?;
    let (started, mut count) = (Instant::now(), 0.0);
    while started.elapsed() < Duration::from_secs(2) {
        for _ in 0..1000 {
            sender.publish(subject.clone(), bytes::Bytes::from_static(&[7; 128])).await?;
        }
        count += inbox.by_ref().take(1000).count().await as f64;
    }
    Ok((count / started.elapsed().as_secs_f64()) as u64)
}

/// Counts what the nodes publish while a room with members on `nodes` gets `rate` broadcasts a second.
async fn traffic(url: &str, cluster: &str, nodes: &[&str], rate: usize) -> Result {
    let room = &format!("{} at {rate}", nodes.len());
    let speaker = member(nodes[0], room).await?;
    let members = nodes.iter().flat_map(|node| (0..MEMBERS_PER_NODE).map(|_| member(node, room)));
    let members = try_join_all(members).await?;
    sleep(Duration::from_millis(500)).await;
    let observer = async_nats::connect(url).await?;
    let mut published = observer.subscribe(format!("{cluster}.mail.>")).await?;
    observer.request("$JS.API.INFO", "".into()).await?;

    let (count, burst) = (3 * rate, rate.div_ceil(1000));
    let speak = async {
        let mut beat = interval(Duration::from_secs(burst as u64) / rate as u32);
        for _ in 0..count / burst {
            beat.tick().await;
            speaker.ready().await;
            (0..burst).try_for_each(|_| speaker.send(&Frame::new(SAY, &BODY)))?;
        }
        Ok(())
    };
    let listen = members.iter().map(async |member| {
        for _ in 0..count {
            member.next_packet().await?;
        }
        Ok::<_, framewire::client::Error>(())
    });
    tokio::try_join!(speak, try_join_all(listen))?;
    let (mut messages, mut bytes) = (0.0, 0.0);
    while let Ok(Some(message)) = timeout(Duration::from_millis(500), published.next()).await {
        messages += 1.0 / count as f64;
        bytes += message.payload.len() as f64 / count as f64;
    }
    println!("| {rate} | {} | {messages:.2} | {bytes:.0} |", nodes.len() - 1);
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    let url = std::env::args().nth(1).ok_or("give the URL of a nats-server that has JetStream")?;
    let cluster = "framewire-crossing";
    let nodes = try_join_all((0..3).map(|_| start_node(Nats::new(&url).name(cluster)))).await?;
    let at: Vec<_> = nodes.iter().map(|(address, _)| address.as_str()).collect();

    let [near, far] = latencies([at[0], at[1]]).await?;
    println!("| client to client | median, µs | 99th percentile, µs |\n|---|---|---|");
    let added = [far[0] - near[0], far[1] - near[1]];
    for (name, [median, tail]) in [("one node", near), ("two nodes", far), ("added", added)] {
        println!("| {name} | {median} | {tail} |");
    }
    println!(
        "\n| broadcasts a second | other nodes with members | broker messages each | bytes each |"
    );
    println!("|---|---|---|---|");
    for (rate, spread) in [(100, 1), (100, 2), (100, 3), (20_000, 3)] {
        traffic(&url, cluster, &at[..spread], rate).await?;
    }
    println!("\nThe broker alone passes {} messages a second.", broker_rate(&url).await?);
    for (_, node) in &nodes {
        node.drain(Duration::ZERO).await;
    }
    Ok(())
}
