use super::{Allowance, spare_bits};
use crate::body::{BodyError, ByteOrder, Packing, TextEncoding};
use bytes::BufMut;
use std::fmt::Display;

/// Writes a packed body. A value that does not fit its width is an error, never cut short.
///
/// Sizes are in bytes. Where the width of a prefix or a count is `None`, the [`Packing`] gives it.
#[derive(Debug)]
pub struct PackedWriter<'a, Out = Vec<u8>> {
    out: &'a mut Out,
    packing: Packing,
    allowance: Allowance,
}

impl<Out: BufMut> PackedWriter<'_, Out> {
    /// Writes a signed integer of 1 to 8 bytes.
    #[inline]
    pub fn int(&mut self, value: impl Into<i64>, size: u8) -> Result<(), BodyError> {
        let (value, spare) = (value.into(), spare_bits(size)?);
        if (value << spare) >> spare != value {
            return Err(out_of_range(value, i64::MIN >> spare, i64::MAX >> spare, size));
        }
        self.uint(value.cast_unsigned() & (u64::MAX >> spare), size)
    }

    /// Writes an unsigned integer of 1 to 8 bytes.
    #[inline]
    pub fn uint(&mut self, value: impl Into<i128>, size: u8) -> Result<(), BodyError> {
        let (value, spare) = (value.into(), spare_bits(size)?);
        let max = u64::MAX >> spare;
        let Some(value) = u64::try_from(value).ok().filter(|&value| value <= max) else {
            return Err(out_of_range(value, 0, max.into(), size));
        };
        let bytes = match self.packing.byte_order {
            ByteOrder::Little => value.to_le_bytes(),
            ByteOrder::Big => (value << spare).to_be_bytes(),
        };
        self.out.put_slice(&bytes[..size.into()]);
        Ok(())
    }

    /// Writes a float of 4 bytes.
    #[inline]
    pub fn f32(&mut self, value: f32) -> Result<(), BodyError> {
        self.uint(value.to_bits(), 4)
    }

    /// Writes a float of 8 bytes.
    #[inline]
    pub fn f64(&mut self, value: f64) -> Result<(), BodyError> {
        self.uint(value.to_bits(), 8)
    }

    /// Writes 0 or 1.
    #[inline]
    pub fn bool(&mut self, value: bool, size: u8) -> Result<(), BodyError> {
        self.uint(value, size)
    }

    /// Writes a C# `char`: one UTF-16 unit.
    #[inline]
    pub fn char(&mut self, value: char) -> Result<(), BodyError> {
        self.uint(u32::from(value), 2)
    }
}

impl<'a> PackedWriter<'a> {
    /// Appends to `out`.
    #[inline]
    pub fn new(packing: &Packing, out: &'a mut Vec<u8>) -> Self {
        Self { out, packing: *packing, allowance: Allowance::new(packing) }
    }

    /// Writes numbers that take `SIZE` bytes in all, with one check for room. For generated code.
    #[doc(hidden)]
    #[inline(always)]
    pub fn numbers<const SIZE: usize>(
        &mut self,
        write: impl FnOnce(&mut PackedWriter<'_, &mut [u8]>) -> Result<(), BodyError>,
    ) -> Result<(), BodyError> {
        let (start, packing) = (self.out.len(), self.packing);
        self.out.extend_from_slice(&[0; SIZE]);
        let out = &mut &mut self.out[start..][..SIZE];
        write(&mut PackedWriter { out, packing, allowance: Allowance::new(&packing) })
    }

    /// Writes a byte length and the bytes.
    #[inline]
    pub fn bytes(&mut self, value: &[u8], prefix: Option<u8>) -> Result<(), BodyError> {
        self.length(value.len(), prefix.unwrap_or(self.packing.string_prefix))?;
        self.out.extend_from_slice(value);
        Ok(())
    }

    /// Writes a byte length and text in the packing's encoding.
    #[inline]
    pub fn string(&mut self, value: &str, prefix: Option<u8>) -> Result<(), BodyError> {
        match self.packing.text {
            TextEncoding::Utf8 => self.bytes(value.as_bytes(), prefix),
            TextEncoding::Utf16Le => self.utf16(value, prefix, u16::to_le_bytes),
            TextEncoding::Utf16Be => self.utf16(value, prefix, u16::to_be_bytes),
        }
    }

    /// Writes a count and the items.
    #[inline]
    pub fn list<T>(
        &mut self,
        items: &[T],
        count: Option<u8>,
        mut write_item: impl FnMut(&mut Self, &T) -> Result<(), BodyError>,
    ) -> Result<(), BodyError> {
        self.length(items.len(), count.unwrap_or(self.packing.list_count))?;
        for (index, item) in items.iter().enumerate() {
            let before = self.out.len();
            write_item(self, item).map_err(|error| error.in_item(index))?;
            if self.out.len() == before {
                self.allowance.take_empty_item()?;
            }
        }
        Ok(())
    }

    /// Writes a struct's tag, if it has one, and its fields one level deeper.
    #[inline(always)]
    pub fn structure(
        &mut self,
        tag: Option<u32>,
        write_fields: impl FnOnce(&mut Self) -> Result<(), BodyError>,
    ) -> Result<(), BodyError> {
        if let Some(tag) = tag {
            self.uint(tag, self.packing.tag_size).map_err(|error| error.in_field("(tag)"))?;
        }
        self.allowance.enter(&self.packing)?;
        let written = write_fields(self);
        self.allowance.leave();
        written
    }

    fn utf16(
        &mut self,
        text: &str,
        prefix: Option<u8>,
        unit: impl Fn(u16) -> [u8; 2],
    ) -> Result<(), BodyError> {
        let len = 2 * text.encode_utf16().count();
        self.length(len, prefix.unwrap_or(self.packing.string_prefix))?;
        self.out.reserve(len);
        self.out.extend(text.encode_utf16().flat_map(unit));
        Ok(())
    }

    #[inline]
    fn length(&mut self, len: usize, width: u8) -> Result<(), BodyError> {
        if width == 0 {
            prost::encoding::encode_varint(len as u64, self.out);
            return Ok(());
        }
        self.uint(len as u64, width).map_err(|_| {
            BodyError::new(format_args!("a length of {len} does not fit its {width}-byte prefix"))
        })
    }
}

#[cold]
fn out_of_range<T: Display>(value: T, min: T, max: T, size: u8) -> BodyError {
    BodyError::new(format_args!("{value} does not fit a {size}-byte integer ({min} to {max})"))
}
