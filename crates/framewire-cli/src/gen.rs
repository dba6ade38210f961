//! `framewire gen`.

use framewire::Wire;
use framewire_codegen::Schema;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Generate typed messages from .proto files, and print the paths that were written
#[derive(clap::Args)]
#[command(after_help = "With no output folder, the schema is only checked.")]
pub struct Args {
    /// Write Rust to this folder
    #[arg(long, value_name = "DIR", requires = "files")]
    rust: Option<PathBuf>,
    /// Write C# for the Unity package to this folder; without a schema, only the wire
    #[arg(long, value_name = "DIR")]
    csharp: Option<PathBuf>,
    /// The wire, which must carry every id: `native`, a preset or a layout file. C# is written for `native` by default
    #[arg(long, short)]
    wire: Option<String>,
    /// A folder in which to look for imports
    #[arg(long, short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// The schema; the first file gives it its name
    #[arg(value_name = "FILE.proto", required_unless_present_all = ["csharp", "wire"])]
    files: Vec<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let name = args.wire.as_deref().or(args.csharp.is_some().then_some("native"));
    let wire = name.map(Wire::load).transpose()?;
    let schema = (!args.files.is_empty())
        .then(|| Schema::load(&args.files, &args.include, wire.as_ref()))
        .transpose()?;
    let mut written = Vec::new();
    if let (Some(dir), Some(wire), Some(name)) = (&args.csharp, &wire, name) {
        written.push(match &schema {
            Some(schema) => framewire_codegen::write_csharp(schema, wire, dir)?,
            None => {
                let name = Path::new(name).file_stem().unwrap_or_default().to_string_lossy();
                framewire_codegen::write_csharp_wire(&name, wire, dir)?
            }
        });
    }
    if let (Some(dir), Some(schema)) = (&args.rust, &schema) {
        written.push(framewire_codegen::write_rust(schema, dir)?);
    }
    if written.is_empty() {
        eprintln!("the schema is valid; nothing was written, as no output folder was given");
    }
    for path in written {
        writeln!(io::stdout(), "{}", path.display())?;
    }
    Ok(())
}
