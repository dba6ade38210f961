//! `framewire completions`.

use clap::CommandFactory;
use clap_complete::Shell;
use std::io::{self, Write};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(framewire completions bash)")]
pub struct Args {
    /// The shell that will load the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    // `generate` panics if its writer fails.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Command::command(), "framewire", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
