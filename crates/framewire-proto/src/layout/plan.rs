//! A layout prepared for one direction.

use super::column::Column;
use super::quick::Quick;
use super::{Counts, Covers, Field, LayoutSpec, Role, Step};
use crate::transform::{Checksum, Container, Xor};
use crate::{Direction, Id, SendError};
use memchr::memmem::Finder;

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub header: Vec<Column>,
    pub inner: Vec<Column>,
    pub trailer: Vec<Column>,
    pub header_size: Span,
    pub inner_size: Span,
    pub trailer_size: usize,
    pub framing: Framing,
    pub stages: Vec<Stage>,
    /// A checksum that covers the header too, and so is not a stage of the payload.
    pub frame_checksum: Option<Checksum>,
    pub max_frame: usize,
    pub id: Option<Column>,
    pub sub_id: Option<Column>,
    pub quick: Option<Quick>,
}

/// The sizes that some fields can have together; they differ only by varints.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub min: usize,
    pub max: usize,
}

#[derive(Clone, Debug)]
pub(crate) enum Framing {
    Length(Length),
    Fixed { size: usize, pad: Option<u8> },
    Delimited { finder: Box<Finder<'static>>, drop_before: Vec<u8> },
}

#[derive(Clone, Debug)]
pub(crate) struct Length {
    pub counts: Counts,
    pub adjust: i64,
    /// The first header column that is counted.
    pub counted_from: usize,
    /// What the field holds for an empty payload, at least and at most.
    pub bias: (i64, i64),
    /// The least and greatest valid values, before the limit on messages.
    pub min: u64,
    pub max: u64,
}

#[derive(Clone, Debug)]
pub(crate) enum Stage {
    /// With no flag in the frame, every payload is compressed.
    Compress {
        container: Container,
        above: Option<usize>,
        flagged: bool,
    },
    Xor(Xor),
    Checksum(Checksum),
    Custom,
}

impl Span {
    fn of(columns: &[Column]) -> Self {
        Self {
            min: columns.iter().map(|column| column.width.max(1)).sum(),
            max: columns.iter().map(Column::max_width).sum(),
        }
    }
}

impl Plan {
    /// `spec` has passed `check`.
    pub(super) fn new(spec: &LayoutSpec, direction: Direction, extra_names: &[String]) -> Self {
        let [header, inner, trailer] = spec.lists().map(|(_, fields)| {
            let present = fields.iter().filter(|field| field.travels(direction));
            present
                .flat_map(|field| Column::of(field, spec.byte_order, extra_names))
                .collect::<Vec<_>>()
        });
        let find = |role| {
            [&header, &inner, &trailer].into_iter().flatten().copied().find(|c| c.role == role)
        };
        let flagged = find(Role::Compressed).is_some();
        let (stages, frame_checksum) = stages(spec, direction, flagged);
        let max_frame = match direction {
            Direction::ToServer => spec.max_frame.server,
            Direction::ToClient => spec.max_frame.client,
        }
        .unwrap_or(usize::MAX);
        let trailer_size = Span::of(&trailer).min;
        let is_length = |field: &&Field| field.field == Role::Length && field.travels(direction);
        let framing = if let Some(field) = spec.header.iter().find(is_length) {
            let least_payload = if stages.is_empty() { Span::of(&inner).min } else { 0 };
            Framing::Length(Length::new(field, &header, trailer_size, least_payload, max_frame))
        } else if let Some(fixed) = &spec.fixed {
            Framing::Fixed { size: fixed.size, pad: fixed.pad }
        } else {
            let finder = Finder::new(spec.delimiter.as_deref().unwrap_or_default()).into_owned();
            Framing::Delimited {
                finder: finder.into(),
                drop_before: spec.drop_before_delimiter.clone(),
            }
        };
        let plan = Self {
            quick: None,
            id: find(Role::Id),
            sub_id: find(Role::SubId),
            header_size: Span::of(&header),
            inner_size: Span::of(&inner),
            trailer_size,
            header,
            inner,
            trailer,
            framing,
            stages,
            frame_checksum,
            max_frame,
        };
        Self { quick: Quick::new(&plan, spec.heartbeat.as_ref()), ..plan }
    }

    pub fn check_id(&self, id: Id) -> Result<(), SendError> {
        self.check_id_fields(id)?;
        self.id.iter().try_for_each(|column| column.check(id.main as u64))?;
        self.sub_id.iter().try_for_each(|column| column.check(id.sub as u64))
    }

    #[inline]
    pub(super) fn check_id_fields(&self, id: Id) -> Result<(), SendError> {
        if id.main != 0 && self.id.is_none() {
            Err(SendError::NoField { id, field: "id" })
        } else if id.sub != 0 && self.sub_id.is_none() {
            Err(SendError::NoField { id, field: "sub_id" })
        } else {
            Ok(())
        }
    }

    /// The longest payload that can hold a body of `max_message` bytes.
    #[inline]
    pub(super) fn max_payload(&self, max_message: usize) -> usize {
        max_message.saturating_add(self.inner_size.max)
    }
}

impl Length {
    fn new(
        field: &Field,
        header: &[Column],
        trailer: usize,
        least_payload: usize,
        max_frame: usize,
    ) -> Self {
        let index = header.iter().position(|column| column.role == Role::Length).unwrap_or(0);
        let counts = field.counts.unwrap_or(Counts::Body);
        let (counted_from, counted_trailer) = match counts {
            Counts::Body => (header.len(), 0),
            Counts::Rest => (index + 1, trailer),
            Counts::Frame => (0, trailer),
        };
        let adjust = i64::from(field.adjust);
        let counted = Span::of(&header[counted_from..]);
        let bias = |header: usize| (header + counted_trailer) as i64 + adjust;
        let uncounted = Span::of(&header[..counted_from]).min + trailer - counted_trailer;
        let max = (max_frame as i128 - uncounted as i128 + i128::from(adjust))
            .clamp(0, header[index].range().1.min(i128::from(u32::MAX)));
        Self {
            counts,
            adjust,
            counted_from,
            bias: (bias(counted.min), bias(counted.max)),
            min: (bias(counted.min) + least_payload as i64).max(field.min.into()) as u64,
            max: max as u64,
        }
    }
}

fn stages(
    spec: &LayoutSpec,
    direction: Direction,
    flagged: bool,
) -> (Vec<Stage>, Option<Checksum>) {
    let mut frame_checksum = None;
    let compress = |container, &above| Some(Stage::Compress { container, above, flagged });
    let steps = spec.transforms.iter().filter(|step| step.travels(direction));
    let stages = steps.filter_map(|step| match step {
        Step::Zlib { above, .. } => compress(Container::Zlib, above),
        Step::Deflate { above, .. } => compress(Container::Deflate, above),
        Step::Gzip { above, .. } => compress(Container::Gzip, above),
        Step::Xor { key, .. } => Some(Stage::Xor(Xor::new(key))),
        Step::Custom { .. } => Some(Stage::Custom),
        Step::Checksum { algorithm, swap_bytes, table, covers, .. } => {
            let checksum = Checksum::new(*algorithm, *swap_bytes, table);
            if *covers == Covers::Payload {
                return Some(Stage::Checksum(checksum));
            }
            frame_checksum = Some(checksum);
            None
        }
    });
    (stages.collect(), frame_checksum)
}
