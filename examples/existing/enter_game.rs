//! `len32be-id32`: big-endian requests and responses, after entering the game.
//!
//! The format has no credential, so anyone can enter under any `uid`.

use framewire::{App, Message};
use len32be_id32::{EnterGame, EnteredGame, Nudge, Probe, ProbeReply};

framewire::include_schema!("len32be-id32");

pub fn app() -> App {
    App::new()
        .gate([EnterGame::ID])
        .on_request_async(async |cx, _, EnterGame { uid }| {
            cx.claim(uid).await?;
            cx.admit();
            Ok(EnteredGame {})
        })
        .on_request(|_, _, Probe { small, large, text }| Ok(ProbeReply { small, large, text }))
        // It only keeps the connection warm.
        .on(|_, _, Nudge {}| Ok(()))
}
