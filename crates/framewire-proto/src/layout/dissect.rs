//! A layout's side of the [`Dissector`](crate::dissector::Dissector).

use super::column::{Column, Values};
use super::plan::{Framing, Plan};
use super::{Layout, Role};
use crate::codec::Scratch;
use crate::dissector::{Content, Part, Parts};
use crate::{Direction, Incoming, Kind, Violation};

impl Plan {
    #[inline]
    pub fn frame_len(
        &self,
        bytes: &[u8],
        searched: &mut usize,
        max_message: usize,
    ) -> Result<Option<usize>, Violation> {
        let extent = self.measure(bytes, searched, max_message, &mut Values::default())?;
        Ok(extent.map(|extent| extent.len))
    }

    #[inline]
    pub fn content<'a>(
        &self,
        frame: &'a [u8],
        max_message: usize,
        scratch: &'a mut Scratch,
    ) -> Result<Content<'a>, Violation> {
        let mut values = Values::default();
        let extent = self.measure(frame, &mut 0, max_message, &mut values)?;
        let extent = extent.ok_or(Violation::Truncated(frame.len()))?;
        let frame = self.open(frame, &extent, values, max_message, scratch, None)?;
        Ok(Content::Message(Incoming { kind: Kind::Message, frame }))
    }
}

impl Layout {
    pub(crate) fn parts(&self, to: Direction, frame: &[u8], is_whole: bool) -> Vec<Part<'_>> {
        let (plan, mut parts) = (self.plan(to), Parts::new());
        let header_is_sound = self.add_columns(&plan.header, frame, &mut parts);
        let extent = plan.measure(frame, &mut 0, frame.len(), &mut Values::default());
        let (Ok(Some(extent)), true) = (extent, is_whole && header_is_sound) else {
            return parts.list;
        };
        // Inner fields can be seen only if no transform hides them.
        let inner = if plan.stages.is_empty() { &plan.inner[..] } else { &[] };
        if self.add_columns(inner, &frame[..extent.payload.end], &mut parts) {
            parts.add_until("payload", extent.payload.end);
            parts.add_until("padding", extent.trailer);
            if self.add_columns(&plan.trailer, frame, &mut parts)
                && matches!(plan.framing, Framing::Delimited { .. })
            {
                parts.add_until("delimiter", extent.len);
            }
        }
        parts.list
    }

    /// Stops after the first column that is wrong or cut short, and returns whether none was.
    fn add_columns<'a>(&'a self, columns: &[Column], frame: &[u8], parts: &mut Parts<'a>) -> bool {
        let mut values = Values::default();
        columns.iter().all(|column| {
            let name = column.extra().map_or(column.role.name(), |index| &self.extra_names[index]);
            let rest = &frame[parts.end()..];
            let Ok(Some(size)) = column.read(rest, &mut values) else {
                parts.add(name, rest.len().min(column.max_width()), None);
                return false;
            };
            let value = match values.0[column.slot] {
                value if column.is_negative(value) => i128::from(value as i64),
                value => i128::from(value),
            };
            parts.add(name, size, (column.role != Role::Constant).then_some(value));
            true
        })
    }
}
