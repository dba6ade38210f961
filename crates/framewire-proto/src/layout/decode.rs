//! Bytes to frames, on a layout.

use super::column::{Column, Values};
use super::plan::{Framing, Length, Plan, Stage};
use super::{Counts, Role};
use crate::codec::Scratch;
use crate::transform::Checksum;
use crate::{Frame, Transform, Violation};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Where the parts of a whole frame lie.
pub(super) struct Extent {
    pub payload: Range<usize>,
    pub trailer: usize,
    pub len: usize,
}

impl Plan {
    /// Finds the end of the first frame and reads its header, refusing as early as the bytes allow.
    /// `searched` remembers how far a delimiter has been looked for.
    #[inline]
    pub(super) fn measure(
        &self,
        bytes: &[u8],
        searched: &mut usize,
        max_message: usize,
        values: &mut Values,
    ) -> Result<Option<Extent>, Violation> {
        let max_payload = self.max_payload(max_message);
        match &self.framing {
            Framing::Length(length) => self.measure_by_length(length, bytes, max_payload, values),
            Framing::Fixed { size, pad } => {
                let Some(frame) = bytes.get(..*size) else { return Ok(None) };
                let mut extent = self.divide(frame, *size, values)?;
                let payload = frame[extent.payload.clone()].iter();
                extent.payload.end -= payload.rev().take_while(|byte| Some(**byte) == *pad).count();
                Ok(Some(extent))
            }
            Framing::Delimited { finder, drop_before } => {
                let delimiter = finder.needle().len();
                let overhead =
                    self.header_size.max + self.trailer_size + drop_before.len() + delimiter;
                let max = self.max_frame.min(max_payload.saturating_add(overhead));
                let window = &bytes[..bytes.len().min(max)];
                let Some(found) = finder.find(&window[*searched..]) else {
                    *searched = window.len().saturating_sub(delimiter - 1);
                    return if window.len() < max {
                        Ok(None)
                    } else {
                        Err(Violation::NoDelimiter { max })
                    };
                };
                let content = &bytes[..std::mem::take(searched) + found];
                let kept = content.strip_suffix(&drop_before[..]).unwrap_or(content);
                self.divide(kept, content.len() + delimiter, values).map(Some)
            }
        }
    }

    #[inline]
    fn measure_by_length(
        &self,
        length: &Length,
        bytes: &[u8],
        max_payload: usize,
        values: &mut Values,
    ) -> Result<Option<Extent>, Violation> {
        let (mut at, mut after_length) = (0, 0);
        for column in &self.header {
            let Some(size) = column.read(&bytes[at..], values)? else { return Ok(None) };
            at += size;
            if column.role == Role::Length {
                length.check(column, values[Role::Length], max_payload)?;
                after_length = at;
            }
        }
        let counted = (values[Role::Length] as i64 - length.adjust) as usize;
        let len = match length.counts {
            Counts::Body => at + counted + self.trailer_size,
            Counts::Rest => after_length + counted,
            Counts::Frame => counted,
        };
        let trailer = len - self.trailer_size;
        // Only now are the widths of varints known, so the field's own bounds were not exact.
        let length = values[Role::Length];
        if len > self.max_frame {
            let max = length.saturating_sub((len - self.max_frame) as u64);
            return Err(Violation::LengthTooLong { length, max });
        } else if trailer < at {
            return Err(Violation::LengthTooShort { length, min: length + (at - trailer) as u64 });
        }
        Ok((bytes.len() >= len).then_some(Extent { payload: at..trailer, trailer, len }))
    }

    /// Divides a frame whose end is already known.
    fn divide(&self, content: &[u8], len: usize, values: &mut Values) -> Result<Extent, Violation> {
        let start = content.len() - read_all(&self.header, content, values)?.len();
        match content.len().checked_sub(self.trailer_size) {
            Some(trailer) if trailer >= start => {
                Ok(Extent { payload: start..trailer, trailer, len })
            }
            _ => Err(Violation::FrameTooShort { field: self.trailer[0].role.name() }),
        }
    }

    /// Undoes the transforms of a frame that has been measured.
    #[inline]
    pub(super) fn open<'a>(
        &self,
        frame: &'a [u8],
        extent: &Extent,
        mut values: Values,
        max_message: usize,
        scratch: &'a mut Scratch,
        transform: Option<&mut (dyn Transform + 'static)>,
    ) -> Result<Frame<'a>, Violation> {
        let mut payload = self.payload(frame, extent, &mut values)?;
        if !self.stages.is_empty() {
            let max = self.max_payload(max_message);
            undo(&self.stages, payload, &mut values, max, scratch, transform)?;
            payload = &scratch.payload;
        }
        let body = read_all(&self.inner, payload, &mut values)?;
        if body.len() > max_message {
            return Err(Violation::BodyTooLong { len: body.len(), max: max_message });
        }
        Ok(Frame { id: values.id(), extras: *values.extras(), body })
    }

    /// Reads the trailer, and returns the payload as it travelled.
    #[inline]
    pub(super) fn payload<'a>(
        &self,
        frame: &'a [u8],
        extent: &Extent,
        values: &mut Values,
    ) -> Result<&'a [u8], Violation> {
        if !self.trailer.is_empty() {
            read_all(&self.trailer, &frame[extent.trailer..], values)?;
            if let Some(checksum) = &self.frame_checksum {
                verify(checksum, &frame[..extent.trailer], values)?;
            }
        }
        Ok(&frame[extent.payload.clone()])
    }
}

impl Length {
    #[inline]
    fn check(&self, column: &Column, length: u64, max_payload: usize) -> Result<(), Violation> {
        let max = self.max.min((max_payload as u64).saturating_add_signed(self.bias.1));
        if (self.min..=max).contains(&length) {
            Ok(())
        } else if column.is_negative(length) {
            Err(Violation::NegativeLength { length: length as i64 })
        } else if length < self.min {
            Err(Violation::LengthTooShort { length, min: self.min })
        } else {
            Err(Violation::LengthTooLong { length, max })
        }
    }
}

/// Returns what follows the columns.
#[inline]
fn read_all<'a>(
    columns: &[Column],
    mut bytes: &'a [u8],
    values: &mut Values,
) -> Result<&'a [u8], Violation> {
    for column in columns {
        match column.read(bytes, values)? {
            Some(size) => bytes = &bytes[size..],
            None => return Err(Violation::FrameTooShort { field: column.role.name() }),
        }
    }
    Ok(bytes)
}

fn verify(checksum: &Checksum, bytes: &[u8], values: &Values) -> Result<(), Violation> {
    let (found, computed) = (values[Role::Checksum], checksum.of(bytes));
    if found == computed { Ok(()) } else { Err(Violation::WrongChecksum { found, computed }) }
}

/// Runs `stages` backwards, into `scratch.payload`.
pub(super) fn undo(
    stages: &[Stage],
    sealed: &[u8],
    values: &mut Values,
    max: usize,
    scratch: &mut Scratch,
    mut transform: Option<&mut (dyn Transform + 'static)>,
) -> Result<(), Violation> {
    let Scratch { payload, spare, zip } = scratch;
    sealed.clone_into(payload);
    for stage in stages.iter().rev() {
        match stage {
            Stage::Compress { flagged: true, .. } if values[Role::Compressed] == 0 => {}
            Stage::Compress { container, .. } => {
                zip.inflate(*container, payload, spare, max)?;
                std::mem::swap(payload, spare);
            }
            Stage::Xor(xor) => xor.apply(payload),
            Stage::Checksum(checksum) => verify(checksum, payload, values)?,
            Stage::Custom => {
                if let Some(transform) = &mut transform {
                    let open = AssertUnwindSafe(|| transform.open(payload, values.extras()));
                    catch_unwind(open)
                        .unwrap_or_else(|_| Err("it panicked".into()))
                        .map_err(Violation::Transform)?;
                }
            }
        }
    }
    Ok(())
}
