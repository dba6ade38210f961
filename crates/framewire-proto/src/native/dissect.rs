//! The native wire's side of the [`Dissector`](crate::dissector::Dissector).

use super::control::Control;
use super::frame::{Header, decode_message, split_message};
use super::intake::read_preface;
use super::{MAGIC, VERSION};
use crate::codec::Scratch;
use crate::dissector::{Content, Part, Parts, Value};
use crate::{Kind, Violation, varint};
use std::time::Duration;

const PREFACE: usize = MAGIC.len() + 1;

/// No frame has the magic's first byte as its type, so a preface is welcome before any of them.
#[inline]
pub(crate) fn frame_len(
    bytes: &[u8],
    is_first: bool,
    max_message: usize,
) -> Result<Option<usize>, Violation> {
    let type_byte = bytes[0];
    let is_known = Header { type_byte, payload: 0, len: 0 }.carries_message()
        || !matches!(Control::read(type_byte, &[]), Err(Violation::UnexpectedFrame(_)));
    if is_known {
        Ok(Header::read(bytes, max_message)?.map(|h| h.len).filter(|len| *len <= bytes.len()))
    } else if is_first || type_byte == MAGIC[0] {
        Ok(read_preface(bytes)?.then_some(PREFACE))
    } else {
        Err(Violation::UnexpectedFrame(type_byte))
    }
}

#[inline]
pub(crate) fn content<'a>(
    frame: &'a [u8],
    max_message: usize,
    scratch: &'a mut Scratch,
) -> Result<Content<'a>, Violation> {
    if frame.starts_with(&MAGIC) {
        let fields = vec![("version", Value::Number(VERSION.into()))];
        return Ok(Content::Control { name: "preface", fields });
    }
    let header = Header::of(frame).ok_or(Violation::Truncated(frame.len()))?;
    if header.carries_message() {
        decode_message(header, frame, max_message, scratch).map(Content::Message)
    } else {
        Control::read(header.type_byte, &frame[header.payload..]).map(describe)
    }
}

fn describe(control: Control) -> Content<'static> {
    use Value::{Number, Text};
    let millis = |span: Duration| Number(span.as_millis() as u64);
    let (name, fields) = match control {
        Control::Ack(count) => ("ack", vec![("count", Number(count))]),
        Control::Ping(stamp) => ("ping", vec![("stamp", Number(stamp))]),
        Control::Pong(stamp) => ("pong", vec![("stamp", Number(stamp))]),
        Control::Close(reason) => (
            "close",
            vec![("code", Text(reason.kind.name().into())), ("reason", Text(reason.detail))],
        ),
        Control::Bye => ("bye", vec![]),
        Control::Hello { window, hello } => (
            "hello",
            vec![
                ("window", Number(window)),
                ("version", Text(hello.version)),
                ("credential_bytes", Number(hello.credential.len() as u64)),
            ],
        ),
        Control::Welcome { ticket, window, timing, address } => (
            "welcome",
            vec![
                ("locator", Text(hex::encode(ticket.locator))),
                ("window", Number(window)),
                ("heartbeat_ms", millis(timing.heartbeat)),
                ("silence_ms", millis(timing.silence)),
                ("resume_window_ms", millis(timing.resume_window)),
                ("address", Text(address)),
            ],
        ),
        Control::Resume(resume) => (
            "resume",
            vec![
                ("locator", Text(hex::encode(resume.ticket.locator))),
                ("attempt", Number(resume.attempt)),
                ("count", Number(resume.received)),
            ],
        ),
        Control::Resumed { received } => ("resumed", vec![("count", Number(received))]),
        Control::Retry { address } => ("retry", vec![("address", Text(address))]),
    };
    Content::Control { name, fields }
}

pub(crate) fn parts(frame: &[u8]) -> Vec<Part<'static>> {
    let mut parts = Parts::new();
    if let Some(rest) = frame.strip_prefix(&MAGIC) {
        parts.add("magic", MAGIC.len(), None);
        rest.iter().take(1).for_each(|version| parts.add("version", 1, Some((*version).into())));
        return parts.list;
    }
    let add_varint = |parts: &mut Parts<'static>, name, max| {
        let rest = &frame[parts.end()..];
        match varint::read(rest, max, name) {
            Ok(Some((value, size))) => parts.add(name, size, Some(value.into())),
            _ => parts.add(name, rest.len().min(max), None),
        }
    };
    parts.add("type", 1, Some(frame[0].into()));
    add_varint(&mut parts, "length", varint::SHORT);
    let Some(header) = Header::of(frame) else { return parts.list };
    if header.carries_message() {
        add_varint(&mut parts, "id", varint::LONG);
        match split_message(header, frame).map(|message| message.kind) {
            Ok(Kind::Message) | Err(_) => {}
            Ok(Kind::Latest(_)) => add_varint(&mut parts, "key", varint::LONG),
            Ok(_) => add_varint(&mut parts, "request", varint::LONG),
        }
    }
    parts.add_until("payload", header.len);
    parts.list
}
