//! `framewire decode`.

mod annotate;
mod capture;

use crate::args::{IdFilter, MessageArgs, Receiver};
use crate::notation::{JsonObject, Notation, Text};
use anyhow::{Context, Result, bail};
use capture::{Capture, Form};
use framewire::Direction;
use framewire::proto::dissector::{Content, Piece};
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

/// Show the frames in raw bytes or a hex dump, field by field
#[derive(clap::Args)]
#[command(after_help = "Example:\n  echo 05-00-68-65-6C-6C-6F | framewire decode --wire len16 -")]
pub struct Args {
    /// The bytes that went one way, from the start of a frame; `-` is standard input
    file: PathBuf,
    #[command(flatten)]
    messages: MessageArgs,
    /// Who received the bytes
    #[arg(long, default_value = "server", ignore_case = true)]
    to: Receiver,
    /// One line for each frame
    #[arg(long, conflicts_with = "json")]
    brief: bool,
    #[command(flatten)]
    filter: IdFilter,
    /// What the input is, if that cannot be told from its start
    #[arg(long, value_name = "FORM", ignore_case = true)]
    input: Option<Form>,
}

pub fn run(args: Args) -> Result<()> {
    let notation = args.messages.load()?;
    let new_dissector = || args.messages.dissector(&notation.wire, args.to.into());
    let (name, source): (_, Box<dyn Read>) = match args.file.display().to_string() {
        name if name == "-" => ("standard input".to_owned(), Box::new(io::stdin().lock())),
        name => (name.clone(), Box::new(File::open(&args.file).context(name)?)),
    };
    let mut capture = Capture::open(source, args.input, &notation.wire, new_dissector)
        .with_context(|| name.clone())?;
    let mut report = Report { args: &args, notation: &notation, frames: 0, bad: 0, first: None };
    let (mut dissector, mut out, mut bytes) = (new_dissector(), Text::for_stdout(), Vec::new());
    let mut stdout = io::stdout().lock();
    let mut has_more = true;
    while has_more {
        let read = capture.read(&mut bytes);
        dissector.push(&bytes);
        if matches!(read, Ok(false)) {
            dissector.end();
        }
        let mut is_lost = false;
        while let Some(piece) = dissector.next_piece() {
            is_lost = matches!(piece.content, Content::Lost(_));
            report.show(&mut out, &piece);
            if out.is_full() {
                out.write_to(&mut stdout)?;
            }
        }
        out.write_to(&mut stdout)?;
        has_more = !is_lost && read.with_context(|| name.clone())?;
    }
    match (report.first, report.bad) {
        (None, _) if report.frames == 0 => eprintln!("{name} holds no bytes"),
        (None, _) => {}
        (Some(first), 1) => bail!("{name}: {first}"),
        (Some(first), bad) => bail!("{name}: {bad} frames are bad; the first, {first}"),
    }
    Ok(())
}

struct Report<'a> {
    args: &'a Args,
    notation: &'a Notation,
    frames: u64,
    bad: u64,
    /// What was wrong with the first bad frame.
    first: Option<String>,
}

impl Report<'_> {
    fn show(&mut self, out: &mut Text, piece: &Piece<'_>) {
        let to = Direction::from(self.args.to);
        self.frames += 1;
        if let Content::Damaged(violation) | Content::Lost(violation) = &piece.content {
            self.bad += 1;
            self.first
                .get_or_insert_with(|| format!("offset {}: {violation}", piece.fault_offset()));
        }
        if !self.args.filter.shows(piece) {
            return;
        }
        if self.args.messages.json {
            let mut object = JsonObject::new(out);
            self.notation.json_piece(&mut object, to, piece);
            object.end_line();
        } else if self.args.brief {
            let end = out.len() + 8;
            self.notation.plain_piece(out.number(piece.offset).pad_to(end), to, piece);
            out.push("\n");
        } else {
            annotate::write(out, self.notation, to, self.frames, piece);
        }
    }
}
