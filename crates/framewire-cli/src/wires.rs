//! `framewire wires`.

use crate::args::WireArg;
use anyhow::Context;
use framewire::layout::{PRESETS, Preset};
use std::io::{self, Write};

/// List the built-in wires, or print one as a layout file to start from
#[derive(clap::Args)]
pub struct Args {
    /// The preset to print, or a layout file to check and print
    name: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut out = io::stdout().lock();
    let Some(name) = args.name else {
        let native = ("native", "framewire's own: handshake, requests, heartbeats and resume");
        let presets = PRESETS.map(|preset| (preset.name, preset.summary()));
        for (name, summary) in [native].into_iter().chain(presets) {
            writeln!(out, "{name:<15} {summary}")?;
        }
        return Ok(());
    };
    let wire = WireArg { wire: name.clone() }.load()?;
    wire.layout()
        .context("the native wire has no layout file; `framewire wires` lists those that do")?;
    match Preset::named(&name) {
        Some(preset) => out.write_all(preset.text.as_bytes())?,
        None => out.write_all(&std::fs::read(name)?)?,
    }
    Ok(())
}
