//! A short cut for the commonest layouts: a small header of fixed fields, and nothing else.
//!
//! It keeps a frame in registers, which makes a small message several times cheaper. It decides
//! nothing: whatever is not plainly valid goes the general way, which also gives the errors.

use super::column::Column;
use super::plan::{Framing, Plan};
use super::{Heartbeat, Role};
use crate::{Frame, Id};

const MAX_HEADER: usize = size_of::<u128>();

#[derive(Clone, Debug)]
pub(crate) struct Quick {
    header: usize,
    length: Placed,
    id: Option<Placed>,
    sub_id: Option<Placed>,
    /// The header's constants, and which of its bits they are.
    constants: u128,
    constant_bits: u128,
    /// What the length field holds for an empty body.
    bias: i64,
    min_body: usize,
    max_body: usize,
    heartbeat_ids: Option<[Id; 2]>,
}

#[derive(Clone, Copy, Debug)]
struct Placed {
    column: Column,
    offset: u8,
    /// Multiplying by this moves a word to the offset, faster than shifting 128 bits does.
    scale: u128,
}

impl Placed {
    #[inline(always)]
    fn read(&self, header: &[u8; MAX_HEADER + 8]) -> u64 {
        let word = header[usize::from(self.offset) % MAX_HEADER..].first_chunk().copied();
        self.column.value_of(u64::from_le_bytes(word.unwrap_or_default()))
    }

    #[inline(always)]
    fn bits(&self, value: u64) -> u128 {
        u128::from(self.column.word_of(value)).wrapping_mul(self.scale)
    }
}

impl Quick {
    pub(super) fn new(plan: &Plan, heartbeat: Option<&Heartbeat>) -> Option<Self> {
        let Framing::Length(length) = &plan.framing else { return None };
        let is_plain = |column: &Column| column.width > 0 && column.role != Role::Extra;
        let is_header_only =
            plan.inner.is_empty() && plan.trailer.is_empty() && plan.stages.is_empty();
        if !is_header_only || plan.header_size.max > MAX_HEADER || !plan.header.iter().all(is_plain)
        {
            return None;
        }
        let placed = plan.header.iter().scan(0, |end, &column| {
            let offset = std::mem::replace(end, *end + column.width as u8);
            Some(Placed { column, offset, scale: 1 << (8 * offset) })
        });
        let find = |role| placed.clone().find(|placed| placed.column.role == role);
        let constants = placed.clone().filter(|placed| placed.column.role == Role::Constant);
        let body_for = |value: u64| usize::try_from(value as i64 - length.bias.0).ok();
        Some(Self {
            header: plan.header_size.max,
            length: find(Role::Length)?,
            id: find(Role::Id),
            sub_id: find(Role::SubId),
            constants: constants.clone().map(|placed| placed.bits(placed.column.constant)).sum(),
            constant_bits: constants.map(|placed| placed.bits(u64::MAX)).sum(),
            bias: length.bias.0,
            min_body: body_for(length.min)?,
            max_body: body_for(length.max)?,
            heartbeat_ids: heartbeat.map(|beat| [beat.id, beat.reply.unwrap_or(beat.id)]),
        })
    }

    /// The first frame's id, where its body starts, and its size.
    #[inline(always)]
    pub fn measure(&self, bytes: &[u8], max_message: usize) -> Option<(Id, usize, usize)> {
        let header: &[u8; MAX_HEADER + 8] = bytes.first_chunk()?;
        let body = usize::try_from(self.length.read(header).wrapping_sub(self.bias as u64)).ok()?;
        let part = |placed: &Option<Placed>| {
            placed.as_ref().map_or(0, |placed| placed.read(header) as i64)
        };
        let id = Id::pair(part(&self.id), part(&self.sub_id));
        let is_valid = (self.min_body..=self.max_body.min(max_message)).contains(&body)
            && body <= bytes.len() - self.header
            && u128::from_le_bytes(*header.first_chunk()?) & self.constant_bits == self.constants
            && self.heartbeat_ids.as_ref().is_none_or(|ids| !ids.contains(&id));
        is_valid.then(|| (id, self.header, self.header + body))
    }

    /// The frame's header as a little-endian number, and its size.
    #[inline(always)]
    pub fn header(&self, frame: &Frame<'_>) -> Option<(u128, usize)> {
        let part = |placed: &Option<Placed>, value: i64| match placed {
            Some(placed) => placed.column.holds(value as u64).then(|| placed.bits(value as u64)),
            None => (value == 0).then_some(0),
        };
        let len =
            Some(frame.body.len()).filter(|len| (self.min_body..=self.max_body).contains(len))?;
        let header = self.constants
            | self.length.bits((len as i64 + self.bias) as u64)
            | part(&self.id, frame.id.main)?
            | part(&self.sub_id, frame.id.sub)?;
        Some((header, self.header))
    }
}
