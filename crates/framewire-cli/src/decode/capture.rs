//! The input of `decode`: raw bytes, or a hex dump of them.

use crate::hex_dump::HexDump;
use anyhow::{Result, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use framewire::Wire;
use framewire::proto::dissector::{Content, Dissector};
use std::io::{BufRead, BufReader, Cursor, Read};

const CHUNK: usize = 64 * 1024;
/// How pcap, in both byte orders, and pcapng begin.
const PCAP_MAGICS: [&[u8]; 3] = [b"\xd4\xc3\xb2\xa1", b"\xa1\xb2\xc3\xd4", b"\n\r\r\n"];

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Form {
    Raw,
    Hex,
}

pub enum Capture {
    Raw(Box<dyn Read>),
    Hex(HexDump<Box<dyn BufRead>>),
}

impl Capture {
    pub fn open(
        mut source: Box<dyn Read>,
        form: Option<Form>,
        wire: &Wire,
        new_dissector: impl Fn() -> Dissector,
    ) -> Result<Self> {
        let mut head = Head::default();
        let form = match form {
            Some(form) => form,
            None => {
                head = Head::read(&mut source)?;
                head.form(wire, new_dissector)?
            }
        };
        let source = Cursor::new(head.bytes).chain(source);
        Ok(match form {
            Form::Raw => Self::Raw(Box::new(source)),
            Form::Hex => Self::Hex(hex_dump(source)),
        })
    }

    /// Replaces `bytes` with the next of them, and returns false at the end.
    pub fn read(&mut self, bytes: &mut Vec<u8>) -> Result<bool> {
        match self {
            Self::Raw(source) => {
                bytes.resize(CHUNK, 0);
                let read = source.read(bytes);
                bytes.truncate(*read.as_ref().unwrap_or(&0));
                Ok(read? > 0)
            }
            Self::Hex(dump) => {
                bytes.clear();
                let has_more = dump.read_line(bytes).inspect_err(|_| bytes.clear());
                has_more.map_err(|error| {
                    anyhow!("{error:#} (if this is not a hex dump, pass --input raw)")
                })
            }
        }
    }
}

fn hex_dump(source: impl Read + 'static) -> HexDump<Box<dyn BufRead>> {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    HexDump::new(Box::new(BufReader::with_capacity(CHUNK, text)))
}

/// The start of the input.
#[derive(Default)]
struct Head {
    bytes: Vec<u8>,
    is_all: bool,
}

impl Head {
    /// Stops early at bytes that are not text, so that a live capture is shown as it comes.
    fn read(source: &mut impl Read) -> Result<Self> {
        let (mut head, mut chunk) = (Self::default(), vec![0; CHUNK]);
        while !head.is_all && head.bytes.len() < CHUNK && head.is_text() {
            let len = source.read(&mut chunk)?;
            head.bytes.extend_from_slice(&chunk[..len]);
            head.is_all = len == 0;
        }
        Ok(head)
    }

    fn is_text(&self) -> bool {
        let is_binary = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
        !self.bytes.iter().any(is_binary)
            && !str::from_utf8(&self.bytes).is_err_and(|error| error.error_len().is_some())
    }

    /// Raw frames can be all text too, and even all digits, so then the wire decides.
    fn form(&self, wire: &Wire, new_dissector: impl Fn() -> Dissector) -> Result<Form> {
        ensure!(
            !PCAP_MAGICS.iter().any(|magic| self.bytes.starts_with(magic)),
            "this is a packet capture; in Wireshark, follow the TCP stream and save one direction as raw"
        );
        let holds_frames = |bytes: &[u8]| {
            let mut dissector = new_dissector();
            dissector.push(bytes);
            if self.is_all {
                dissector.end();
            }
            let mut has_frame = false;
            while let Some(piece) = dissector.next_piece() {
                if matches!(piece.content, Content::Damaged(_) | Content::Lost(_)) {
                    return false;
                }
                has_frame = true;
            }
            has_frame
        };
        let (mut dump, mut unhexed) = (hex_dump(Cursor::new(self.bytes.clone())), Vec::new());
        let is_all_hex = loop {
            match dump.read_line(&mut unhexed) {
                Ok(true) => {}
                Ok(false) => break true,
                // The head may end anywhere in a line.
                Err(_) => break !self.is_all && unhexed.len() > CHUNK / 32,
            }
        };
        let spec = wire.layout().map(|layout| layout.spec());
        let is_text_wire =
            spec.is_some_and(|spec| spec.delimiter.is_some() || spec.fixed.is_some());
        let is_raw_sound = (is_text_wire || self.is_all) && holds_frames(&self.bytes);
        let is_hex = match is_all_hex {
            true => holds_frames(&unhexed) || !is_raw_sound,
            false => self.is_text() && !is_text_wire && !is_raw_sound,
        };
        if is_all_hex && is_raw_sound {
            let (chosen, other) = if is_hex { ("a hex dump", "raw") } else { ("raw", "hex") };
            eprintln!("reading the input as {chosen}; if it is not, pass --input {other}");
        }
        Ok(if is_hex { Form::Hex } else { Form::Raw })
    }
}
