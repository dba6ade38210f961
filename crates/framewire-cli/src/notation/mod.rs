//! Messages as lines of text, for people (`3 hello`) and for scripts (`{"id":3,"hex":"6869"}`).

mod json;
mod plain;
mod read;
mod text;

pub use json::JsonObject;
pub use read::parse_id;
pub use text::Text;

use framewire::body::{BodyError, Packing};
use framewire::layout::Role;
use framewire::proto::{Incoming, Kind};
use framewire::{Direction, Id, Wire};
use framewire_codegen::Schema;

/// Marks a body that is written as hex in a plain line.
const HEX_PREFIX: &str = "hex:";

pub struct Notation {
    pub wire: Wire,
    pub schema: Option<Schema>,
    packing: Packing,
    shapes: [Shape; 2],
}

/// What a message has beside its body, in one direction.
struct Shape {
    has_id: bool,
    has_sub_id: bool,
    /// Names, with their places in `Extras`.
    extras: Vec<(usize, String)>,
}

impl Shape {
    fn of(wire: &Wire, direction: Direction) -> Self {
        let Some(layout) = wire.layout() else {
            return Self { has_id: true, has_sub_id: false, extras: Vec::new() };
        };
        let spec = layout.spec();
        let lists = [&spec.header, &spec.inner, &spec.trailer];
        let fields = || lists.into_iter().flatten().filter(|field| field.travels(direction));
        let extras = layout.extra_names().iter().cloned().enumerate();
        Self {
            has_id: fields().any(|field| field.field == Role::Id),
            has_sub_id: fields().any(|field| field.field == Role::SubId),
            extras: extras
                .filter(|(_, name)| fields().any(|field| field.name.as_ref() == Some(name)))
                .collect(),
        }
    }
}

/// A message that the schema knows.
struct Typed<'a> {
    name: &'a str,
    value: Result<serde_json::Value, BodyError>,
}

impl Notation {
    pub fn new(wire: Wire, schema: Option<Schema>) -> Self {
        let shapes = [Direction::ToServer, Direction::ToClient].map(|to| Shape::of(&wire, to));
        Self { packing: wire.packing(), wire, schema, shapes }
    }

    /// The id under which an answer to `id` is likely to come.
    pub fn reply_id(&self, id: Id) -> Id {
        let declared = self.schema.as_ref().and_then(|schema| {
            let response = schema.by_id(Direction::ToServer, id)?.response.as_ref()?;
            schema.message(response.full_name())?.id
        });
        declared.unwrap_or(id)
    }

    fn shape(&self, direction: Direction) -> &Shape {
        &self.shapes[direction as usize]
    }

    fn typed(&self, direction: Direction, message: &Incoming<'_>) -> Option<Typed<'_>> {
        // The id of a refusal is a code.
        let is_refusal = matches!(message.kind, Kind::Rejected(_) | Kind::Failed(_));
        let schema = self.schema.as_ref().filter(|_| !is_refusal)?;
        let known = schema.by_id(direction, message.frame.id)?;
        let descriptor = &known.descriptor;
        let is_unique = schema.by_name(descriptor.name()).is_ok();
        Some(Typed {
            name: if is_unique { descriptor.name() } else { descriptor.full_name() },
            value: schema.decode(known, message.frame.body, &self.packing),
        })
    }
}

/// The word for a kind that is not ordinary, and the number that goes with it.
fn kind_words(kind: Kind) -> Option<(&'static str, u64)> {
    match kind {
        Kind::Message | Kind::Heartbeat => None,
        Kind::Latest(key) => Some(("latest", key)),
        Kind::Request(number) => Some(("request", number)),
        Kind::Response(number) => Some(("response", number)),
        Kind::Rejected(number) => Some(("rejected", number)),
        Kind::Failed(number) => Some(("failed", number)),
    }
}
