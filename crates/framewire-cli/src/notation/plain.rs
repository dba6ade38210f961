//! Messages and frames as people read them.

use super::text::is_printable;
use super::{HEX_PREFIX, Notation, Text, Typed, kind_words};
use anstyle::{AnsiColor, Style};
use framewire::Direction;
use framewire::body::Encoding;
use framewire::proto::Incoming;
use framewire::proto::dissector::{Content, Piece};

impl Text {
    pub const STRONG: Style = Style::new().bold();
    pub const FAINT: Style = Style::new().dimmed();
    pub const WRONG: Style = AnsiColor::Red.on_default().bold();
}

impl Notation {
    /// A message in the form in which `connect` takes it: `3 hello`, or `Say {"text":"hello"}`.
    pub fn plain_message(&self, out: &mut Text, to: Direction, message: &Incoming<'_>) {
        let typed = self.typed(to, message);
        if typed.is_none() {
            self.id(out, to, message);
        }
        self.body(out, message, typed);
    }

    /// A frame on one line, with its size, its kind and its extra fields.
    pub fn plain_piece(&self, out: &mut Text, to: Direction, piece: &Piece<'_>) {
        out.styled(Text::FAINT, |out| {
            let digits = piece.bytes.len().max(1).ilog10() as usize + 1;
            out.pad_to(out.len() + 5usize.saturating_sub(digits));
            out.number(piece.bytes.len()).push(" B  ")
        });
        if let Content::Message(message) = &piece.content {
            if let Some((kind, number)) = kind_words(message.kind) {
                out.push(kind).push("=").number(number).push(" ");
            }
            for (index, name) in &self.shape(to).extras {
                out.escaped(name).push("=").number(message.frame.extras[*index]).push(" ");
            }
            if self.shape(to).has_id {
                self.id(out.push("id "), to, message);
            }
        }
        self.plain_content(out, to, piece);
    }

    /// What a frame says beyond its header.
    pub fn plain_content(&self, out: &mut Text, to: Direction, piece: &Piece<'_>) {
        match &piece.content {
            Content::Message(message) => self.body(out, message, self.typed(to, message)),
            Content::Control { name, fields } => {
                out.styled(Text::FAINT, |out| {
                    fields.iter().fold(out.push(name), |out, (name, value)| {
                        out.push(" ").push(name).push("=").json(value)
                    })
                });
            }
            Content::Damaged(violation) | Content::Lost(violation) => {
                let offset = piece.fault_offset();
                out.styled(Text::WRONG, |out| {
                    out.push("offset ").number(offset).push(": ").escaped(&violation.to_string())
                });
            }
        }
    }

    fn id(&self, out: &mut Text, to: Direction, message: &Incoming<'_>) {
        let (shape, id) = (self.shape(to), message.frame.id);
        if shape.has_id {
            out.styled(Text::STRONG, |out| match shape.has_sub_id {
                true => out.number(id.main).push("/").number(id.sub),
                false => out.number(id.main),
            });
            out.push(" ");
        }
    }

    fn body(&self, out: &mut Text, message: &Incoming<'_>, typed: Option<Typed<'_>>) {
        let Some(Typed { name, value }) = typed else {
            return self.raw_body(out, message.frame.body);
        };
        out.styled(Text::STRONG, |out| out.push(name)).push(" ");
        match value {
            Ok(value) => out.json(&value),
            Err(error) => {
                self.raw_body(out, message.frame.body);
                out.styled(Text::WRONG, |out| out.push(" (").escaped(&error.to_string()).push(")"))
            }
        };
    }

    fn raw_body(&self, out: &mut Text, body: &[u8]) {
        let holds_text = matches!(self.wire.encoding(), Encoding::Text | Encoding::Json);
        match str::from_utf8(body).ok().filter(|text| !text.starts_with(HEX_PREFIX)) {
            Some(text) if holds_text || is_printable(text) => out.escaped(text),
            _ => out.push(HEX_PREFIX).hex(body),
        };
    }
}
