//! `id32-len32`: a nested record, as `BinaryWriter` packs it. Players share theirs with everyone.

use framewire::{App, Audience, Fault};
use id32_len32::Player;

framewire::include_schema!("id32-len32");

/// The state is the player id that the session first used.
pub fn app() -> App<Option<i32>> {
    App::<Option<i32>>::new().on(|cx, own_id, record: Player| {
        if *own_id.get_or_insert(record.player_id) != record.player_id {
            return Err(Fault::reject(1, "a session cannot change its player id"));
        }
        cx.broadcast(Audience::EVERYONE, &record)
    })
}
