//! The applications that `serve` runs. They use the library as any game does.

use framewire::{App, Audience, Cx, Flow, Frame, Result, Server, Wire};

const ECHO: i64 = 1;
const JOIN: i64 = 2;
const TO_ROOM: i64 = 3;
const TO_OTHERS: i64 = 4;
const MAX_ROOM_NAME: usize = 4;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Builtin {
    /// Id 1 echoes; 2 joins the room named by the body's first 4 bytes; 3 goes to that room, and 4 to all of it but the sender
    Relay,
    /// Each message returns to its sender
    Echo,
    /// Each message goes to every session
    Broadcast,
}

impl Builtin {
    pub fn server(self, wire: &Wire) -> Server {
        match self {
            Self::Relay => Server::new(relay(wire)),
            Self::Echo => Server::new(App::<()>::new().fallback(|cx, _, frame| cx.reply(&frame))),
            Self::Broadcast => Server::new(
                App::<()>::new().fallback(|cx, _, frame| cx.broadcast(Audience::EVERYONE, &frame)),
            ),
        }
    }
}

fn relay(wire: &Wire) -> App<Option<Vec<u8>>> {
    let ids = ECHO..=TO_OTHERS;
    let app =
        ids.clone().fold(App::new(), |app, id| app.on_raw(framewire::Id::new(id), relay_frame));
    if !wire.has_sub_id() {
        return app;
    }
    // The first id decides, whatever the second is.
    app.middleware(move |cx, room, frame| match frame.id.sub != 0 && ids.contains(&frame.id.main) {
        true => relay_frame(cx, room, frame).map(|()| Flow::Skip),
        false => Ok(Flow::Continue),
    })
}

fn relay_frame(cx: &mut Cx, room: &mut Option<Vec<u8>>, frame: Frame<'_>) -> Result {
    match (frame.id.main, &*room) {
        (ECHO, _) => cx.reply(&frame),
        (JOIN, previous) => {
            let name = &frame.body[..frame.body.len().min(MAX_ROOM_NAME)];
            previous
                .iter()
                .filter(|previous| *previous != name)
                .for_each(|previous| cx.leave(previous));
            cx.join(room.insert(name.into()))?;
            cx.reply(&frame)
        }
        (TO_ROOM, Some(room)) => cx.broadcast(room, &frame),
        (_, Some(room)) => cx.broadcast(Audience::room(room).except(cx.id()), &frame),
        (_, None) => Ok(()),
    }
}
