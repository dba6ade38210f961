//! Frames to bytes, on a layout.

use super::Role;
use super::column::{Column, Values};
use super::decode::undo;
use super::plan::{Framing, Length, Plan, Stage};
use crate::codec::Scratch;
use crate::{CloseKind, CloseReason, Frame, SendError, Transform, Violation};
use std::panic::{AssertUnwindSafe, catch_unwind};

impl Plan {
    /// Appends one frame to `out`. After an error, the caller removes what was appended.
    #[inline(never)]
    pub fn encode(
        &self,
        frame: &Frame<'_>,
        max_message: usize,
        scratch: &mut Scratch,
        out: &mut Vec<u8>,
    ) -> Result<(), SendError> {
        self.check_id_fields(frame.id)?;
        let mut values = Values::of(frame.id, frame.extras);
        let mut payload = frame.body;
        if !(self.inner.is_empty() && self.stages.is_empty()) {
            scratch.payload.clear();
            write_all(&self.inner, &values, &mut scratch.payload)?;
            scratch.payload.extend_from_slice(frame.body);
            apply(&self.stages, &mut values, scratch, None);
            payload = &scratch.payload;
        }
        self.wrap(payload, &mut values, max_message, out)
    }

    /// Frames `shared` again for one connection: those frames were made without its transform.
    pub(super) fn personalise(
        &self,
        mut shared: &[u8],
        transform: &mut (dyn Transform + 'static),
        max_message: usize,
        scratch: &mut Scratch,
        out: &mut Vec<u8>,
    ) -> Result<(), CloseReason> {
        let Some(custom) = self.stages.iter().position(|stage| matches!(stage, Stage::Custom))
        else {
            out.extend_from_slice(shared);
            return Ok(());
        };
        let stages = &self.stages[custom..];
        while !shared.is_empty() {
            let mut values = Values::default();
            let extent = self.measure(shared, &mut 0, max_message, &mut values)?;
            let extent = extent.ok_or(Violation::Truncated(shared.len()))?;
            let payload = self.payload(shared, &extent, &mut values)?;
            undo(stages, payload, &mut values, self.max_payload(max_message), scratch, None)?;
            catch_unwind(AssertUnwindSafe(|| apply(stages, &mut values, scratch, Some(transform))))
                .map_err(|_| {
                    CloseKind::HandlerFailed.because("the connection's transform panicked")
                })?;
            let start = out.len();
            self.wrap(&scratch.payload, &mut values, max_message, out).map_err(|error| {
                out.truncate(start);
                CloseKind::HandlerFailed.because(format!("after the transform, {error}"))
            })?;
            shared = &shared[extent.len..];
        }
        Ok(())
    }

    /// Puts the header, padding, trailer and delimiter around a finished payload.
    #[inline]
    fn wrap(
        &self,
        payload: &[u8],
        values: &mut Values,
        max_message: usize,
        out: &mut Vec<u8>,
    ) -> Result<(), SendError> {
        let (start, len) = (out.len(), payload.len());
        if len > self.max_payload(max_message) {
            return Err(SendError::TooLong { len, max: max_message });
        }
        if let Framing::Length(length) = &self.framing {
            values[Role::Length] = self.length_value(length, len, values)?;
        }
        out.reserve(self.header_size.max + len + 8);
        write_all(&self.header, values, out)?;
        out.extend_from_slice(payload);
        if let Framing::Fixed { size, pad } = self.framing {
            let room = size.saturating_sub(out.len() - len - start + self.trailer_size);
            match pad {
                _ if len > room => return Err(SendError::TooLong { len, max: room }),
                Some(pad) if payload.last() == Some(&pad) => return Err(SendError::EndsInPadding),
                Some(pad) => out.resize(out.len() + room - len, pad),
                None if len < room => return Err(SendError::TooShort { len, min: room }),
                None => {}
            }
        }
        if !self.trailer.is_empty() {
            if let Some(checksum) = &self.frame_checksum {
                values[Role::Checksum] = checksum.of(&out[start..]);
            }
            write_all(&self.trailer, values, out)?;
        }
        let max = match &self.framing {
            Framing::Length(_) => self.max_frame,
            Framing::Fixed { size, .. } => *size,
            Framing::Delimited { finder, drop_before } => {
                let content = out.len() - start;
                if !drop_before.is_empty() && out[start..].ends_with(drop_before) {
                    return Err(SendError::EndsInPadding);
                }
                // Searching with the delimiter in place also catches one that straddles the end.
                out.extend_from_slice(finder.needle());
                if finder.find(&out[start..]) != Some(content) {
                    return Err(SendError::ContainsDelimiter);
                }
                self.max_frame
            }
        };
        match out.len() - start {
            whole if whole > max => {
                Err(SendError::TooLong { len, max: len.saturating_sub(whole - max) })
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn length_value(&self, length: &Length, len: usize, values: &Values) -> Result<u64, SendError> {
        let mut bias = length.bias.0;
        if bias != length.bias.1 {
            let counted = self.header[length.counted_from..].iter();
            bias += counted.map(|c| (c.width_in(values) - c.width.max(1)) as i64).sum::<i64>();
        }
        let payload_for = |value: u64| (value as i64 - bias).max(0) as usize;
        match len as i64 + bias {
            value if value > length.max as i64 => {
                Err(SendError::TooLong { len, max: payload_for(length.max) })
            }
            value if value < length.min as i64 => {
                Err(SendError::TooShort { len, min: payload_for(length.min) })
            }
            value => Ok(value as u64),
        }
    }
}

#[inline]
fn write_all(columns: &[Column], values: &Values, out: &mut Vec<u8>) -> Result<(), SendError> {
    for column in columns {
        column.write(values, out)?;
    }
    Ok(())
}

/// Runs `stages` on `scratch.payload`.
fn apply(
    stages: &[Stage],
    values: &mut Values,
    scratch: &mut Scratch,
    mut transform: Option<&mut (dyn Transform + 'static)>,
) {
    let Scratch { payload, spare, zip } = scratch;
    for stage in stages {
        match stage {
            Stage::Compress { container, above, .. } => {
                let compress = above.is_none_or(|above| payload.len() > above);
                values[Role::Compressed] = compress.into();
                if compress {
                    zip.compress(*container, payload, spare);
                    std::mem::swap(payload, spare);
                }
            }
            Stage::Xor(xor) => xor.apply(payload),
            Stage::Checksum(checksum) => values[Role::Checksum] = checksum.of(payload),
            Stage::Custom => {
                if let Some(transform) = &mut transform {
                    transform.seal(payload, values.extras());
                }
            }
        }
    }
}
