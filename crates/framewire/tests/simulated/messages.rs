//! Messages written by hand, and other things that the tests share.

use framewire::body::{BodyError, Packing, decode_text};
use framewire::client::Event;
use framewire::testing::{Player, Simulation};
use framewire::{App, Id, Message, Request, Server, Wire};
use std::sync::{Arc, Mutex};
use std::time::Duration;

macro_rules! text_messages {
    ($($name:ident = $id:literal),*) => {$(
        #[derive(Debug, PartialEq)]
        pub struct $name(pub String);

        impl Message for $name {
            const ID: Id = Id::new($id);
            const NAME: &'static str = stringify!($name);

            fn encode(&self, _: &Packing, out: &mut Vec<u8>) -> Result<(), BodyError> {
                out.extend_from_slice(self.0.as_bytes());
                Ok(())
            }

            fn decode(body: &[u8], _: &Packing) -> Result<Self, BodyError> {
                decode_text(body).map(|text| Self(text.into()))
            }
        }
    )*};
}

text_messages!(Say = 1, Ask = 2, Answer = 3, Login = 4, Move = 5);

impl Request for Ask {
    type Response = Answer;
}

impl Request for Login {
    type Response = Answer;
}

pub fn say(text: impl ToString) -> Say {
    Say(text.to_string())
}

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub fn layout() -> Wire {
    Wire::load("id32-len32").unwrap()
}

pub fn both_wires() -> [Wire; 2] {
    [Wire::native(), layout()]
}

pub fn simulate<S>(app: App<S>, wire: Wire, shards: usize) -> Simulation {
    Simulation::new(Server::new(app).wire(wire).threads(shards)).unwrap()
}

pub fn events(player: &Player) -> Vec<Event> {
    std::iter::from_fn(|| player.poll()).collect()
}

/// The bodies that have arrived so far.
pub fn texts(player: &Player) -> Vec<String> {
    let text = |event| match event {
        Event::Message(packet) => Some(String::from_utf8(packet.body).unwrap()),
        _ => None,
    };
    events(player).into_iter().filter_map(text).collect()
}

/// What happened on the server, in order.
#[derive(Clone, Default)]
pub struct Diary(Arc<Mutex<Vec<String>>>);

impl Diary {
    pub fn note(&self, entry: impl ToString) -> framewire::Result {
        self.0.lock().unwrap().push(entry.to_string());
        Ok(())
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

pub fn note(cx: &framewire::Cx, entry: impl ToString) -> framewire::Result {
    cx.handle().get::<Diary>().note(entry)
}
