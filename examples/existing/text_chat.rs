//! `len16`: a length, then UTF-8 text. Each line goes to everyone.

use framewire::{App, Audience};

framewire::include_schema!("len16");

pub fn app() -> App {
    App::new().on(|cx, _, line: Line| cx.broadcast(Audience::EVERYONE, &line))
}
