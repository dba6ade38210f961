use super::{Allowance, spare_bits};
use crate::body::{BodyError, ByteOrder, Packing, TextEncoding, decode_text};
use std::{any::type_name, fmt::Display};

/// The most memory that a list reserves on the word of its count. Longer lists grow as they are read.
const MAX_RESERVED: usize = 4096;

/// Reads a packed body, checking every length against the bytes that remain.
///
/// Sizes are in bytes. Where the width of a prefix or a count is `None`, the [`Packing`] gives it.
/// Bytes after the last field are left unread, so that a newer sender may append fields.
#[derive(Debug)]
pub struct PackedReader<'a> {
    rest: &'a [u8],
    packing: Packing,
    allowance: Allowance,
}

impl<'a> PackedReader<'a> {
    /// Starts at the first byte of `body`.
    #[inline]
    pub fn new(body: &'a [u8], packing: &Packing) -> Self {
        Self { rest: body, packing: *packing, allowance: Allowance::new(packing) }
    }

    /// The bytes that have not been read.
    #[inline]
    pub fn remaining(&self) -> &'a [u8] {
        self.rest
    }

    /// Reads a signed integer of 1 to 8 bytes.
    #[inline]
    pub fn int<T: TryFrom<i64>>(&mut self, size: u8) -> Result<T, BodyError> {
        let spare = spare_bits(size)?;
        narrow((self.uint::<u64>(size)? << spare).cast_signed() >> spare)
    }

    /// Reads an unsigned integer of 1 to 8 bytes.
    #[inline]
    pub fn uint<T: TryFrom<u64>>(&mut self, size: u8) -> Result<T, BodyError> {
        let spare = spare_bits(size)?;
        let mut bytes = [0; 8];
        bytes[..size.into()].copy_from_slice(self.take(size.into())?);
        narrow(match self.packing.byte_order {
            ByteOrder::Little => u64::from_le_bytes(bytes),
            ByteOrder::Big => u64::from_be_bytes(bytes) >> spare,
        })
    }

    /// Reads a float of 4 bytes.
    #[inline]
    pub fn f32(&mut self) -> Result<f32, BodyError> {
        self.uint(4).map(f32::from_bits)
    }

    /// Reads a float of 8 bytes.
    #[inline]
    pub fn f64(&mut self) -> Result<f64, BodyError> {
        self.uint(8).map(f64::from_bits)
    }

    /// Reads an integer as a bool: anything but 0 is true, as in .NET.
    #[inline]
    pub fn bool(&mut self, size: u8) -> Result<bool, BodyError> {
        Ok(self.uint::<u64>(size)? != 0)
    }

    /// Reads a C# `char`: one UTF-16 unit.
    #[inline]
    pub fn char(&mut self) -> Result<char, BodyError> {
        narrow(self.uint::<u32>(2)?)
    }

    /// Reads a byte length and that many bytes.
    #[inline]
    pub fn bytes(&mut self, prefix: Option<u8>) -> Result<&'a [u8], BodyError> {
        let len = self.length(prefix.unwrap_or(self.packing.string_prefix))?;
        self.take(len)
    }

    /// Reads a byte length and text in the packing's encoding.
    #[inline]
    pub fn string(&mut self, prefix: Option<u8>) -> Result<String, BodyError> {
        let bytes = self.bytes(prefix)?;
        match self.packing.text {
            TextEncoding::Utf8 => decode_text(bytes).map(str::to_owned),
            TextEncoding::Utf16Le => decode_utf16(bytes, u16::from_le_bytes),
            TextEncoding::Utf16Be => decode_utf16(bytes, u16::from_be_bytes),
        }
    }

    /// Reads a count and that many items.
    #[inline]
    pub fn list<T>(
        &mut self,
        count: Option<u8>,
        mut read_item: impl FnMut(&mut Self) -> Result<T, BodyError>,
    ) -> Result<Vec<T>, BodyError> {
        let len = self.length(count.unwrap_or(self.packing.list_count))?;
        let left = self.rest.len();
        if len > left + self.allowance.empty_items {
            return Err(BodyError::new(format_args!(
                "the count is {len}, but {left} bytes remain"
            )));
        }
        let mut items = Vec::with_capacity(len.min(left).min(MAX_RESERVED / size_of::<T>().max(1)));
        for index in 0..len {
            let before = self.rest.len();
            items.push(read_item(self).map_err(|error| error.in_item(index))?);
            if self.rest.len() == before {
                self.allowance.take_empty_item()?;
            }
        }
        Ok(items)
    }

    /// Checks a struct's tag, if it has one, and reads its fields one level deeper.
    #[inline(always)]
    pub fn structure<T>(
        &mut self,
        tag: Option<u32>,
        read_fields: impl FnOnce(&mut Self) -> Result<T, BodyError>,
    ) -> Result<T, BodyError> {
        if let Some(tag) = tag {
            let found: u64 = self.uint(self.packing.tag_size)?;
            if found != u64::from(tag) {
                return Err(BodyError::new(format_args!("expected tag {tag}, found {found}")));
            }
        }
        self.allowance.enter(&self.packing)?;
        let fields = read_fields(self);
        self.allowance.leave();
        fields
    }

    #[inline]
    fn length(&mut self, width: u8) -> Result<usize, BodyError> {
        match width {
            0 => {
                narrow(prost::encoding::decode_varint(&mut self.rest).map_err(|_| {
                    BodyError::new("the varint of a length is cut short or too long")
                })?)
            }
            _ => self.uint(width),
        }
    }

    #[inline]
    fn take(&mut self, len: usize) -> Result<&'a [u8], BodyError> {
        let left = self.rest.len();
        self.rest.split_off(..len).ok_or_else(|| too_short(len, left))
    }
}

#[cold]
fn too_short(len: usize, left: usize) -> BodyError {
    BodyError::new(format_args!("needs {len} bytes, but {left} remain"))
}

#[inline]
fn narrow<W: Copy + Display, T: TryFrom<W>>(wide: W) -> Result<T, BodyError> {
    T::try_from(wide)
        .map_err(|_| BodyError::new(format_args!("{wide} is not a valid {}", type_name::<T>())))
}

fn decode_utf16(bytes: &[u8], unit: impl Fn([u8; 2]) -> u16) -> Result<String, BodyError> {
    let (units, []) = bytes.as_chunks() else {
        return Err(BodyError::new(format_args!("UTF-16 text has an odd length, {}", bytes.len())));
    };
    let mut text = String::with_capacity(units.len());
    for character in char::decode_utf16(units.iter().copied().map(unit)) {
        text.push(character.map_err(BodyError::new)?);
    }
    Ok(text)
}
