//! Where the lines of `connect` come from and go: a terminal with a prompt, or pipes.

use crate::notation::Text;
use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use rustyline_async::{Readline, ReadlineEvent, SharedWriter};
use std::fmt::Display;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use tokio::sync::mpsc;

/// Lines read ahead. Each may be megabytes long.
const READ_AHEAD: usize = 32;

/// A line without its ending, or why it cannot be used.
pub type Line = Result<String, &'static str>;

pub enum Console {
    Terminal(Box<Readline>, SharedWriter),
    Pipes(mpsc::Receiver<io::Result<Line>>),
}

impl Console {
    pub fn open(is_json: bool, max_line: usize) -> Result<Self> {
        if io::stdin().is_terminal() && io::stdout().is_terminal() && io::stderr().is_terminal() {
            let (editor, writer) = Readline::new("> ".into())?;
            return Ok(Self::Terminal(editor.into(), writer));
        }
        let (sender, receiver) = mpsc::channel(READ_AHEAD);
        std::thread::spawn(move || {
            // Looking for a byte order mark waits for three bytes, which a plain line may not have.
            let mut decoder = DecodeReaderBytesBuilder::new();
            let text = decoder.utf8_passthru(true).bom_sniffing(is_json).build(io::stdin().lock());
            let mut text = BufReader::new(text);
            while let Some(line) = read_line(&mut text, max_line).transpose()
                && sender.blocking_send(line).is_ok()
            {}
        });
        Ok(Self::Pipes(receiver))
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self, Self::Terminal(..))
    }

    /// Cancel safe. A terminal shows its output only while this is being awaited.
    pub async fn next_line(&mut self) -> Result<Option<Line>> {
        match self {
            Self::Pipes(lines) => lines.recv().await.transpose().context("standard input"),
            Self::Terminal(editor, _) => match editor.readline().await? {
                ReadlineEvent::Line(line) => {
                    editor.add_history_entry(line.clone());
                    Ok(Some(Ok(line)))
                }
                ReadlineEvent::Eof | ReadlineEvent::Interrupted => Ok(None),
            },
        }
    }

    /// Takes no more input, and removes the prompt.
    pub fn close_input(&mut self) {
        *self = Self::Pipes(mpsc::channel(1).1);
    }

    pub fn show(&mut self, text: &mut Text) -> io::Result<()> {
        match self {
            Self::Terminal(_, writer) => text.write_to(writer),
            Self::Pipes(_) => text.write_to(&mut io::stdout()),
        }
    }

    /// Says something that is not a message. It is lost if there is nowhere to say it.
    pub fn notice(&mut self, notice: impl Display) {
        let (mut line, notice) = (Text::for_stdout(), format!("* {notice}"));
        let _ = match self {
            Self::Terminal(_, writer) => {
                line.styled(Text::FAINT, |line| line.escaped(&notice)).push("\n").write_to(writer)
            }
            Self::Pipes(_) => line.escaped(&notice).push("\n").write_to(&mut io::stderr()),
        };
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        if let Self::Terminal(editor, _) = self {
            let _ = editor.flush();
        }
    }
}

fn read_line(text: &mut impl BufRead, max_line: usize) -> io::Result<Option<Line>> {
    let mut line = Vec::new();
    match text.by_ref().take(max_line as u64).read_until(b'\n', &mut line)? {
        0 => return Ok(None),
        len if len == max_line && !line.ends_with(b"\n") => {
            text.skip_until(b'\n')?;
            return Ok(Some(Err("it is too long for --max-message")));
        }
        _ => {}
    }
    let line = line.strip_suffix(b"\n").unwrap_or(&line);
    let line = str::from_utf8(line.strip_suffix(b"\r").unwrap_or(line));
    let line = line.map(|line| line.trim_start_matches('\u{feff}').to_owned());
    Ok(Some(line.map_err(|_| "it is not UTF-8; write other bytes in hex")))
}
