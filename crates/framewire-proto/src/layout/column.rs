//! One integer of a frame: how it is read and written.

use super::{Field, Role, Size};
use crate::body::ByteOrder;
use crate::{Extras, Id, SendError, Violation, varint};

/// The numbers in the fields of one frame, indexed by [`Column::slot`].
#[derive(Default)]
pub(super) struct Values(pub [u64; 10]);

const FIRST_EXTRA: usize = 6;
/// Where constants go when they are read.
const SCRATCH_SLOT: usize = 5;

impl Values {
    #[inline]
    pub fn of(id: Id, extras: Extras) -> Self {
        let [a, b, c, d] = extras;
        Self([0, id.main as u64, id.sub as u64, 0, 0, 0, a, b, c, d])
    }

    #[inline]
    pub fn id(&self) -> Id {
        Id::pair(self[Role::Id] as i64, self[Role::SubId] as i64)
    }

    #[inline]
    pub fn extras(&mut self) -> &mut Extras {
        self.0.last_chunk_mut().expect("the extras are the last slots")
    }
}

impl std::ops::Index<Role> for Values {
    type Output = u64;

    #[inline]
    fn index(&self, role: Role) -> &u64 {
        &self.0[role as usize]
    }
}

impl std::ops::IndexMut<Role> for Values {
    #[inline]
    fn index_mut(&mut self, role: Role) -> &mut u64 {
        &mut self.0[role as usize]
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Column {
    pub role: Role,
    pub slot: usize,
    /// 0 for a varint.
    pub width: usize,
    big_endian: bool,
    signed: bool,
    /// The bits of a word that lie beyond the width.
    unused_bits: u8,
    /// The bits within the width, and among them the sign's, or 0.
    mask: u64,
    sign: u64,
    pub constant: u64,
}

impl Column {
    /// A long constant becomes several columns.
    pub(super) fn of(field: &Field, order: ByteOrder, extra_names: &[String]) -> Vec<Self> {
        let extra = extra_names.iter().position(|name| Some(name) == field.name.as_ref());
        let sized = |width: usize, big_endian| {
            let unused_bits = (64 - 8 * width as u8) % 64;
            Self {
                role: field.field,
                slot: extra.map_or(field.field as usize, |index| FIRST_EXTRA + index),
                width,
                big_endian,
                signed: field.signed,
                unused_bits,
                mask: u64::MAX >> unused_bits,
                sign: u64::from(field.signed) << (63 - unused_bits),
                constant: 0,
            }
        };
        if field.field != Role::Constant {
            let width = field.size.map_or(0, Size::width).into();
            return vec![sized(width, field.byte_order.unwrap_or(order) == ByteOrder::Big)];
        }
        let constant = |bytes: &[u8]| Self {
            slot: SCRATCH_SLOT,
            constant: bytes.iter().fold(0, |value, byte| value << 8 | u64::from(*byte)),
            ..sized(bytes.len(), true)
        };
        field.hex.chunks(8).map(constant).collect()
    }

    /// Which of the extras it is.
    pub fn extra(&self) -> Option<usize> {
        self.slot.checked_sub(FIRST_EXTRA)
    }

    pub fn max_width(&self) -> usize {
        match (self.width, self.role) {
            (0, Role::Length) => varint::SHORT,
            (0, _) => varint::LONG,
            (width, _) => width,
        }
    }

    #[inline]
    pub(super) fn width_in(&self, values: &Values) -> usize {
        if self.width == 0 { varint::size(values.0[self.slot]) } else { self.width }
    }

    pub fn range(&self) -> (i128, i128) {
        let bits = match (self.width, self.role) {
            (0, Role::Length) => 32,
            (0, _) => 64,
            (width, _) => 8 * width,
        };
        if self.signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) }
    }

    /// Signed values are kept sign-extended.
    #[inline(always)]
    fn narrow(&self, value: u64) -> u64 {
        ((value & self.mask) ^ self.sign).wrapping_sub(self.sign)
    }

    #[inline(always)]
    pub fn holds(&self, value: u64) -> bool {
        value.wrapping_add(self.sign) <= self.mask
    }

    #[inline]
    pub fn check(&self, value: u64) -> Result<(), SendError> {
        if self.holds(value) { Ok(()) } else { Err(self.out_of_range(value)) }
    }

    /// The value in the first bytes of a little-endian word. Not for varints.
    #[inline(always)]
    pub fn value_of(&self, word: u64) -> u64 {
        self.narrow(if self.big_endian {
            word.swap_bytes() >> (self.unused_bits % 64)
        } else {
            word
        })
    }

    /// The reverse of [`value_of`](Self::value_of), with the other bytes 0.
    #[inline(always)]
    pub fn word_of(&self, value: u64) -> u64 {
        if self.big_endian {
            (value << (self.unused_bits % 64)).swap_bytes()
        } else {
            value & self.mask
        }
    }

    #[cold]
    fn out_of_range(&self, value: u64) -> SendError {
        let (min, max) = self.range();
        let value = if self.role == Role::Extra { value.into() } else { (value as i64).into() };
        SendError::OutOfRange { field: self.role.name(), value, min, max }
    }

    pub fn is_negative(&self, value: u64) -> bool {
        self.signed && (value as i64) < 0
    }

    /// Stores the value and returns its size, or `None` if it has not all arrived.
    #[inline(always)]
    pub(super) fn read(
        &self,
        bytes: &[u8],
        values: &mut Values,
    ) -> Result<Option<usize>, Violation> {
        if self.width == 0 {
            let read = varint::read(bytes, self.max_width(), self.role.name())?;
            return Ok(read.map(|(value, size)| {
                values.0[self.slot] = value;
                size
            }));
        }
        // Loading a whole word and discarding the rest is much faster than a loop over the width.
        let word = match bytes.first_chunk() {
            Some(word) => u64::from_le_bytes(*word),
            None if bytes.len() < self.width => return Ok(None),
            None => bytes.iter().rfold(0, |word, byte| word << 8 | u64::from(*byte)),
        };
        let value = self.value_of(word);
        if self.role == Role::Constant && value != self.constant {
            return Err(self.wrong_constant(value));
        }
        values.0[self.slot] = value;
        Ok(Some(self.width))
    }

    #[cold]
    fn wrong_constant(&self, found: u64) -> Violation {
        let hex = |value: u64| format!("{value:0digits$x}", digits = 2 * self.width);
        Violation::WrongConstant { found: hex(found), expected: hex(self.constant) }
    }

    #[inline(always)]
    pub(super) fn write(&self, values: &Values, out: &mut Vec<u8>) -> Result<(), SendError> {
        let value = if self.role == Role::Constant { self.constant } else { values.0[self.slot] };
        if self.width == 0 {
            varint::write(value, out);
            return Ok(());
        }
        self.check(value)?;
        let end = out.len() + self.width;
        out.extend_from_slice(&self.word_of(value).to_le_bytes());
        out.truncate(end);
        Ok(())
    }
}
