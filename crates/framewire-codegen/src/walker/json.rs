//! A message's fields as JSON. Protobuf's own mapping would quote 64-bit numbers, rename fields
//! and hide defaults, and no hand-written game client does any of that.

use framewire_proto::body::BodyError;
use prost_reflect::{
    Cardinality, DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, ReflectMessage, Value,
};
use serde_json::Value as Json;
use std::str::FromStr;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    /// For people: bytes as hex, enums by name, and an unknown key is a mistake.
    Shown,
    /// A JSON body, as generated code has it: bytes and enums as numbers, unknown keys skipped.
    Body,
}

impl Dialect {
    pub fn write(self, message: &DynamicMessage) -> Json {
        let descriptor = message.descriptor();
        let present = descriptor.fields().filter(|field| {
            !field.supports_presence()
                || field.cardinality() == Cardinality::Required
                || message.has_field(field)
        });
        let entry = |field: FieldDescriptor| match message.get_field(&field).as_ref() {
            // A required message may hold itself, so a missing one is not filled in.
            Value::Message(_) if !message.has_field(&field) => {
                (self == Self::Shown).then(|| (field.name().to_owned(), Json::Null))
            }
            value => Some((field.name().to_owned(), self.write_value(&field.kind(), value))),
        };
        present.filter_map(entry).collect()
    }

    fn write_value(self, kind: &Kind, value: &Value) -> Json {
        let shown = self == Self::Shown;
        match value {
            Value::Bool(flag) => (*flag).into(),
            Value::I32(number) => (*number).into(),
            Value::I64(number) => (*number).into(),
            Value::U32(number) => (*number).into(),
            Value::U64(number) => (*number).into(),
            // By way of text, or 0.1 would be widened to 0.10000000149011612.
            Value::F32(number) => self.write_float(number.to_string().parse().unwrap_or(f64::NAN)),
            Value::F64(number) => self.write_float(*number),
            Value::String(text) => text.as_str().into(),
            Value::Bytes(bytes) if shown => hex::encode(bytes).into(),
            Value::Bytes(bytes) => bytes[..].into(),
            Value::EnumNumber(number) => (kind.as_enum().filter(|_| shown))
                .and_then(|values| values.get_value(*number))
                .map_or((*number).into(), |value| value.name().into()),
            Value::Message(message) => self.write(message),
            Value::List(items) => items.iter().map(|item| self.write_value(kind, item)).collect(),
            Value::Map(entries) => {
                let entry = kind.as_message().expect("a map's kind is its entry");
                let kind = entry.map_entry_value_field().kind();
                let mut entries: Vec<_> = entries.iter().collect();
                entries.sort_by_key(|&(key, _)| key);
                let pairs = entries.into_iter().map(|(key, value)| {
                    (
                        text_of(&self.write_value(&kind, &key.clone().into())),
                        self.write_value(&kind, value),
                    )
                });
                pairs.collect()
            }
        }
    }

    fn write_float(self, number: f64) -> Json {
        if number.is_finite() || self == Self::Body {
            number.into()
        } else {
            number.to_string().into()
        }
    }

    pub fn read(
        self,
        descriptor: &MessageDescriptor,
        json: &Json,
    ) -> Result<DynamicMessage, BodyError> {
        let mut message = DynamicMessage::new(descriptor.clone());
        for (key, json) in json.as_object().ok_or_else(|| expected("an object", json))? {
            match descriptor.get_field_by_name(key) {
                Some(field) if !json.is_null() => {
                    let value =
                        self.read_field(&field, json).map_err(|error| error.in_field(key))?;
                    self.check_one_case(&message, &field)?;
                    message.set_field(&field, value);
                }
                None if self == Self::Shown => return Err(unknown_field(descriptor, key)),
                _ => {}
            }
        }
        Ok(message)
    }

    fn check_one_case(
        self,
        message: &DynamicMessage,
        field: &FieldDescriptor,
    ) -> Result<(), BodyError> {
        let oneof = field.containing_oneof().filter(|_| self == Self::Shown);
        match oneof.and_then(|oneof| oneof.fields().find(|case| message.has_field(case))) {
            Some(other) => Err(BodyError::new(format_args!(
                "{} and {} are cases of a oneof; give only one",
                other.name(),
                field.name()
            ))),
            None => Ok(()),
        }
    }

    fn read_field(self, field: &FieldDescriptor, json: &Json) -> Result<Value, BodyError> {
        match field.kind() {
            Kind::Message(entry) if field.is_map() => {
                let keys = entry.map_entry_key_field().kind();
                let values = entry.map_entry_value_field().kind();
                let entries = json.as_object().ok_or_else(|| expected("an object", json))?;
                let pairs = entries.iter().map(|(text, json)| {
                    let key = self.read_value(&keys, &text.as_str().into())?.into_map_key();
                    let value =
                        self.read_value(&values, json).map_err(|error| error.in_field(text))?;
                    Ok((key.expect("protobuf allows only such keys"), value))
                });
                pairs.collect::<Result<_, _>>().map(Value::Map)
            }
            kind if field.is_list() => {
                read_list(json, |item| self.read_value(&kind, item)).map(Value::List)
            }
            kind => self.read_value(&kind, json),
        }
    }

    fn read_value(self, kind: &Kind, json: &Json) -> Result<Value, BodyError> {
        Ok(match kind {
            Kind::Bool => Value::Bool(parse(json, "true or false")?),
            Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => Value::I32(parse(json, "an int32")?),
            Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => Value::I64(parse(json, "an int64")?),
            Kind::Uint32 | Kind::Fixed32 => Value::U32(parse(json, "a uint32")?),
            Kind::Uint64 | Kind::Fixed64 => Value::U64(parse(json, "a uint64")?),
            Kind::Float => Value::F32(parse(json, "a number")?),
            Kind::Double => Value::F64(parse(json, "a number")?),
            Kind::String => {
                Value::String(json.as_str().ok_or_else(|| expected("a string", json))?.to_owned())
            }
            Kind::Bytes if self == Self::Shown => {
                let bytes = json.as_str().and_then(|text| hex::decode(text).ok());
                Value::Bytes(bytes.ok_or_else(|| expected("a string of hex", json))?.into())
            }
            Kind::Bytes => {
                Value::Bytes(read_list::<u8>(json, |item| parse(item, "a byte"))?.into())
            }
            Kind::Enum(values) => match json
                .as_str()
                .and_then(|name| values.get_value_by_name(name))
            {
                Some(value) => Value::EnumNumber(value.number()),
                None => Value::EnumNumber(parse(json, &format!("a value of {}", values.name()))?),
            },
            Kind::Message(part) => Value::Message(self.read(part, json)?),
        })
    }
}

fn read_list<T>(
    json: &Json,
    read_item: impl Fn(&Json) -> Result<T, BodyError>,
) -> Result<Vec<T>, BodyError> {
    let items = json.as_array().ok_or_else(|| expected("an array", json))?.iter().enumerate();
    items.map(|(index, item)| read_item(item).map_err(|error| error.in_item(index))).collect()
}

/// Takes a scalar bare or in quotes, which map keys, `"NaN"` and JavaScript's big integers need.
fn parse<T: FromStr>(json: &Json, wanted: &str) -> Result<T, BodyError> {
    text_of(json).parse().map_err(|_| expected(wanted, json))
}

fn text_of(json: &Json) -> String {
    json.as_str().map_or_else(|| json.to_string(), str::to_owned)
}

fn expected(wanted: &str, found: &Json) -> BodyError {
    BodyError::new(format_args!("expected {wanted}, found {:.40}", found.to_string()))
}

fn unknown_field(message: &MessageDescriptor, key: &str) -> BodyError {
    let known: Vec<_> = message.fields().map(|field| field.name().to_owned()).collect();
    let (name, known) = (message.name(), known.join(", "));
    BodyError::new(format_args!("{name} has no field {key:?}; it has: {known}"))
}
