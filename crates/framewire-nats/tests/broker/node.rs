//! The server that the tests run. Its messages are lines of text.

use clap::Parser;
use framewire::body::{BodyError, Packing};
use framewire::{App, AsyncCx, Audience, Fault, Frame, Id, Message, Result, Room, RoomCx};
use framewire::{RoomRoutes, Server, SessionId, Wire};
use framewire_nats::{Nats, NatsArgs};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

#[derive(Parser)]
struct Args {
    #[arg(long, default_value = "native")]
    wire: Wire,
    /// A broker's URL, to be used with a repair buffer of 1 MiB.
    #[arg(long)]
    forgetful: Option<String>,
    #[command(flatten)]
    cluster: NatsArgs,
}

struct Line<const ID: i64>(String);

impl<const ID: i64> Message for Line<ID> {
    const ID: Id = Id::new(ID);
    const NAME: &'static str = "Line";

    fn encode(&self, _: &Packing, out: &mut Vec<u8>) -> Result<(), BodyError> {
        out.extend(self.0.bytes());
        Ok(())
    }

    fn decode(body: &[u8], _: &Packing) -> Result<Self, BodyError> {
        Ok(Self(String::from_utf8_lossy(body).into()))
    }
}

/// Repeats what its members say.
struct Table;

impl Room for Table {
    type Params = ();
    type Guest = ();

    fn open(_: &mut RoomCx, (): ()) -> Result<Self> {
        Ok(Self)
    }

    fn routes(routes: &mut RoomRoutes<'_, Self>) {
        routes.on(|_, cx, _, Line::<2>(line)| {
            if line == "game over" {
                cx.close();
            }
            cx.broadcast(&Frame::new(1, &line))
        });
    }

    fn on_leave(&mut self, cx: &mut RoomCx, _: SessionId) -> Result {
        cx.broadcast(&Frame::new(1, "someone left"))
    }
}

fn record(event: &str) {
    let time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    println!("{event} at {}", time.as_micros());
}

async fn obey(cx: &mut AsyncCx, _: &mut (), Line(line): Line<1>) -> Result {
    let answer = match line.split('|').collect::<Vec<_>>()[..] {
        ["say", room, text] => return cx.broadcast(room, &Frame::new(1, text)),
        ["shout", text] => return cx.broadcast(Audience::EVERYONE, &Frame::new(1, text)),
        ["tell", account, text] => {
            return cx.send_to_account(account, &Frame::new(1, text)).await.map(drop);
        }
        ["spend"] => {
            record("spent");
            return Ok(());
        }
        ["join", room] => cx.join(room).map(|()| "joined".into())?,
        ["claim", account] => {
            cx.claim(account).await?;
            record("claimed");
            "claimed".into()
        }
        ["find", account] => {
            format!("{:?}", cx.send_to_account(account, &Frame::new(1, "found")).await?)
        }
        ["enter", name] => {
            let room = cx.handle().named_room::<Table>(name, ()).await?;
            cx.enter::<Table>(room, ()).await?;
            room.to_string()
        }
        ["who"] => cx.id().to_string(),
        _ => return Err(Fault::internal("no such command")),
    };
    cx.send(&Frame::new(1, &answer))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::io::Result<()> {
    let args = Args::parse();
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_ansi(false).init();
    let app = App::new()
        .on_async(obey)
        .room::<Table>()
        .on_departure(|cx, _, _, departure| cx.send(&Frame::new(1, &format!("{departure:?}"))))
        .on_disconnect(async |cx, (), _| {
            if cx.account().is_some() {
                cx.sleep(Duration::from_millis(30)).await;
                record("saved");
            }
            Ok(())
        });
    let limits = framewire::Limits { broadcast_rate: 1 << 30, ..Default::default() };
    let mut server = Server::new(app).wire(args.wire).limits(limits).threads(2);
    if let Some(url) = args.forgetful {
        server = server.cluster(Nats::new(url).repair_buffer(1 << 20));
    }
    let running = args.cluster.apply(server).listen("tcp://127.0.0.1:0").start().await?;
    let address = running.addresses()[0].to_string();
    let stopped = running.until_signal()?;
    println!("listening on {address}");
    stopped.await
}
