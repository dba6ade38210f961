//! What a `build.rs` calls.

use crate::{Error, Schema, rust};
use framewire_proto::Wire;
use std::env;
use std::path::{Path, PathBuf};

/// Generates the types of one `.proto` file and its imports, for `framewire::include_schema!`.
pub fn compile(file: impl AsRef<Path>) -> Result<(), Error> {
    Build::new(file).compile()
}

/// [`compile`] with settings.
///
/// ```no_run
/// framewire_codegen::Build::new("proto/game.proto")
///     .file("proto/chat.proto")
///     .include("../common/proto")
///     .wire("id32-len32")
///     .compile()?;
/// # Ok::<(), framewire_codegen::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing is generated until `compile` is called"]
pub struct Build {
    files: Vec<PathBuf>,
    includes: Vec<PathBuf>,
    wire: Option<String>,
    crate_path: String,
}

impl Build {
    /// Starts with the file that gives the schema its name.
    pub fn new(file: impl AsRef<Path>) -> Self {
        Self {
            files: vec![file.as_ref().to_owned()],
            includes: Vec::new(),
            wire: None,
            crate_path: rust::DEFAULT_CRATE_PATH.to_owned(),
        }
    }

    /// Adds a file that the others do not import.
    pub fn file(mut self, file: impl AsRef<Path>) -> Self {
        self.files.push(file.as_ref().to_owned());
        self
    }

    /// Adds a folder in which to look for imports.
    pub fn include(mut self, folder: impl AsRef<Path>) -> Self {
        self.includes.push(folder.as_ref().to_owned());
        self
    }

    /// Checks every id against a wire: `native`, a preset or the path of a layout file.
    pub fn wire(mut self, wire: impl Into<String>) -> Self {
        self.wire = Some(wire.into());
        self
    }

    /// Sets the path by which generated code names framewire, in place of `::framewire`.
    pub fn crate_path(mut self, path: impl Into<String>) -> Self {
        self.crate_path = path.into();
        self
    }

    /// Writes the code to `OUT_DIR`, and has Cargo do so again when a file that was read changes.
    pub fn compile(self) -> Result<(), Error> {
        let out_dir = env::var_os("OUT_DIR").ok_or_else(|| {
            Error::new("OUT_DIR is not set; outside build.rs, use `Schema::load` and `write_rust`")
        })?;
        let wire = self.wire.as_deref().map(Wire::load).transpose().map_err(Error::new)?;
        let schema = Schema::load(&self.files, &self.includes, wire.as_ref())?;
        let layout_file = self.wire.as_deref().map(Path::new).filter(|path| path.is_file());
        for path in schema.paths().chain(layout_file) {
            println!("cargo::rerun-if-changed={}", path.display());
        }
        rust::write(&schema, &self.crate_path, Path::new(&out_dir)).map(drop)
    }
}
