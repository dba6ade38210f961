//! The Rust names that prost-build gives to a schema's declarations. It does not export them.

use crate::{Error, Schema};
use heck::{ToSnakeCase, ToUpperCamelCase};
use prost_reflect::{FieldDescriptor, FileDescriptor, MessageDescriptor, OneofDescriptor};
use std::collections::HashMap;

const KEYWORDS: &[&str] = &[
    "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "do", "dyn",
    "else", "enum", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let", "loop",
    "macro", "match", "mod", "move", "mut", "override", "priv", "pub", "ref", "return", "static",
    "struct", "trait", "true", "try", "type", "typeof", "unsafe", "unsized", "use", "virtual",
    "where", "while", "yield",
];

pub(super) fn snake(name: &str) -> String {
    identifier(name.to_snake_case())
}

fn camel(name: &str) -> String {
    identifier(name.to_upper_camel_case())
}

fn identifier(name: String) -> String {
    match name.as_str() {
        "crate" | "extern" | "self" | "Self" | "super" => name + "_",
        word if KEYWORDS.contains(&word) => format!("r#{name}"),
        word if word.starts_with(char::is_numeric) => format!("_{name}"),
        _ => name,
    }
}

/// The path of a type, from the root of the generated code.
fn path(full_name: &str) -> String {
    let mut parts = full_name.split('.');
    let name = parts.next_back().map(camel);
    let modules = ["self".to_owned()].into_iter().chain(parts.map(snake));
    modules.chain(name).collect::<Vec<_>>().join("::")
}

pub(super) fn message_path(message: &MessageDescriptor) -> String {
    path(message.full_name())
}

/// The path of the variant that holds `field`.
pub(super) fn variant_path(oneof: &OneofDescriptor, field: &FieldDescriptor) -> String {
    let (parent, name) = (oneof.parent_message(), camel(oneof.name()));
    let taken = parent.child_messages().any(|sibling| camel(sibling.name()) == name)
        || parent.child_enums().any(|sibling| camel(sibling.name()) == name);
    let suffix = if taken { "OneOf" } else { "" };
    format!("{}{suffix}::{}", path(oneof.full_name()), camel(field.name()))
}

/// Refuses names that differ in the schema but not in Rust, such as `hit_points` and `hitPoints`.
pub(super) fn check_distinct(schema: &Schema) -> Result<(), Error> {
    let mut owners = HashMap::<String, String>::new();
    let mut claim = |rust: String, name: &str, file: FileDescriptor, at: &[i32]| {
        owners.insert(rust, name.to_owned()).map_or(Ok(()), |other| {
            let place = schema.place(&file, at);
            Err(Error::new(format_args!(
                "{place}: {name} and {other} are one name in Rust; rename one"
            )))
        })
    };
    for message in schema.messages().iter().map(|message| &message.descriptor) {
        let owner = message_path(message);
        for field in message.fields() {
            let rust = format!("{owner}.{}", snake(field.name()));
            claim(rust, field.name(), field.parent_file(), field.path())?;
        }
        claim(owner, message.name(), message.parent_file(), message.path())?;
    }
    for values in schema.enums() {
        let (owner, prefix) = (path(values.full_name()), camel(values.name()));
        // An alias gets no variant of its own.
        let mut numbers = std::collections::HashSet::new();
        for value in values.values().filter(|value| numbers.insert(value.number())) {
            let whole = camel(value.name());
            let short =
                whole.strip_prefix(&prefix).filter(|rest| rest.starts_with(char::is_uppercase));
            let rust = format!("{owner}.{}", short.unwrap_or(&whole));
            claim(rust, value.name(), value.parent_file(), value.path())?;
        }
        claim(owner, values.name(), values.parent_file(), values.path())?;
    }
    Ok(())
}
