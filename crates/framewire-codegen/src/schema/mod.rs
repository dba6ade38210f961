//! A schema, loaded and checked, in terms that belong to no target language.

mod checks;
mod folders;
mod options;
mod sources;

use crate::Error;
use framewire_proto::body::Encoding;
use framewire_proto::{Direction, Id, Wire};
use prost_reflect::{EnumDescriptor, FieldDescriptor, FileDescriptor, Kind, MessageDescriptor};
use sources::Sources;
use std::collections::HashMap;
use std::path::Path;

/// The messages of some `.proto` files and of all that they import.
#[derive(Debug)]
pub struct Schema {
    name: String,
    sources: Sources,
    messages: Vec<MessageType>,
    by_name: HashMap<String, usize>,
    by_id: HashMap<Id, Vec<usize>>,
}

/// A message, or a plain type if it has no id.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MessageType {
    /// Its names, oneofs and nested types.
    pub descriptor: MessageDescriptor,
    /// The id that it travels under.
    pub id: Option<Id>,
    /// The way that it travels, or `None` for both ways.
    pub direction: Option<Direction>,
    /// The message that answers it, which has an id.
    pub response: Option<MessageDescriptor>,
    /// Its encoding as a whole body. Inside another message, it takes that one's.
    pub encoding: Encoding,
    /// The number before it in a packed body, also when it is the whole body.
    pub tag: Option<u32>,
    /// Whether it is a packed body or a part of one. If so, every field is always present.
    pub in_packed: bool,
    /// Whether it is a JSON body or a part of one.
    pub in_json: bool,
    /// Its fields in the order of their numbers, which is their order in a packed body.
    pub fields: Vec<Field>,
}

/// A field, with how it is packed. Widths are in bytes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Field {
    /// Its name, number and type.
    pub descriptor: FieldDescriptor,
    /// The width of an integer, enum, bool or float; 0 for other types.
    pub size: u8,
    /// Whether an integer or enum is packed with a sign.
    pub signed: bool,
    /// The width of a string's or bytes' length, if not the wire's. 0 is a varint.
    pub prefix: Option<u8>,
    /// The width of a list's count, if not the wire's. 0 is a varint.
    pub count: Option<u8>,
}

impl Schema {
    /// Loads and checks `files`. Imports are looked for in `includes`, then beside each file.
    ///
    /// With a `wire`, every id must be one that it can carry.
    pub fn load(
        files: &[impl AsRef<Path>],
        includes: &[impl AsRef<Path>],
        wire: Option<&Wire>,
    ) -> Result<Self, Error> {
        let first = files.first().ok_or_else(|| Error::new("a schema needs a .proto file"))?;
        let name = first.as_ref().file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let sources = Sources::compile(files, includes)?;
        let mut problems = sources.problems();
        let mut messages = options::read_messages(&sources, &mut problems);
        let mut by_name = HashMap::new();
        let mut by_id = HashMap::<_, Vec<_>>::new();
        for (index, message) in messages.iter().enumerate() {
            by_name.insert(message.descriptor.full_name().to_owned(), index);
            if let Some(id) = message.id {
                by_id.entry(id).or_default().push(index);
            }
        }
        mark_parts(&mut messages, &by_name, Encoding::Packed, |message| &mut message.in_packed);
        mark_parts(&mut messages, &by_name, Encoding::Json, |message| &mut message.in_json);
        problems.into_result()?;
        let schema = Self { name, sources, messages, by_name, by_id };
        if schema.messages.is_empty() && schema.enums().next().is_none() {
            return Err(Error::in_file(first.as_ref(), "declares no messages"));
        }
        checks::check(&schema, wire)?;
        Ok(schema)
    }

    /// The name of its first file, without `.proto`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The files to generate code for, imports first: the user's, and those of protobuf's own
    /// whose types they use.
    pub fn files(&self) -> &[FileDescriptor] {
        &self.sources.files
    }

    /// The files that were read from disk.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.sources.paths()
    }

    /// Every message of [`files`](Self::files), nested ones included, but not the entries of maps.
    pub fn messages(&self) -> &[MessageType] {
        &self.messages
    }

    /// Every enum of [`files`](Self::files), nested ones included.
    pub fn enums(&self) -> impl Iterator<Item = EnumDescriptor> {
        let nested = self.messages.iter().flat_map(|message| message.descriptor.child_enums());
        self.files().iter().flat_map(FileDescriptor::enums).chain(nested)
    }

    /// The message with this full name, such as `game.Login`.
    pub fn message(&self, full_name: &str) -> Option<&MessageType> {
        self.by_name.get(full_name).map(|&index| &self.messages[index])
    }

    /// The message that travels in `direction` under `id`.
    pub fn by_id(&self, direction: Direction, id: Id) -> Option<&MessageType> {
        self.with_id(id).find(|message| message.direction.is_none_or(|way| way == direction))
    }

    /// The message with an id that a person means by `name`, with or without its package.
    pub fn by_name(&self, name: &str) -> Result<&MessageType, Error> {
        if let Some(message) = self.message(name).filter(|message| message.id.is_some()) {
            return Ok(message);
        }
        let sendable = || self.messages.iter().filter(|message| message.id.is_some());
        let suffix = format!(".{name}");
        let found: Vec<_> = sendable()
            .filter(|message| message.descriptor.full_name().ends_with(&suffix))
            .collect();
        let list = |messages: &[&MessageType]| {
            let names = messages.iter().map(|message| message.descriptor.full_name());
            names.collect::<Vec<_>>().join(", ")
        };
        match found[..] {
            [message] => Ok(message),
            [] => Err(Error::new(format_args!(
                "no message with an id is named {name:?}; the schema's first are: {}",
                list(&sendable().take(20).collect::<Vec<_>>())
            ))),
            _ => Err(Error::new(format_args!("{name:?} could be any of {}", list(&found)))),
        }
    }

    /// The lines of the comment on any declaration, given its descriptor's `parent_file()` and
    /// `path()`. They hold no control characters; any other escaping is the caller's.
    pub fn comment(&self, file: &FileDescriptor, path: &[i32]) -> Vec<String> {
        self.sources.comment(file, path)
    }

    /// `file:line` of any declaration, for errors.
    pub(crate) fn place(&self, file: &FileDescriptor, path: &[i32]) -> String {
        self.sources.place(file, path)
    }

    /// The descriptor path of everything in `file`.
    pub(crate) fn declarations(&self, file: &FileDescriptor) -> impl Iterator<Item = &[i32]> {
        self.sources.declarations(file)
    }

    fn with_id(&self, id: Id) -> impl Iterator<Item = &MessageType> {
        self.by_id.get(&id).into_iter().flatten().map(|&index| &self.messages[index])
    }
}

impl Field {
    /// The message that this field holds, lists or has as the values of its map.
    fn held_message(descriptor: &FieldDescriptor) -> Option<MessageDescriptor> {
        match descriptor.kind() {
            Kind::Message(entry) if entry.is_map_entry() => {
                Self::held_message(&entry.map_entry_value_field())
            }
            Kind::Message(message) => Some(message),
            _ => None,
        }
    }
}

/// Sets `flag` on the messages that travel in `encoding`, and on everything inside them.
fn mark_parts(
    messages: &mut [MessageType],
    by_name: &HashMap<String, usize>,
    encoding: Encoding,
    flag: fn(&mut MessageType) -> &mut bool,
) {
    let mut pending: Vec<_> = (0..messages.len())
        .filter(|&index| messages[index].id.is_some() && messages[index].encoding == encoding)
        .collect();
    while let Some(index) = pending.pop() {
        if !std::mem::replace(flag(&mut messages[index]), true) {
            let fields = messages[index].fields.iter();
            let parts = fields.filter_map(|field| Field::held_message(&field.descriptor));
            pending.extend(parts.map(|part| by_name[part.full_name()]));
        }
    }
}
