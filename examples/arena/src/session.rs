//! What a player can do outside a match.

use crate::Accounts;
use crate::game::Match;
use crate::matchmaker::Matchmaker;
use crate::messages::*;
use framewire::{AsyncCx, CloseReason, Cx, Delivery, Departure, Fault, Result, RoomId};

const MAX_NAME: usize = 24;
const MIN_TOKEN: usize = 16;

/// The state of one session.
#[derive(Default)]
pub struct Player {
    /// Empty until the login has finished.
    name: String,
    matches: u32,
    /// The matchmaker that it last queued with.
    queue: Option<RoomId>,
}

pub async fn log_in(cx: &mut AsyncCx, me: &mut Player, login: Login) -> Result<Welcome> {
    let accounts = cx.handle().get::<Accounts>().clone();
    if !me.name.is_empty() {
        return Err(Fault::reject(Refusal::AlreadyLoggedIn as u32, "you are logged in"));
    } else if !is_name(&login.name) {
        let rule = format!("a name is 1 to {MAX_NAME} ASCII letters, digits, - or _");
        return Err(Fault::reject(Refusal::BadName as u32, rule));
    } else if login.token.len() < MIN_TOKEN {
        let rule = format!("a token is at least {MIN_TOKEN} random characters");
        return Err(Fault::reject(Refusal::BadToken as u32, rule));
    } else if !accounts.verify(&login.name, &login.token).await? {
        return Err(Fault::reject(Refusal::BadToken as u32, "that name has another token"));
    }
    // The claim waits for an older session's save, so it has to come before the load.
    cx.claim(&login.name).await?;
    let welcome = accounts.load(&login.name).await?;
    (me.name, me.matches) = (login.name, welcome.matches);
    cx.admit();
    Ok(welcome)
}

pub async fn save(cx: &mut AsyncCx, me: Player, _: CloseReason) -> Result {
    if !me.name.is_empty() {
        cx.handle().get::<Accounts>().save(&me.name, me.matches).await?;
    }
    Ok(())
}

pub async fn whisper(cx: &mut AsyncCx, me: &mut Player, whisper: Whisper) -> Result<Whispered> {
    let heard = Heard { from: me.name.clone(), text: whisper.text };
    let online =
        is_name(&whisper.to) && cx.send_to_account(whisper.to, &heard).await? == Delivery::Sent;
    Ok(Whispered { online })
}

pub async fn queue(cx: &mut AsyncCx, me: &mut Player, _: Queue) -> Result<Queued> {
    if cx.room::<Match>().is_some() {
        return Ok(Queued { refusal: Refusal::AlreadyPlaying.into() });
    }
    let entered = cx.enter_named::<Matchmaker>("queue", (), me.name.clone()).await;
    me.queue = entered.as_ref().ok().copied().or(me.queue);
    Ok(Queued { refusal: refusal(entered)? })
}

pub async fn join(cx: &mut AsyncCx, me: &mut Player, join: Join) -> Result<Joined> {
    if cx.room::<Match>().is_some() {
        return Ok(Joined { refusal: Refusal::AlreadyPlaying.into() });
    } else if !is_name(&join.name) {
        return Ok(Joined { refusal: Refusal::BadName.into() });
    }
    let name = format!("match {}", join.name);
    let entered = cx.enter_named::<Match>(&name, (), me.name.clone()).await;
    if entered.is_ok() {
        cx.leave_room::<Matchmaker>();
    }
    Ok(Joined { refusal: refusal(entered)? })
}

pub fn depart(cx: &mut Cx, me: &mut Player, room: RoomId, why: Departure) -> Result {
    match (me.queue == Some(room), why) {
        // The matchmaker has picked it for a match.
        (true, Departure::Removed) => {}
        (false, Departure::Closed) => me.matches += 1,
        _ => cx.send(&Dismissed {})?,
    }
    Ok(())
}

fn is_name(name: &str) -> bool {
    (1..=MAX_NAME).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// Refusals travel inside the answer, because on a layout a fault would end the session.
fn refusal(entered: Result<RoomId>) -> Result<i32> {
    match entered {
        Ok(_) => Ok(Refusal::None.into()),
        Err(Fault::Rejected { code, .. }) => Ok(code.try_into()?),
        Err(Fault::Unavailable(_)) => Ok(Refusal::Unavailable.into()),
        Err(fault) => Err(fault),
    }
}
