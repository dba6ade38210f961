//! Finds and reads `.proto` files.

use crate::Error;
use protox::file::{File, FileResolver, GoogleFileResolver};
use std::fs;
use std::path::{Path, PathBuf};

pub(super) const OPTIONS_NAME: &str = "framewire.proto";
const OPTIONS_SOURCE: &str = include_str!("../../proto/framewire.proto");

/// The folders in which imports are looked for, in order.
#[derive(Clone)]
pub(super) struct Folders(Vec<PathBuf>);

impl Folders {
    pub fn new(includes: &[impl AsRef<Path>]) -> Self {
        Self(includes.iter().map(|folder| folder.as_ref().to_owned()).collect())
    }

    /// The name by which `file` is imported. If it is in none of the folders, its own is added.
    pub fn admit(&mut self, file: &Path) -> Result<String, Error> {
        let real = file.canonicalize().map_err(|cause| Error::in_file(file, cause))?;
        let (Some(parent), Some(base), true) = (file.parent(), file.file_name(), real.is_file())
        else {
            return Err(Error::in_file(file, "is a folder; name the .proto files in it"));
        };
        let inside = self.0.iter().find_map(|folder| {
            real.strip_prefix(Path::new(".").join(folder).canonicalize().ok()?).ok()
        });
        let relative = inside.unwrap_or_else(|| {
            self.0.push(parent.to_owned());
            Path::new(base)
        });
        let name = relative.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
        match self.find(&name) {
            Some(first) if first.canonicalize().is_ok_and(|first| first != real) => {
                let first = first.display();
                let remedy = "rename one, or include a folder that holds both";
                Err(Error::in_file(file, format_args!("{first} has the same name; {remedy}")))
            }
            _ => Ok(name),
        }
    }

    pub fn find(&self, name: &str) -> Option<PathBuf> {
        self.0.iter().map(|folder| folder.join(name)).find(|path| path.is_file())
    }

    pub fn explain(&self, error: &protox::Error) -> Error {
        // Only the `Debug` form has the line and column.
        let mut text = format!("{error:?}");
        if let Some(name) = error.file()
            && let (Some(rest), Some(path)) = (text.strip_prefix(name), self.find(name))
        {
            text = format!("{}{rest}", path.display());
        }
        if error.is_file_not_found() {
            text += "; add the folder that holds it to the include folders";
        } else if text.contains("framewire.") && !text.contains(OPTIONS_NAME) {
            text += "; framewire's options need `import \"framewire.proto\";`, and a message's \
                     own encoding is `(framewire.body)`";
        }
        Error::new(text)
    }
}

impl FileResolver for Folders {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        if name == OPTIONS_NAME {
            return File::from_source(name, OPTIONS_SOURCE);
        }
        let Some(path) = self.find(name) else { return GoogleFileResolver::new().open_file(name) };
        let source = fs::read_to_string(&path)
            .map_err(|cause| protox::Error::new(Error::in_file(&path, cause)))?;
        File::from_source(
            name,
            &source.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"),
        )
    }
}
