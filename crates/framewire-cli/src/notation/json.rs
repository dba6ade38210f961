//! Messages and frames as JSON.

use super::{Notation, Text, kind_words};
use framewire::Direction;
use framewire::proto::Incoming;
use framewire::proto::dissector::{Content, Piece};

/// One line of JSON that is being written.
pub struct JsonObject<'a> {
    out: &'a mut Text,
    is_empty: bool,
}

impl<'a> JsonObject<'a> {
    pub fn new(out: &'a mut Text) -> Self {
        Self { out: out.push("{"), is_empty: true }
    }

    /// The caller writes the value.
    #[inline]
    pub fn key(&mut self, key: &'static str) -> &mut Text {
        let opening = if std::mem::take(&mut self.is_empty) { "\"" } else { ",\"" };
        self.out.push(opening).push(key).push("\":")
    }

    pub fn end_line(self) {
        self.out.push("}\n");
    }
}

impl Notation {
    pub fn json_message(&self, object: &mut JsonObject<'_>, to: Direction, message: &Incoming<'_>) {
        let (shape, frame) = (self.shape(to), &message.frame);
        if shape.has_sub_id {
            object
                .key("id")
                .push("[")
                .number(frame.id.main)
                .push(",")
                .number(frame.id.sub)
                .push("]");
        } else if shape.has_id {
            object.key("id").number(frame.id.main);
        }
        object.key("hex").push("\"").hex(frame.body).push("\"");
        if let Some((kind, number)) = kind_words(message.kind) {
            object.key(kind).number(number);
        }
        if !shape.extras.is_empty() {
            let extras = shape.extras.iter().map(|(index, name)| (name, frame.extras[*index]));
            object.key("extras").json(&serde_json::Value::from_iter(extras));
        }
        if let Some(typed) = self.typed(to, message) {
            object.key("name").json(typed.name);
            match typed.value {
                Ok(value) => object.key("value").json(&value),
                Err(error) => object.key("error").json(&error.to_string()),
            };
        }
    }

    pub fn json_piece(&self, object: &mut JsonObject<'_>, to: Direction, piece: &Piece<'_>) {
        match &piece.content {
            Content::Message(message) => self.json_message(object, to, message),
            Content::Control { name, fields } => {
                object.key("control").json(name);
                for (name, value) in fields {
                    object.key(name).json(value);
                }
            }
            Content::Damaged(violation) | Content::Lost(violation) => {
                object.key("error").json(&violation.to_string());
                if let Some(part) = piece.culprit() {
                    object.key("field").json(part.name);
                }
            }
        }
        object.key("offset").number(piece.offset);
        object.key("size").number(piece.bytes.len());
    }
}
