//! Packed bodies: fields in order, with no names.

mod reader;
#[cfg(test)]
mod tests;
mod writer;

pub use reader::PackedReader;
pub use writer::PackedWriter;

use super::{BodyError, Packing};

/// A struct that can be a packed body, or a part of one.
pub trait Packed: Sized {
    /// Writes its tag, if it has one, and its fields.
    fn pack(&self, writer: &mut PackedWriter<'_>) -> Result<(), BodyError>;

    /// Reads what [`pack`](Self::pack) wrote.
    fn unpack(reader: &mut PackedReader<'_>) -> Result<Self, BodyError>;
}

/// Items that take no bytes are not bounded by a body's length, so they have a limit of their
/// own. It keeps what a body of four bytes can cost to a few microseconds.
const MAX_EMPTY_ITEMS: usize = 1024;

/// What one body may still use. Both ends keep it, so that whatever is written can be read.
#[derive(Debug)]
struct Allowance {
    depth: u32,
    empty_items: usize,
}

impl Allowance {
    #[inline]
    fn new(packing: &Packing) -> Self {
        Self { depth: packing.max_depth, empty_items: MAX_EMPTY_ITEMS }
    }

    #[inline]
    fn enter(&mut self, packing: &Packing) -> Result<(), BodyError> {
        self.depth = self.depth.checked_sub(1).ok_or_else(|| {
            BodyError::new(format_args!("structs nest more than {} deep", packing.max_depth))
        })?;
        Ok(())
    }

    #[inline]
    fn leave(&mut self) {
        self.depth += 1;
    }

    fn take_empty_item(&mut self) -> Result<(), BodyError> {
        self.empty_items = self.empty_items.checked_sub(1).ok_or_else(|| {
            BodyError::new(format_args!("more than {MAX_EMPTY_ITEMS} list items take no bytes"))
        })?;
        Ok(())
    }
}

/// How many bits of a `u64` an integer of `size` bytes leaves unused.
#[inline]
fn spare_bits(size: u8) -> Result<u32, BodyError> {
    match size {
        1..=8 => Ok(64 - 8 * u32::from(size)),
        _ => Err(BodyError::new(format_args!("an integer takes 1 to 8 bytes, not {size}"))),
    }
}
