//! The rules that a schema must keep, beyond protobuf's own.

use super::sources::Problems;
use super::{Field, MessageType, Schema};
use crate::Error;
use framewire_proto::body::Encoding;
use framewire_proto::{Id, Wire};
use prost_reflect::{Cardinality, FieldDescriptor, Kind, Syntax};
use std::collections::HashMap;

pub(super) fn check(schema: &Schema, wire: Option<&Wire>) -> Result<(), Error> {
    let mut problems = schema.sources.problems();
    let mut finished = HashMap::new();
    for message in schema.messages() {
        if let Some(id) = message.id {
            check_id(schema, message, id, wire, &mut problems);
            check_response(schema, message, &mut problems);
            check_single_field(message, &mut problems);
        }
        if message.in_packed {
            for field in &message.fields {
                check_packable(&field.descriptor, &mut problems);
            }
            check_finite(schema, message, &mut finished, &mut problems);
        } else if message.id.is_some() {
            check_no_packed_options(message, &mut problems);
        }
    }
    problems.into_result()
}

fn check_id(
    schema: &Schema,
    message: &MessageType,
    id: Id,
    wire: Option<&Wire>,
    problems: &mut Problems<'_>,
) {
    let mut earlier = schema.with_id(id).take_while(|other| other.descriptor != message.descriptor);
    let same_way = |other: &&MessageType| {
        other.direction.zip(message.direction).is_none_or(|(theirs, ours)| theirs == ours)
    };
    if let Some(MessageType { descriptor: other, .. }) = earlier.find(same_way) {
        let (name, place) = (other.name(), schema.place(&other.parent_file(), other.path()));
        let text = format!(
            "has id {id}, as does {name} ({place}), in the same direction; change one id or, if \
             they travel opposite ways, give each `option (framewire.to) = SERVER;` or `CLIENT`"
        );
        problems.at_message(&message.descriptor, text);
    }
    if let Some(wire) = wire
        && let Err(cause) =
            message.direction.map_or_else(|| wire.check_id(id), |way| wire.check_id_to(way, id))
    {
        let remedy = if wire.has_id() { "change the id or the wire" } else { "use id 0" };
        let text = format!("has id {id}, which the wire cannot carry: {cause}; {remedy}");
        problems.at_message(&message.descriptor, text);
    }
}

fn check_response(schema: &Schema, request: &MessageType, problems: &mut Problems<'_>) {
    let Some(response) = &request.response else { return };
    let fault = match schema.message(response.full_name()) {
        None | Some(MessageType { id: None, .. }) => {
            "has no id; give it `option (framewire.id)`, which may be the request's"
        }
        Some(MessageType { direction: way @ Some(_), .. }) if *way == request.direction => {
            "travels the same way; correct (framewire.to) on one of them"
        }
        Some(_) => return,
    };
    let text = format!("has the response {}, which {fault}", response.name());
    problems.at_message(&request.descriptor, text);
}

fn check_single_field(message: &MessageType, problems: &mut Problems<'_>) {
    let (encoding, kind, example) = match message.encoding {
        Encoding::Text => ("TEXT", Kind::String, "string text"),
        Encoding::Raw => ("RAW", Kind::Bytes, "bytes data"),
        _ => return,
    };
    if !matches!(&message.fields[..], [Field { descriptor, .. }]
        if descriptor.kind() == kind && !descriptor.is_list() && !may_be_absent(descriptor))
    {
        let text = format!(
            "is {encoding}, so it needs exactly one field, such as `{example} = 1;`; \
             or choose another encoding with (framewire.body)"
        );
        problems.at_message(&message.descriptor, text);
    }
}

fn check_packable(field: &FieldDescriptor, problems: &mut Problems<'_>) {
    let proto2 = field.parent_file().syntax() == Syntax::Proto2;
    let (what, remedy) = if field.is_map() {
        ("a map", "use a repeated message with a key and a value")
    } else if field.containing_oneof().is_some_and(|oneof| !oneof.is_synthetic()) {
        ("in a oneof", "use one message for each case")
    } else if may_be_absent(field) {
        ("optional", if proto2 { "make it `required`" } else { "remove `optional`" })
    } else {
        return;
    };
    problems.at_field(field, format!("is {what}, which PACKED cannot express; {remedy}"));
}

fn may_be_absent(field: &FieldDescriptor) -> bool {
    let proto2 = field.parent_file().syntax() == Syntax::Proto2;
    field.containing_oneof().is_some() || proto2 && field.cardinality() == Cardinality::Optional
}

/// A packed struct is always present, so one that holds itself would never end.
/// `finished` is false for the messages that are being searched.
fn check_finite<'a>(
    schema: &'a Schema,
    message: &'a MessageType,
    finished: &mut HashMap<&'a str, bool>,
    problems: &mut Problems<'_>,
) {
    let name = message.descriptor.full_name();
    if finished.contains_key(name) {
        return;
    }
    finished.insert(name, false);
    for field in message.fields.iter().map(|field| &field.descriptor) {
        if let (Kind::Message(part), false) = (field.kind(), field.is_list())
            && let Some(part) = schema.message(part.full_name())
        {
            if finished.get(part.descriptor.full_name()) == Some(&false) {
                let text =
                    "makes a struct hold itself, which never ends in PACKED; make it `repeated`";
                problems.at_field(field, text);
            }
            check_finite(schema, part, finished, problems);
        }
    }
    finished.insert(name, true);
}

/// Catches a forgotten `PACKED`, which would otherwise send other bytes than the user described.
fn check_no_packed_options(message: &MessageType, problems: &mut Problems<'_>) {
    if message.tag.is_some() || message.fields.iter().any(super::options::has_width) {
        let text = "has options for packed bodies, but another encoding; \
                    add `option (framewire.encoding) = PACKED;` to the file, or remove them";
        problems.at_message(&message.descriptor, text);
    }
}
