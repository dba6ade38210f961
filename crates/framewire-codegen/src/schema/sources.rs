//! Compiles `.proto` files, and knows where each declaration is in them.

use super::folders::{Folders, OPTIONS_NAME};
use crate::Error;
use prost_reflect::prost_types::source_code_info::Location;
use prost_reflect::prost_types::{FileDescriptorProto, SourceCodeInfo};
use prost_reflect::{DescriptorPool, FieldDescriptor, FileDescriptor, Kind, MessageDescriptor};
use protox::file::{File, FileResolver};
use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

#[derive(Debug)]
pub(super) struct Sources {
    pub pool: DescriptorPool,
    pub files: Vec<FileDescriptor>,
    origins: HashMap<String, Origin>,
}

#[derive(Debug)]
struct Origin {
    /// `None` for a built-in file.
    path: Option<PathBuf>,
    locations: HashMap<Vec<i32>, Location>,
}

impl Sources {
    pub fn compile(
        files: &[impl AsRef<Path>],
        includes: &[impl AsRef<Path>],
    ) -> Result<Self, Error> {
        let mut folders = Folders::new(includes);
        let names: Vec<_> =
            files.iter().map(|file| folders.admit(file.as_ref())).collect::<Result<_, _>>()?;
        let (sender, set_aside) = mpsc::channel();
        let pool = compile_with(WithoutLocations(folders.clone(), sender), &names)
            // Again with locations, for the line of the error.
            .or_else(|_| compile_with(folders.clone(), &names))
            .map_err(|error| folders.explain(&error))?;
        let origins = set_aside.try_iter().map(|(name, info)| {
            let locations = info.location.into_iter().map(|at| (at.path.clone(), at)).collect();
            let path = folders.find(&name);
            (name, Origin { path, locations })
        });
        Ok(Self { origins: origins.collect(), files: wanted_files(&pool, &names), pool })
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.pool.files().filter_map(|file| self.origins[file.name()].path.as_deref())
    }

    pub fn comment(&self, file: &FileDescriptor, path: &[i32]) -> Vec<String> {
        let Some(at) = self.location(file, path) else { return Vec::new() };
        let text = format!("{}\n{}", at.leading_comments().trim(), at.trailing_comments().trim());
        // C# also ends a line at the Unicode separators, and rustc refuses direction marks.
        let hidden = |c: char| {
            c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        };
        text.trim().lines().map(|line| line.replace(hidden, " ").trim().to_owned()).collect()
    }

    /// `file:line` of a declaration.
    pub fn place(&self, file: &FileDescriptor, path: &[i32]) -> String {
        let line = self.location(file, path).map_or(1, |at| at.span[0] + 1);
        let shown = self.origins[file.name()].path.as_deref().unwrap_or(Path::new(file.name()));
        format!("{}:{line}", shown.display())
    }

    pub fn problems(&self) -> Problems<'_> {
        Problems { sources: self, lines: Vec::new() }
    }

    pub fn declarations(&self, file: &FileDescriptor) -> impl Iterator<Item = &[i32]> {
        self.origins[file.name()].locations.keys().map(Vec::as_slice)
    }

    fn location(&self, file: &FileDescriptor, path: &[i32]) -> Option<&Location> {
        self.origins.get(file.name())?.locations.get(path)
    }
}

/// Collects what is wrong with a schema, so that one run reports all of it.
pub(super) struct Problems<'a> {
    sources: &'a Sources,
    lines: Vec<String>,
}

impl Problems<'_> {
    pub fn at_message(&mut self, message: &MessageDescriptor, text: impl Display) {
        let place = self.sources.place(&message.parent_file(), message.path());
        self.lines.push(format!("{place}: {} {text}", message.name()));
    }

    pub fn at_field(&mut self, field: &FieldDescriptor, text: impl Display) {
        let message = field.parent_message();
        let place = self.sources.place(&message.parent_file(), field.path());
        self.lines.push(format!("{place}: {}.{} {text}", message.name(), field.name()));
    }

    pub fn into_result(self) -> Result<(), Error> {
        if self.lines.is_empty() { Ok(()) } else { Err(Error::new(self.lines.join("\n"))) }
    }
}

fn compile_with(
    resolver: impl FileResolver + 'static,
    names: &[String],
) -> Result<DescriptorPool, protox::Error> {
    Ok(protox::Compiler::with_file_resolver(resolver).open_files(names)?.descriptor_pool())
}

/// Sets each file's locations aside. The pool would scan them all for each option, which takes
/// quadratic time in a schema where every message has one.
struct WithoutLocations(Folders, mpsc::Sender<(String, SourceCodeInfo)>);

impl FileResolver for WithoutLocations {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        let mut file = FileDescriptorProto::from(self.0.open_file(name)?);
        let info = file.source_code_info.take().unwrap_or_default();
        self.1.send((name.to_owned(), info)).map_err(protox::Error::new)?;
        Ok(file.into())
    }
}

/// Leaves out the files that are imported only for their options, such as `descriptor.proto`.
fn wanted_files(pool: &DescriptorPool, roots: &[String]) -> Vec<FileDescriptor> {
    let mut uses = HashMap::<String, Vec<String>>::new();
    for message in pool.all_messages() {
        let used = message.fields().filter_map(|field| match field.kind() {
            Kind::Message(message) => Some(message.parent_file().name().to_owned()),
            Kind::Enum(values) => Some(values.parent_file().name().to_owned()),
            _ => None,
        });
        uses.entry(message.parent_file().name().to_owned()).or_default().extend(used);
    }
    let names = pool.files().map(|file| file.name().to_owned());
    let mut pending: Vec<_> = names
        .filter(|name| name != OPTIONS_NAME)
        .filter(|name| roots.contains(name) || !name.starts_with("google/protobuf/"))
        .collect();
    let mut wanted = HashSet::new();
    while let Some(name) = pending.pop() {
        pending.extend(uses.remove(&name).unwrap_or_default());
        wanted.insert(name);
    }
    pool.files().filter(|file| wanted.contains(file.name())).collect()
}
