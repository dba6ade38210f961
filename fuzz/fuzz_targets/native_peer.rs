//! A native endpoint, in either role and any phase, against a peer that sends anything.
//!
//! It never panics or spins, delivers nothing past the limit, and holds a bounded inbox.

#![no_main]

use arbitrary::Arbitrary;
use framewire::proto::{CloseKind, Direction, Frame, Kind, Link, Time, Wire};
use framewire_fuzz::{End, WINDOW};
use std::time::Duration;

/// The largest frame is a control frame of 16 KiB.
const MAX_TAIL: usize = 17 * 1024;

#[derive(Arbitrary, Debug)]
enum Step<'a> {
    Bytes(&'a [u8]),
    Preface,
    /// A frame whose length is right.
    Frame(u8, &'a [u8]),
    Send(u8),
    Transmit(u8),
    Wait(u16),
    Cut,
    Close,
}

#[derive(Arbitrary, Debug)]
struct Input<'a> {
    is_server: bool,
    is_established: bool,
    steps: Vec<Step<'a>>,
}

libfuzzer_sys::fuzz_target!(|input: Input<'_>| {
    let [client, server] = match input.is_established {
        true => End::native_pair(),
        false => [Direction::ToServer, Direction::ToClient].map(|to| End::new(&Wire::native(), to)),
    };
    let (mut end, mut now) = (if input.is_server { server } else { client }, Time::ZERO);
    let mut has_ended = false;
    for step in input.steps {
        match step {
            Step::Bytes(bytes) => drop(end.receive(now, bytes)),
            Step::Preface => drop(end.receive(now, b"\xf7FW\xf7\x01")),
            Step::Frame(kind, payload) => {
                let payload = &payload[..payload.len().min(127)];
                end.receive(now, &[&[kind, payload.len() as u8], payload].concat());
            }
            Step::Send(len) => {
                let body = vec![len; len.into()];
                end.endpoint.send(&mut end.codec, Kind::Message, &Frame::new(1, &body)).unwrap();
            }
            Step::Transmit(room) => drop(end.transmit(now, room.into())),
            Step::Wait(millis) => {
                now = now + Duration::from_millis(millis.into());
                end.endpoint.handle_timeout(&mut end.codec, now);
            }
            Step::Cut => {
                end.endpoint.cut(now, CloseKind::ConnectionLost.because(""));
                if !input.is_server {
                    end.endpoint.reconnect(&mut end.codec, now);
                }
            }
            Step::Close => end.endpoint.close(&mut end.codec, now, CloseKind::Closed.because("")),
        }
        if !has_ended {
            match end.drain(now, &mut Vec::new()) {
                Ok(()) => assert!(end.endpoint.unhandled() <= WINDOW + MAX_TAIL),
                Err(reason) => {
                    assert!(!reason.to_string().contains(char::is_control), "{reason:?}");
                    end.endpoint.close(&mut end.codec, now, reason);
                    has_ended = true;
                }
            }
        }
        if end.endpoint.link() == Link::Gone {
            assert!(has_ended, "a session went without a reason");
            break;
        }
    }
});
