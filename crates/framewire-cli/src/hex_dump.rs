//! Hex as people paste it: from a debugger, a log, source code, `xxd` or Wireshark.

use anyhow::{Context, Result, bail, ensure};
use std::io::{BufRead, Read};

/// A longer line is taken in parts, so that memory stays constant.
const MAX_LINE: usize = 64 * 1024;

/// Reads hex that has no offsets and no comments.
pub fn parse(text: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    text.split(is_separator).try_for_each(|word| read_word(word, &mut bytes))?;
    Ok(bytes)
}

fn is_separator(found: char) -> bool {
    found.is_whitespace()
        || matches!(found, '-' | ':' | ',' | ';' | '[' | ']' | '{' | '}' | '"' | '\'')
}

/// Most words are one byte, so that case comes first.
#[inline]
fn read_word(word: &str, out: &mut Vec<u8>) -> Result<()> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    match *word.as_bytes() {
        [] => {}
        [high, low] | [b'0', b'x', high, low]
            if let (Some(high), Some(low)) = (digit(high), digit(low)) =>
        {
            out.push((high << 4 | low) as u8);
        }
        _ => read_long_word(word, out)?,
    }
    Ok(())
}

fn read_long_word(word: &str, out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    out.resize(start + word.len() / 2, 0);
    if !word.contains(['x', 'X']) && const_hex::decode_to_slice(word, &mut out[start..]).is_ok() {
        return Ok(());
    }
    out.truncate(start);
    let marked = word.replace("0X", "0x").replace("\\x", "0x");
    for (index, digits) in marked.split("0x").enumerate() {
        if let Some(found) = digits.chars().find(|digit| !digit.is_ascii_hexdigit()) {
            bail!("{found:?} is not a hex digit");
        }
        match digits.len() {
            1 if index > 0 => out.push(u8::from_str_radix(digits, 16)?),
            len if len % 2 == 0 => out.extend(const_hex::decode(digits)?),
            _ => {
                let word = format!("{word:.24}");
                bail!("{word:?} has an odd number of digits; write two for each byte")
            }
        }
    }
    Ok(())
}

/// What stands around the bytes of each line.
#[derive(Clone, Copy)]
enum Columns {
    Unknown,
    None,
    /// An offset before them, and perhaps text after them. Holds the offset that is due.
    Offsets(u64),
}

/// Reads a dump of any size, a line at a time.
pub struct HexDump<R> {
    text: R,
    line: Vec<u8>,
    line_number: u64,
    columns: Columns,
    /// The end of a line that was wrapped or cut in the middle of a byte.
    carried: String,
}

impl<R: BufRead> HexDump<R> {
    pub fn new(text: R) -> Self {
        Self {
            text,
            line: Vec::new(),
            line_number: 1,
            columns: Columns::Unknown,
            carried: "".into(),
        }
    }

    /// Appends the bytes of the next line, and returns false if there was none.
    pub fn read_line(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        let mut line = std::mem::take(&mut self.line);
        line.clear();
        let len = self.text.by_ref().take(MAX_LINE as u64).read_until(b'\n', &mut line)?;
        if len == 0 {
            read_word(&self.carried, out).context("the dump ends in the middle of a byte")?;
            return Ok(false);
        }
        let is_cut = len == MAX_LINE && !line.ends_with(b"\n");
        self.read_text(&String::from_utf8_lossy(&line), is_cut, out)
            .with_context(|| format!("line {}", self.line_number))?;
        self.line_number += u64::from(!is_cut);
        self.line = line;
        Ok(true)
    }

    fn read_text(&mut self, line: &str, is_cut: bool, out: &mut Vec<u8>) -> Result<()> {
        let content = line.split('#').next().and_then(|rest| rest.split("//").next());
        let content = content.unwrap_or_default();
        if matches!(self.columns, Columns::Unknown) && !content.trim().is_empty() {
            self.columns = first_offset(content.trim()).map_or(Columns::None, Columns::Offsets);
        }
        match self.columns {
            Columns::Offsets(due) if !content.trim().is_empty() => {
                self.columns = Columns::Offsets(read_row(content.trim(), due, out)?);
                Ok(())
            }
            _ => self.read_words(if is_cut { content } else { content.trim() }, is_cut, out),
        }
    }

    fn read_words(&mut self, line: &str, is_cut: bool, out: &mut Vec<u8>) -> Result<()> {
        let text = std::mem::take(&mut self.carried) + line;
        let mut words = text.split(is_separator);
        let last = words.next_back().unwrap_or_default();
        words.try_for_each(|word| read_word(word, out))?;
        // A short odd word is a typing mistake, and a long one a line that was wrapped.
        let kept = match last.len() {
            len @ ..=16 if is_cut => len,
            len @ 17.. if last.ends_with(|found: char| found.is_ascii_hexdigit()) => len % 2,
            _ => 0,
        };
        let (now, later) = last.split_at(last.len() - kept);
        self.carried = later.into();
        read_word(now, out)
    }
}

/// Recognises the first line of `xxd`, `tcpdump -X`, `hexdump -C`, `od -Ax -tx1` or Wireshark.
fn first_offset(line: &str) -> Option<u64> {
    let (word, rest) = line.split_once([' ', '\t'])?;
    let offset = read_offset(word).filter(|_| word.len() >= 4)?;
    let stands_apart = word.len() == 6 || rest.starts_with(' ');
    let bytes_follow = rest.split_whitespace().next()?.len() == 2;
    (word.ends_with(':') || (offset == 0 && stands_apart && bytes_follow)).then_some(offset)
}

fn read_offset(word: &str) -> Option<u64> {
    u64::from_str_radix(word.trim_start_matches("0x").trim_end_matches(':'), 16).ok()
}

/// Reads a line that starts with an offset, and returns the offset of the next.
fn read_row(line: &str, due: u64, out: &mut Vec<u8>) -> Result<u64> {
    ensure!(line != "*", "`*` stands for lines that were left out; make the dump with -v");
    let (word, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
    // Each packet that is pasted starts again from 0.
    let offset = read_offset(word)
        .filter(|offset| [0, due].contains(offset))
        .with_context(|| format!("expected the offset {due:#x} at the start of the line"))?;
    let rest = rest.trim_start();
    // Text stands two spaces from the bytes. Except in `xxd`, so may the ninth byte from the eighth.
    let middle = "00 ".len() * 8 - 1;
    let has_middle_gap = !word.ends_with(':')
        && rest.get(middle..middle + 2) == Some("  ")
        && rest.get(middle + 2..).is_some_and(|half| !half.starts_with(' '))
        && !rest[..middle].contains("  ");
    let start = out.len();
    for group in rest.split("  ").take(if has_middle_gap { 2 } else { 1 }) {
        group.split_whitespace().try_for_each(|word| read_word(word, out))?;
    }
    Ok(offset.saturating_add((out.len() - start) as u64))
}
