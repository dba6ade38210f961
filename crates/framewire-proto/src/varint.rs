//! Protobuf's base-128 integers.

use crate::Violation;

/// Enough for 32 bits: lengths and ids.
pub(crate) const SHORT: usize = 5;
/// Enough for 64 bits.
pub(crate) const LONG: usize = 10;

/// The value and its size, or `None` if it has not all arrived.
#[inline(always)]
pub(crate) fn read(
    bytes: &[u8],
    max: usize,
    field: &'static str,
) -> Result<Option<(u64, usize)>, Violation> {
    if let Some(&byte @ ..0x80) = bytes.first() {
        return Ok(Some((byte.into(), 1)));
    }
    read_long(bytes, max, field)
}

#[inline]
fn read_long(
    bytes: &[u8],
    max: usize,
    field: &'static str,
) -> Result<Option<(u64, usize)>, Violation> {
    let mut value = 0;
    for (index, byte) in bytes.iter().take(max).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if *byte < 0x80 {
            return Ok(Some((value, index + 1)));
        }
    }
    if bytes.len() < max { Ok(None) } else { Err(Violation::EndlessVarint { field, max }) }
}

#[inline(always)]
pub(crate) fn write(value: u64, out: &mut Vec<u8>) {
    match value {
        ..0x80 => out.push(value as u8),
        _ => prost::encoding::encode_varint(value, out),
    }
}

#[inline(always)]
pub(crate) fn size(value: u64) -> usize {
    if value < 0x80 { 1 } else { prost::encoding::encoded_len_varint(value) }
}
