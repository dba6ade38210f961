//! Output that is being put together.

use anstream::{AutoStream, ColorChoice};
use anstyle::Style;
use std::fmt;
use std::io::{self, Write};

/// UTF-8 text. A capture has millions of lines, so the common pieces avoid `fmt`.
pub struct Text {
    bytes: Vec<u8>,
    has_colour: bool,
}

impl Text {
    /// Enough to make the cost of a write small.
    const BATCH: usize = 64 * 1024;

    /// Coloured if stdout is a terminal, unless `NO_COLOR` or `CLICOLOR_FORCE` says otherwise.
    pub fn for_stdout() -> Self {
        let choice = AutoStream::auto(io::stdout()).current_choice();
        Self { bytes: Vec::new(), has_colour: choice == ColorChoice::AlwaysAnsi }
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn is_full(&self) -> bool {
        self.len() >= Self::BATCH
    }

    /// Hands the text over, and starts again.
    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.bytes)
    }

    pub fn write_to(&mut self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(&self.bytes)?;
        self.bytes.clear();
        Ok(())
    }

    #[inline]
    pub fn push(&mut self, text: &str) -> &mut Self {
        self.bytes.extend_from_slice(text.as_bytes());
        self
    }

    pub fn display(&mut self, value: impl fmt::Display) -> &mut Self {
        write!(self.bytes, "{value}").expect("a vector takes every write");
        self
    }

    #[inline]
    pub fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.push(itoa::Buffer::new().format(number))
    }

    #[inline]
    pub fn hex(&mut self, bytes: &[u8]) -> &mut Self {
        let start = self.len();
        self.bytes.resize(start + 2 * bytes.len(), 0);
        const_hex::encode_to_slice(bytes, &mut self.bytes[start..]).expect("two digits a byte");
        self
    }

    /// Adds spaces until there are `len` bytes in all.
    pub fn pad_to(&mut self, len: usize) -> &mut Self {
        self.bytes.resize(len.max(self.len()), b' ');
        self
    }

    #[inline]
    pub fn styled(
        &mut self,
        style: Style,
        write: impl FnOnce(&mut Self) -> &mut Self,
    ) -> &mut Self {
        if self.has_colour {
            write(self.display(style)).display(style.render_reset())
        } else {
            write(self)
        }
    }

    /// A peer's text, made harmless. The escapes are JSON's, so JSON stays valid.
    pub fn escaped(&mut self, text: &str) -> &mut Self {
        if is_printable_ascii(text) {
            return self.push(text);
        }
        let mut done = 0;
        for (at, found) in text.char_indices().filter(|(_, found)| steers_terminal(*found)) {
            self.push(&text[done..at]);
            done = at + found.len_utf8();
            match found {
                '\n' | '\r' | '\t' => self.display(found.escape_default()),
                _ => self.display(format_args!("\\u{:04x}", u32::from(found))),
            };
        }
        self.push(&text[done..])
    }

    pub fn json(&mut self, value: &(impl serde::Serialize + ?Sized)) -> &mut Self {
        self.escaped(&serde_json::to_string(value).expect("every key is a string"))
    }
}

/// With no early exit, the loop is vectorised.
fn is_printable_ascii(text: &str) -> bool {
    text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'))
}

/// Control characters, and those that break or reorder a line.
fn steers_terminal(found: char) -> bool {
    found.is_control() || matches!(found, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Whether [`Text::escaped`] would leave it as it is.
pub(super) fn is_printable(text: &str) -> bool {
    is_printable_ascii(text) || !text.contains(steers_terminal)
}
