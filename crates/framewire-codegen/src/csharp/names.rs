//! The C# names of a schema's declarations. They follow protoc's, and none is a keyword, as each
//! starts with a capital or an underscore.

use crate::{Error, Schema};
use heck::ToUpperCamelCase;
use prost_reflect::{EnumDescriptor, FileDescriptor, MessageDescriptor};
use std::collections::{HashMap, HashSet};

/// The class that holds a message's nested types, so that they cannot clash with its fields.
pub(super) const NESTED: &str = "Types";

const OBJECT_MEMBERS: [&str; 7] = [
    "Equals",
    "Finalize",
    "GetHashCode",
    "GetType",
    "MemberwiseClone",
    "ReferenceEquals",
    "ToString",
];

pub(super) struct Names {
    protocol_class: (String, String),
    namespaces: HashMap<String, String>,
    /// By full name in the schema.
    types: HashMap<String, String>,
    /// What has taken each C# path.
    owners: HashMap<String, String>,
}

impl Names {
    pub fn new(schema: &Schema) -> Result<Self, Error> {
        let class = pascal(&format!("{} schema", schema.name()));
        let (mut namespaces, mut owners) = (HashMap::new(), HashMap::new());
        for file in schema.files() {
            let namespace = namespace(file, &class)?;
            let parents = namespace.match_indices('.').map(|(dot, _)| &namespace[..dot]);
            for path in parents.chain([&namespace[..], "System", "Framewire"]) {
                owners.insert(path.to_owned(), format!("the namespace {path}"));
            }
            namespaces.insert(file.name().to_owned(), namespace);
        }
        let is_first = |file: &&FileDescriptor| {
            std::path::Path::new(file.name()).file_stem() == Some(schema.name().as_ref())
        };
        let home = schema.files().iter().rfind(is_first);
        let home = home.map_or(String::new(), |file| namespaces[file.name()].clone());
        owners.insert(join(&home, &class), "the class of the protocol".into());

        let mut names =
            Self { protocol_class: (home, class), namespaces, types: HashMap::new(), owners };
        for file in schema.files() {
            let scope = names.of_file(file).to_owned();
            names.add_types(schema, &scope, file.enums().collect(), file.messages().collect())?;
        }
        Ok(names)
    }

    /// Its namespace and its name.
    pub fn protocol_class(&self) -> (&str, &str) {
        (&self.protocol_class.0, &self.protocol_class.1)
    }

    pub fn of_file(&self, file: &FileDescriptor) -> &str {
        &self.namespaces[file.name()]
    }

    pub fn of_type(&self, full_name: &str) -> &str {
        &self.types[full_name]
    }

    fn add_types(
        &mut self,
        schema: &Schema,
        scope: &str,
        enums: Vec<EnumDescriptor>,
        messages: Vec<MessageDescriptor>,
    ) -> Result<(), Error> {
        for values in enums {
            let place = schema.place(&values.parent_file(), values.path());
            self.claim(join(scope, &type_name(values.name())), values.full_name(), &place)?;
        }
        for message in messages.iter().filter(|message| !message.is_map_entry()) {
            let path = join(scope, &type_name(message.name()));
            let place = schema.place(&message.parent_file(), message.path());
            self.claim(path.clone(), message.full_name(), &place)?;
            let (enums, messages) = (message.child_enums(), message.child_messages());
            self.add_types(schema, &join(&path, NESTED), enums.collect(), messages.collect())?;
        }
        Ok(())
    }

    fn claim(&mut self, path: String, full_name: &str, place: &str) -> Result<(), Error> {
        self.types.insert(full_name.to_owned(), format!("global::{path}"));
        self.owners.insert(path, full_name.to_owned()).map_or(Ok(()), |other| {
            Err(Error::new(format_args!(
                "{place}: {full_name} and {other} are one name in C#; rename one"
            )))
        })
    }
}

/// The names in one class or enum. One that is taken gains an underscore.
#[derive(Default)]
pub(super) struct Scope(HashSet<String>);

impl Scope {
    pub fn of_class(class: &str) -> Self {
        Self(OBJECT_MEMBERS.into_iter().chain([class, NESTED]).map(str::to_owned).collect())
    }

    pub fn take(&mut self, mut name: String) -> String {
        while !self.0.insert(name.clone()) {
            name.push('_');
        }
        name
    }
}

pub(super) fn pascal(name: &str) -> String {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_upper_camel_case();
    if name.starts_with(char::is_alphabetic) { name } else { format!("_{name}") }
}

pub(super) fn type_name(name: &str) -> String {
    let name = if name.starts_with(char::is_uppercase) { name.to_owned() } else { pascal(name) };
    if name == NESTED || OBJECT_MEMBERS.contains(&&name[..]) { name + "_" } else { name }
}

/// `COLOR_RED` in `Color` is `Red`.
pub(super) fn enum_value(values: &EnumDescriptor, name: &str) -> String {
    let whole = pascal(name);
    let short = whole.strip_prefix(&pascal(values.name()));
    short.filter(|rest| rest.starts_with(char::is_uppercase)).unwrap_or(&whole).to_owned()
}

fn namespace(file: &FileDescriptor, protocol_class: &str) -> Result<String, Error> {
    let options = file.file_descriptor_proto().options.as_ref();
    let chosen = options.and_then(|options| options.csharp_namespace.as_deref());
    let is_identifier = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let escaped = |part: &str| match part.starts_with(char::is_lowercase) {
        true => format!("@{part}"),
        false => part.to_owned(),
    };
    let parts: Vec<_> = match (chosen, file.package_name()) {
        // Google's own namespace would clash with its library, in a project that also has that.
        (_, "google.protobuf") => vec![format!("{protocol_class}WellKnown")],
        (Some(""), _) | (None, "") => Vec::new(),
        (None, package) => package.split('.').map(pascal).collect(),
        (Some(chosen), _) if chosen.split('.').all(is_identifier) => {
            chosen.split('.').map(escaped).collect()
        }
        (Some(chosen), _) => {
            return Err(Error::new(format_args!(
                "{}: the csharp_namespace {chosen:?} is not a C# namespace, such as \"Game.Net\"",
                file.name()
            )));
        }
    };
    Ok(parts.join("."))
}

fn join(scope: &str, name: &str) -> String {
    if scope.is_empty() { name.to_owned() } else { format!("{scope}.{name}") }
}
