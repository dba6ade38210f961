//! `framewire gen`.

use framewire::Wire;
use framewire_codegen::Schema;
use std::io::{self, Write};
use std::path::PathBuf;

/// Generate typed messages from .proto files, and print the paths that were written
#[derive(clap::Args)]
#[command(after_help = "With no output folder, the schema is only checked.")]
pub struct Args {
    /// Write Rust to this folder
    #[arg(long, value_name = "DIR")]
    rust: Option<PathBuf>,
    /// Check that this wire can carry every id: `native`, a preset or a layout file
    #[arg(long, short)]
    wire: Option<String>,
    /// A folder in which to look for imports
    #[arg(long, short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// The schema; the first file gives it its name
    #[arg(value_name = "FILE.proto", required = true)]
    files: Vec<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let wire = args.wire.as_deref().map(Wire::load).transpose()?;
    let schema = Schema::load(&args.files, &args.include, wire.as_ref())?;
    let mut written = Vec::new();
    if let Some(dir) = &args.rust {
        written.push(framewire_codegen::write_rust(&schema, dir)?);
    }
    if written.is_empty() {
        eprintln!("the schema is valid; nothing was written, as no output folder was given");
    }
    for path in written {
        writeln!(io::stdout(), "{}", path.display())?;
    }
    Ok(())
}
