//! A small real game: four players race for coins. `arena.proto` describes it from a client's side.

mod accounts;
pub mod bot;
mod game;
mod matchmaker;
mod session;

/// The messages of `arena.proto`.
pub mod messages {
    framewire::include_schema!("arena");
}

pub use accounts::Accounts;
pub use game::Rules;
pub use session::Player;

use framewire::{App, Message};

/// The whole game, for the native wire or any layout with ids.
pub fn app(accounts: Accounts, rules: Rules) -> App<Player> {
    App::new()
        .provide(accounts)
        .provide(rules)
        .gate([messages::Login::ID])
        .on_request_async(session::log_in)
        .on_request_async(session::whisper)
        .on_request_async(session::queue)
        .on_request_async(session::join)
        .on_departure(session::depart)
        .on_disconnect(session::save)
        .room::<matchmaker::Matchmaker>()
        .room::<game::Match>()
}
