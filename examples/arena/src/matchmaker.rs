//! The queue. It is a named room, so that all shards and nodes share one.

use crate::game::{Match, SEATS};
use crate::messages::Dismissed;
use framewire::{Handle, Result, Room, RoomCx, SessionId};

pub struct Matchmaker {
    waiting: Vec<(SessionId, String)>,
}

impl Room for Matchmaker {
    type Params = ();
    type Guest = String;

    fn open(_: &mut RoomCx, (): ()) -> Result<Self> {
        Ok(Self { waiting: Vec::new() })
    }

    fn on_join(&mut self, cx: &mut RoomCx, member: SessionId, name: String) -> Result {
        self.waiting.push((member, name));
        if self.waiting.len() == SEATS {
            let party = std::mem::take(&mut self.waiting);
            party.iter().for_each(|(member, _)| cx.remove(*member));
            cx.spawn(async |server| start_match(server, party).await);
        }
        Ok(())
    }

    fn on_leave(&mut self, _: &mut RoomCx, member: SessionId) -> Result {
        self.waiting.retain(|(waiting, _)| *waiting != member);
        Ok(())
    }

    fn on_drain(&mut self, cx: &mut RoomCx) -> Result {
        cx.close();
        Ok(())
    }
}

async fn start_match(server: Handle, party: Vec<(SessionId, String)>) -> Result {
    let room = server.open_room::<Match>(()).await;
    for (member, name) in party {
        let is_seated = match room {
            Ok(room) => server.enter::<Match>(room, member, name).await.is_ok(),
            Err(_) => false,
        };
        if !is_seated {
            server.send(member, &Dismissed {}).await?;
        }
    }
    Ok(())
}
