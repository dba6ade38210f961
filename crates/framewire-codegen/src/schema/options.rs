//! Reads the options of `framewire.proto` into the model.

use super::sources::{Problems, Sources};
use super::{Field, MessageType};
use framewire_proto::body::Encoding;
use framewire_proto::{Direction, Id};
use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, Value};
use std::collections::HashMap;

pub(super) fn read_messages(sources: &Sources, problems: &mut Problems<'_>) -> Vec<MessageType> {
    let encodings: HashMap<_, _> = (sources.files.iter())
        .map(|file| (file.name(), encoding(&file.options(), "encoding")))
        .collect();
    let mut messages = Vec::new();
    for descriptor in sources.pool.all_messages().filter(|message| !message.is_map_entry()) {
        if let Some(&inherited) = encodings.get(descriptor.parent_file().name()) {
            messages.push(read_message(descriptor, inherited, problems));
        }
    }
    infer_directions(&mut messages);
    messages
}

fn read_message(
    descriptor: MessageDescriptor,
    inherited: Option<Encoding>,
    problems: &mut Problems<'_>,
) -> MessageType {
    let options = descriptor.options();
    let number = |name| option(&options, name).and_then(Value::as_i64);
    let id = number("id").map(|main| Id::pair(main, number("sub_id").unwrap_or(0)));
    if id.is_none()
        && let Some(name) =
            ["sub_id", "response", "to"].into_iter().find(|name| option(&options, name).is_some())
    {
        let text = format!("has (framewire.{name}) but no id; add `option (framewire.id) = ...;`");
        problems.at_message(&descriptor, text);
    }
    let response = option(&options, "response").and_then(Value::as_str).and_then(|name| {
        let found = resolve(&descriptor, name);
        if found.is_none() {
            let remedy = "check the spelling, and import its file";
            let text = format!("has the response {name:?}, which is not a message; {remedy}");
            problems.at_message(&descriptor, text);
        }
        found
    });
    MessageType {
        id,
        direction: match option(&options, "to").and_then(Value::as_enum_number) {
            Some(1) => Some(Direction::ToServer),
            Some(2) => Some(Direction::ToClient),
            _ => None,
        },
        response,
        encoding: encoding(&options, "body").or(inherited).unwrap_or(Encoding::Protobuf),
        tag: option(&options, "tag").and_then(Value::as_u32),
        in_packed: false,
        in_json: false,
        fields: descriptor.fields().map(|field| read_field(field, problems)).collect(),
        descriptor,
    }
}

fn read_field(descriptor: FieldDescriptor, problems: &mut Problems<'_>) -> Field {
    let (options, kind) = (descriptor.options(), descriptor.kind());
    let (natural, signed) = match kind {
        Kind::Bool => (1, false),
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 | Kind::Enum(_) => (4, true),
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => (8, true),
        Kind::Uint32 | Kind::Fixed32 | Kind::Float => (4, false),
        Kind::Uint64 | Kind::Fixed64 | Kind::Double => (8, false),
        Kind::String | Kind::Bytes | Kind::Message(_) => (0, false),
    };
    let mut width = |name, least, applies: bool, to| {
        let width = option(&options, name)?.as_u32()?;
        if !applies {
            let text = format!("has (framewire.{name}), which is for {to}; remove it");
            problems.at_field(&descriptor, text);
        } else if !(least..=8).contains(&width) {
            let text = format!("has (framewire.{name}) = {width}; give {least} to 8 bytes");
            problems.at_field(&descriptor, text);
        }
        u8::try_from(width).ok()
    };
    let is_integer = natural > 0 && !matches!(kind, Kind::Float | Kind::Double);
    let size = width("size", 1, is_integer, "integers, enums and bools").unwrap_or(natural);
    let prefix =
        width("prefix", 0, matches!(kind, Kind::String | Kind::Bytes), "strings and bytes");
    let count = width("count", 0, descriptor.is_list(), "repeated fields");
    // A narrow enum is a C# `byte` or `ushort` enum, unless its values need a sign.
    let signed = match kind {
        Kind::Enum(values) if size < 4 => values.values().any(|value| value.number() < 0),
        _ => signed,
    };
    Field { descriptor, size, signed, prefix, count }
}

/// Where no direction is given, a request goes to the server and its response comes back.
fn infer_directions(messages: &mut [MessageType]) {
    let mut inferred = HashMap::<String, Option<Direction>>::new();
    let mut travels = |message: &MessageDescriptor, way| {
        let known = inferred.entry(message.full_name().to_owned()).or_insert(Some(way));
        *known = known.filter(|&known| known == way);
    };
    for request in &*messages {
        let Some(response) = &request.response else { continue };
        let (there, back) = match request.direction {
            Some(Direction::ToClient) => (Direction::ToClient, Direction::ToServer),
            _ => (Direction::ToServer, Direction::ToClient),
        };
        travels(&request.descriptor, there);
        travels(response, back);
    }
    for message in messages {
        if let Some(&way) = inferred.get(message.descriptor.full_name())
            && option(&message.descriptor.options(), "to").is_none()
        {
            message.direction = way;
        }
    }
}

/// Looks a name up as protobuf does: from the innermost scope outwards.
fn resolve(from: &MessageDescriptor, name: &str) -> Option<MessageDescriptor> {
    let pool = from.parent_pool();
    let scopes = std::iter::successors(Some(from.full_name()), |scope| {
        scope.rsplit_once('.').map(|(outer, _)| outer)
    });
    scopes
        .map(|scope| format!("{scope}.{name}"))
        .chain([name.to_owned()])
        .find_map(|full_name| pool.get_message_by_name(&full_name))
}

fn encoding(options: &DynamicMessage, name: &str) -> Option<Encoding> {
    use Encoding::{Json, Packed, Protobuf, Raw, Text};
    let number = usize::try_from(option(options, name)?.as_enum_number()?).ok()?;
    [Protobuf, Packed, Json, Text, Raw].get(number).copied()
}

fn option<'a>(options: &'a DynamicMessage, name: &str) -> Option<&'a Value> {
    let mut set = options.extensions();
    set.find(|(option, _)| option.full_name().strip_prefix("framewire.") == Some(name))
        .map(|(_, value)| value)
}

/// Whether a field has any of the options that only packed bodies use.
pub(super) fn has_width(field: &Field) -> bool {
    field.prefix.or(field.count).is_some() || option(&field.descriptor.options(), "size").is_some()
}
