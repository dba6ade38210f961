//! The lines that the proxy prints.

use super::printer::Printer;
use crate::args::{IdFilter, MessageArgs};
use crate::notation::{JsonObject, Notation, Text};
use anstyle::AnsiColor;
use framewire::Direction;
use framewire::proto::dissector::{Content, Dissector, Piece};
use std::time::SystemTime;

pub struct Journal {
    args: MessageArgs,
    notation: Notation,
    filter: IdFilter,
    is_quiet: bool,
    printer: Printer,
}

/// Shows the frames of one direction of one connection as they are forwarded.
pub struct Watcher<'a> {
    journal: &'a Journal,
    connection: u64,
    to: Direction,
    dissector: Dissector,
    out: Text,
}

impl Journal {
    pub fn new(args: MessageArgs, filter: IdFilter, is_quiet: bool) -> anyhow::Result<Self> {
        Ok(Self { notation: args.load()?, args, filter, is_quiet, printer: Printer::start() })
    }

    pub fn watcher(&self, connection: u64, to: Direction) -> Watcher<'_> {
        let dissector = self.args.dissector(&self.notation.wire, to);
        Watcher { journal: self, connection, to, dissector, out: Text::for_stdout() }
    }

    pub async fn event(&self, connection: u64, event: &str, detail: String) {
        let mut out = Text::for_stdout();
        if self.args.json {
            let mut object = json_opening(&mut out, &now(), connection);
            object.key("event").json(event);
            object.key("detail").json(&detail);
            object.end_line();
        } else {
            let line = format!("{event} {detail}");
            plain_opening(&mut out, &now(), connection).escaped(line.trim_end()).push("\n");
        }
        self.printer.print(out.take()).await;
    }

    pub async fn flush(&self) {
        self.printer.flush().await;
    }

    fn frame(&self, out: &mut Text, time: &str, connection: u64, to: Direction, piece: &Piece<'_>) {
        let (receiver, arrow, colour) = match to {
            Direction::ToServer => ("\"server\"", "-> server", AnsiColor::Cyan),
            Direction::ToClient => ("\"client\"", "<- server", AnsiColor::Green),
        };
        if self.args.json {
            let mut object = json_opening(out, time, connection);
            object.key("to").push(receiver);
            self.notation.json_piece(&mut object, to, piece);
            object.end_line();
        } else {
            plain_opening(out, time, connection).styled(colour.on_default(), |out| out.push(arrow));
            self.notation.plain_piece(out.push(" "), to, piece);
            if matches!(piece.content, Content::Lost(_)) {
                out.push(" (the rest is forwarded unread; is --wire right?)");
            }
            out.push("\n");
        }
    }
}

impl Watcher<'_> {
    pub async fn watch(&mut self, bytes: &[u8]) {
        if !self.journal.is_quiet {
            self.dissector.push(bytes);
            self.show().await;
        }
    }

    pub async fn end(&mut self) {
        self.dissector.end();
        self.show().await;
    }

    async fn show(&mut self) {
        let (journal, time) = (self.journal, now());
        while let Some(piece) = self.dissector.next_piece() {
            if journal.filter.shows(&piece) {
                journal.frame(&mut self.out, &time, self.connection, self.to, &piece);
            }
            if self.out.is_full() {
                journal.printer.print(self.out.take()).await;
            }
        }
        if self.out.len() > 0 {
            journal.printer.print(self.out.take()).await;
        }
    }
}

/// As in `2030-01-02T03:04:05.678Z`.
fn now() -> String {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string()
}

fn json_opening<'a>(out: &'a mut Text, time: &str, connection: u64) -> JsonObject<'a> {
    let mut object = JsonObject::new(out);
    object.key("time").push("\"").push(time).push("\"");
    object.key("connection").number(connection);
    object
}

fn plain_opening<'a>(out: &'a mut Text, time: &str, connection: u64) -> &'a mut Text {
    let time_of_day = &time["2030-01-02T".len()..time.len() - "Z".len()];
    out.styled(Text::FAINT, |out| out.push(time_of_day)).push(" #").number(connection).push(" ")
}
