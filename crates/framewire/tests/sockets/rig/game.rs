//! The application under test. A room's name is one byte, which leads the body.

use framewire::body::{BodyError, Packing};
use framewire::{App, Audience, Frame, Id, Message, Request};
use std::sync::Arc;
use tokio::sync::Semaphore;

pub const ECHO: i32 = 1;
/// Echoes once joined.
pub const JOIN: i32 = 2;
pub const TO_ROOM: i32 = 3;
pub const TO_OTHERS: i32 = 4;
/// Echoes, then kicks the sender.
pub const KICK: i32 = 5;
pub const PANIC: i32 = 6;
/// Answers with the sender's address.
pub const WHO: i32 = 7;
/// Echoes once the test has opened the turnstile.
pub const WAIT: i32 = 8;

pub fn game() -> App {
    App::new()
        .on_raw(ECHO, |cx, _, frame| cx.reply(&frame))
        .on_raw(JOIN, |cx, _, frame| cx.join(&frame.body[..1]).and_then(|()| cx.reply(&frame)))
        .on_raw(TO_ROOM, |cx, _, frame| cx.broadcast(&frame.body[..1], &frame))
        .on_raw(TO_OTHERS, |cx, _, frame| {
            cx.broadcast(Audience::room(&frame.body[..1]).except(cx.id()), &frame)
        })
        .on_raw(KICK, |cx, _, frame| {
            cx.reply(&frame)?;
            cx.kick(cx.id(), "you asked for it");
            Ok(())
        })
        .on_raw(PANIC, |_, _, _| panic!("a bug in the game"))
        .on_raw(WHO, |cx, _, _| cx.reply(&Frame::new(WHO, &cx.peer().to_string())))
        .on_request_async(async |cx, _, wait: Wait| {
            cx.handle().get::<Arc<Semaphore>>().acquire().await?.forget();
            Ok(wait)
        })
}

#[derive(Debug, PartialEq)]
pub struct Wait(pub Vec<u8>);

impl Message for Wait {
    const ID: Id = Id::new(WAIT as i64);
    const NAME: &'static str = "Wait";

    fn encode(&self, _: &Packing, out: &mut Vec<u8>) -> Result<(), BodyError> {
        out.extend_from_slice(&self.0);
        Ok(())
    }

    fn decode(body: &[u8], _: &Packing) -> Result<Self, BodyError> {
        Ok(Self(body.into()))
    }
}

impl Request for Wait {
    type Response = Self;
}

/// A body of `len` bytes for `room`, which says who sent it and how many came before.
pub fn numbered(room: u8, sender: u8, number: u32, len: usize) -> Vec<u8> {
    [&[room, sender][..], &number.to_le_bytes(), &super::noise(number.into(), len - 6)].concat()
}

/// Checks that each sender's [`numbered`] bodies come whole, once and in order.
pub struct Tally([u32; 256]);

impl Tally {
    pub fn new() -> Self {
        Self([0; 256])
    }

    #[track_caller]
    pub fn check(&mut self, body: &[u8]) {
        let (room, sender) = (body[0], body[1]);
        let next = &mut self.0[usize::from(sender)];
        assert_eq!(u32::from_le_bytes(body[2..6].try_into().unwrap()), *next, "from {sender}");
        assert!(body == numbered(room, sender, *next, body.len()), "a body has changed");
        *next += 1;
    }
}
