//! `sealed16`: protobuf under zlib, XOR and a CRC, none of which a handler sees.
//! Grown-ups are introduced to everyone.

use framewire::{App, Audience};
use sealed16::Person;

framewire::include_schema!("sealed16");

pub fn app() -> App {
    App::new().on(|cx, _, person: Person| match person.age {
        18.. => cx.broadcast(Audience::EVERYONE, &person),
        _ => cx.send(&person),
    })
}
