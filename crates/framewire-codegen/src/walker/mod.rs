//! Bodies as JSON and back, with no generated code. Every encoding goes by way of a
//! [`DynamicMessage`], so a message looks the same whichever it has.

mod json;
mod packed;

use crate::{MessageType, Schema};
use framewire_proto::body::{self, BodyError, Encoding, PackedReader, PackedWriter, Packing};
use json::Dialect;
use prost_reflect::{DynamicMessage, Value};
use serde_json::Value as Json;

/// Shows what follows a packed body's last field. No field can have this name.
const UNREAD: &str = "(unread)";

impl Schema {
    /// A body as a JSON object, in field order, with bytes as hex and enums by name.
    ///
    /// Bytes after the last field of a packed body appear under the key `(unread)`.
    ///
    /// # Panics
    /// `message` must belong to this schema and have an id.
    pub fn decode(
        &self,
        message: &MessageType,
        body: &[u8],
        packing: &Packing,
    ) -> Result<Json, BodyError> {
        let descriptor = &message.descriptor;
        let mut reader = PackedReader::new(body, packing);
        let only_field = |value| {
            let mut fields = DynamicMessage::new(descriptor.clone());
            fields.set_field(&message.fields[0].descriptor, value);
            fields
        };
        let fields = match message.encoding {
            Encoding::Protobuf => {
                DynamicMessage::decode(descriptor.clone(), body).map_err(BodyError::new)?
            }
            Encoding::Packed => packed::read(self, descriptor, &mut reader)?,
            Encoding::Json => Dialect::Body.read(descriptor, &body::decode_json(body)?)?,
            Encoding::Text => only_field(Value::String(body::decode_text(body)?.to_owned())),
            Encoding::Raw => only_field(Value::Bytes(body.to_vec().into())),
        };
        let mut shown = Dialect::Shown.write(&fields);
        if message.encoding == Encoding::Packed && !reader.remaining().is_empty() {
            shown[UNREAD] = hex::encode(reader.remaining()).into();
        }
        Ok(shown)
    }

    /// The body for a JSON object like those of [`decode`](Self::decode).
    ///
    /// Missing fields take their defaults, and an unknown one is an error.
    ///
    /// # Panics
    /// `message` must belong to this schema and have an id.
    pub fn encode(
        &self,
        message: &MessageType,
        value: &Json,
        packing: &Packing,
    ) -> Result<Vec<u8>, BodyError> {
        let fields = Dialect::Shown.read(&message.descriptor, value)?;
        let only_field = || fields.get_field(&message.fields[0].descriptor);
        let mut out = Vec::new();
        match message.encoding {
            Encoding::Protobuf => body::encode_protobuf(&fields, &mut out)?,
            Encoding::Packed => {
                packed::write(self, &fields, &mut PackedWriter::new(packing, &mut out))?
            }
            Encoding::Json => body::json_object::encode(&Dialect::Body.write(&fields), &mut out)?,
            Encoding::Text => out.extend(only_field().as_str().unwrap_or_default().bytes()),
            Encoding::Raw => out.extend(only_field().as_bytes().into_iter().flatten()),
        }
        Ok(out)
    }
}
