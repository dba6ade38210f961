//! Finds the contradictions in a layout's description.

use super::plan::Framing;
use super::{Counts, Covers, Field, Layout, LayoutSpec, Role, Size, Step};
use crate::{Direction, Extras};
use std::fmt;

const DIRECTIONS: [Direction; 2] = [Direction::ToServer, Direction::ToClient];

/// A contradiction, and the place in the description to blame.
pub(super) struct Flaw {
    pub key: &'static str,
    pub index: Option<usize>,
    pub message: String,
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.index {
            Some(index) => write!(f, "{}[{index}]: {}", self.key, self.message),
            None => write!(f, "{}: {}", self.key, self.message),
        }
    }
}

#[derive(Clone, Copy)]
struct Place(&'static str, Option<usize>);

impl Place {
    fn flaw<T>(self, message: impl Into<String>) -> Result<T, Flaw> {
        Err(Flaw { key: self.0, index: self.1, message: message.into() })
    }

    fn forbid(self, wrong: bool, message: &str) -> Result<(), Flaw> {
        if wrong { self.flaw(message) } else { Ok(()) }
    }
}

fn fields(spec: &LayoutSpec) -> impl Iterator<Item = (Place, &Field)> {
    spec.lists().into_iter().flat_map(|(key, list)| {
        list.iter().enumerate().map(move |(index, field)| (Place(key, Some(index)), field))
    })
}

pub(super) fn check(spec: &LayoutSpec) -> Result<(), Flaw> {
    fields(spec).try_for_each(|(place, field)| check_field(place, field))?;
    if let Some(surplus) = spec.extra_names().get(Extras::default().len())
        && let Some((place, _)) = fields(spec).find(|(_, f)| f.name.as_ref() == Some(surplus))
    {
        return place
            .flaw("a layout may have 4 extra fields; join neighbours into one of up to 8 bytes");
    }
    let widths = [
        ("body.string_prefix", spec.body.string_prefix),
        ("body.list_count", spec.body.list_count),
        ("body.tag_size", spec.body.tag_size.map(Size::from)),
    ];
    for (key, size) in widths {
        let is_impossible = matches!(size, Some(Size::Bytes(0 | 9..)));
        Place(key, None).forbid(is_impossible, "widths in a body are from 1 to 8 bytes")?;
    }
    for direction in DIRECTIONS {
        let present: Vec<_> = fields(spec).filter(|(_, field)| field.travels(direction)).collect();
        check_repeats(&present)?;
        let find = |role| present.iter().copied().find(|(_, field)| field.field == role);
        if let (Some((place, _)), None) = (find(Role::SubId), find(Role::Id)) {
            return place.flaw("a sub_id needs an id; add one, or call this field \"id\"");
        }
        check_framing(spec, find(Role::Length).is_some(), direction)?;
        check_compression(spec, find(Role::Compressed), direction)?;
        check_checksum(spec, find(Role::Checksum), direction)?;
    }
    Ok(())
}

fn check_field(place: Place, field: &Field) -> Result<(), Flaw> {
    let role = field.field;
    let name = role.name();
    let is = |roles: &[Role]| roles.contains(&role);
    let keys = [
        ("counts", field.counts.is_some(), is(&[Role::Length])),
        ("adjust", field.adjust != 0, is(&[Role::Length])),
        ("min", field.min != 0, is(&[Role::Length])),
        ("signed", field.signed, is(&[Role::Length, Role::Id, Role::SubId])),
        ("hex", !field.hex.is_empty(), is(&[Role::Constant])),
        ("name", field.name.is_some(), is(&[Role::Extra])),
        ("size", field.size.is_some(), !is(&[Role::Constant])),
        ("byte_order", field.byte_order.is_some(), !is(&[Role::Constant])),
    ];
    for (key, given, applies) in keys {
        let remedy = match key {
            "counts" => Some(r#"counts = "body", "rest" or "frame""#),
            "hex" => Some(r#"its bytes, as in hex = "cafe""#),
            "name" => Some(r#"a name, as in name = "seq""#),
            "size" => Some("a size in bytes, as in size = 2"),
            _ => None,
        };
        if given && !applies {
            return place.flaw(format!("`{key}` means nothing on a {name} field; remove it"));
        } else if let (false, true, Some(remedy)) = (given, applies, remedy) {
            return place.flaw(format!("this {name} field needs {remedy}"));
        }
    }
    let varint = field.size == Some(Size::Varint);
    place.forbid(
        matches!(field.size, Some(Size::Bytes(0 | 5..=7 | 9..))),
        r#"size must be 1, 2, 3, 4, 8 or "varint""#,
    )?;
    place.forbid(varint && field.signed, "a varint is never negative; remove `signed`")?;
    place.forbid(
        varint && (place.0 == "trailer" || is(&[Role::Checksum, Role::Compressed])),
        "a varint cannot be a flag, a checksum or part of the trailer; give a size in bytes",
    )?;
    place.forbid(
        varint && field.counts == Some(Counts::Frame),
        r#"a varint cannot count itself; use counts = "rest""#,
    )?;
    place.forbid(
        role == Role::Length && place.0 != "header",
        "the length must be known first; move it to the header",
    )?;
    place.forbid(
        is(&[Role::Compressed, Role::Checksum]) && place.0 == "inner",
        "this field describes the transforms, so it cannot be inside them; move it to the header",
    )
}

fn check_repeats(present: &[(Place, &Field)]) -> Result<(), Flaw> {
    for (index, (place, field)) in present.iter().enumerate() {
        let same =
            |(_, other): &(_, &Field)| (other.field, &other.name) == (field.field, &field.name);
        if field.field != Role::Constant && present[..index].iter().any(same) {
            let name = field.name.as_deref().unwrap_or(field.field.name());
            return place.flaw(format!("a second {name:?} field; remove one, or give each a `to`"));
        }
    }
    Ok(())
}

fn check_framing(spec: &LayoutSpec, has_length: bool, direction: Direction) -> Result<(), Flaw> {
    Place("drop_before_delimiter", None).forbid(
        !spec.drop_before_delimiter.is_empty() && spec.delimiter.is_none(),
        "there is no delimiter; add one, or remove this",
    )?;
    Place("delimiter", None).forbid(
        spec.delimiter.as_ref().is_some_and(Vec::is_empty),
        "the delimiter is empty; give it at least one byte",
    )?;
    match (has_length, spec.fixed.is_some(), spec.delimiter.is_some()) {
        (false, false, false) => Place("header", None).flaw(format!(
            "nothing says where a frame to the {} ends; add a length field to `header`, or `fixed`, or `delimiter`",
            ["server", "client"][direction as usize]
        )),
        (true, true, _) | (true, _, true) | (_, true, true) => {
            Place(if spec.fixed.is_some() { "fixed" } else { "delimiter" }, None)
                .flaw("frames end by a length field, `fixed` or `delimiter`; keep only one of them")
        }
        _ => Ok(()),
    }
}

fn steps(spec: &LayoutSpec, direction: Direction) -> impl Iterator<Item = (Place, &Step)> {
    let all = spec.transforms.iter().enumerate();
    all.map(|(index, step)| (Place("transforms", Some(index)), step))
        .filter(move |(_, step)| step.travels(direction))
}

/// The one step that `pick` selects, if there is one.
fn only_step<'a, T>(
    spec: &'a LayoutSpec,
    direction: Direction,
    what: &str,
    pick: impl Fn(&'a Step) -> Option<T>,
) -> Result<Option<(Place, T)>, Flaw> {
    let mut found = steps(spec, direction).filter_map(|(place, step)| Some((place, pick(step)?)));
    match (found.next(), found.next()) {
        (_, Some((place, _))) => place.flaw(format!("a second {what} step; remove one")),
        (first, None) => Ok(first),
    }
}

fn check_compression(
    spec: &LayoutSpec,
    flag: Option<(Place, &Field)>,
    direction: Direction,
) -> Result<(), Flaw> {
    for (place, step) in steps(spec, direction) {
        let empty = matches!(step, Step::Xor { key, .. } if key.is_empty());
        place.forbid(empty, "the key is empty; give it at least one byte")?;
    }
    only_step(spec, direction, "custom", |step| matches!(step, Step::Custom { .. }).then_some(()))?;
    let compression = only_step(spec, direction, "compression", |step| match step {
        Step::Zlib { above, .. } | Step::Deflate { above, .. } | Step::Gzip { above, .. } => {
            Some(*above)
        }
        _ => None,
    })?;
    match (compression, flag) {
        (Some((place, Some(_))), None) => place.flaw(
            r#"with `above`, the receiver cannot tell what is compressed; add { field = "compressed", size = 1 }, or remove `above`"#,
        ),
        (None, Some((place, _))) => place.flaw(
            r#"nothing compresses; add a step such as { kind = "zlib", above = 200 } to `transforms`"#,
        ),
        _ => Ok(()),
    }
}

fn check_checksum(
    spec: &LayoutSpec,
    field: Option<(Place, &Field)>,
    direction: Direction,
) -> Result<(), Flaw> {
    let step = only_step(spec, direction, "checksum", |step| match step {
        Step::Checksum { algorithm, table, covers, .. } => Some((algorithm.size(), table, *covers)),
        _ => None,
    })?;
    match (step, field) {
        (None, None) => Ok(()),
        (None, Some((place, _))) => place.flaw(
            r#"nothing computes it; add a step such as { kind = "checksum", algorithm = "crc32" } to `transforms`"#,
        ),
        (Some((place, (size, ..))), None) => place.flaw(format!(
            r#"nothing carries it; add {{ field = "checksum", size = {size} }} to the header or trailer"#
        )),
        (Some((step_place, (size, table, covers))), Some((place, field))) => {
            if field.size.map_or(0, Size::width) < size {
                return place.flaw(format!("this checksum has {size} bytes; use size = {size}"));
            }
            step_place.forbid(
                size == 2 && table.values().any(|entry| *entry > 0xffff),
                "entries of a 16-bit table are at most 0xFFFF",
            )?;
            place.forbid(
                covers == Covers::Frame && place.0 != "trailer",
                "a checksum of the frame cannot cover itself; move it to the trailer",
            )
        }
    }
}

/// The checks that need the sizes of the fields added up.
pub(super) fn check_plans(layout: &Layout) -> Result<(), Flaw> {
    for direction in DIRECTIONS {
        let plan = layout.plan(direction);
        let fields = plan.header_size.min + plan.trailer_size + plan.inner_size.min;
        let least = match &plan.framing {
            Framing::Fixed { size, .. } if *size < fields.max(1) => {
                return Place("fixed", None)
                    .flaw(format!("size must be at least {}", fields.max(1)));
            }
            Framing::Fixed { size, .. } => *size,
            Framing::Delimited { finder, .. } => fields + finder.needle().len(),
            Framing::Length(length) if length.min > length.max => {
                return Place("header", None).flaw(
                    "no frame fits the length field; make it wider, or check `adjust` and `min`",
                );
            }
            Framing::Length(_) => fields,
        };
        if plan.max_frame < least {
            return Place("max_frame", None).flaw(format!("the smallest frame has {least} bytes"));
        }
        if let Some(heartbeat) = &layout.spec.heartbeat {
            let place = Place("heartbeat", None);
            place.forbid(plan.id.is_none(), "a heartbeat is told by its id; add an id field")?;
            let reply = heartbeat.reply.filter(|_| direction == Direction::ToClient);
            plan.check_id(reply.unwrap_or(heartbeat.id)).or_else(|e| place.flaw(e.to_string()))?;
        }
    }
    Ok(())
}
