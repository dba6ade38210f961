//! A frame as a table of its fields.

use crate::notation::{Notation, Text};
use framewire::Direction;
use framewire::proto::dissector::{Content, Part, Piece};

/// The bytes that one row shows: as many as the widest number has.
const ROW_BYTES: usize = 8;
const OFFSET_WIDTH: usize = 8;
const BYTES_WIDTH: usize = "00 ".len() * ROW_BYTES + "... ".len();
const NAME_WIDTH: usize = "compressed  ".len();

pub fn write(out: &mut Text, notation: &Notation, to: Direction, number: u64, piece: &Piece<'_>) {
    if number > 1 {
        out.push("\n");
    }
    out.styled(Text::STRONG, |out| out.push("frame ").number(number));
    if !matches!(piece.content, Content::Lost(_)) {
        byte_count(out.push(", "), piece.bytes.len());
    }
    out.push("\n");
    let culprit = piece.culprit();
    for part in piece.parts() {
        if Some(&part) == culprit.as_ref() {
            out.styled(Text::WRONG, |out| row(out, piece, &part).push("  <--"));
        } else {
            row(out, piece, &part);
        }
        out.push("\n");
    }
    match &piece.content {
        Content::Message(message) if message.frame.body.is_empty() && notation.schema.is_none() => {
            out.push("  (no body)");
        }
        _ => notation.plain_content(out.push("  "), to, piece),
    }
    out.push("\n");
}

fn row<'a>(out: &'a mut Text, piece: &Piece<'_>, part: &Part<'_>) -> &'a mut Text {
    let bytes = &piece.bytes[part.range.clone()];
    let end = out.push("  ").len() + OFFSET_WIDTH;
    out.number(piece.offset + part.range.start as u64).push(" ").pad_to(end);

    let end = out.len() + BYTES_WIDTH;
    // The payload of a control frame may hold a secret.
    let is_hidden = part.name == "payload" && matches!(piece.content, Content::Control { .. });
    let shown = if is_hidden { 0 } else { bytes.len().min(ROW_BYTES) };
    for byte in bytes[..shown].chunks(1) {
        out.hex(byte).push(" ");
    }
    out.push(if shown < bytes.len() { "..." } else { "" }).pad_to(end);

    let end = out.len() + NAME_WIDTH;
    out.escaped(part.name);
    match (part.name, part.value) {
        ("checksum" | "type", Some(value)) => out.pad_to(end).display(format_args!("{value:#x}")),
        (_, Some(value)) => out.push(" ").pad_to(end).number(value),
        ("payload", None) => byte_count(out.pad_to(end), bytes.len()),
        (_, None) => out,
    }
}

fn byte_count(out: &mut Text, count: usize) -> &mut Text {
    out.number(count).push(if count == 1 { " byte" } else { " bytes" })
}
