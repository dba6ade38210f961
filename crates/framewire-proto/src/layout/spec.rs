//! The description of a layout. Its names are those of the file.

use super::syntax;
use crate::Direction;
use crate::body::{ByteOrder, Encoding, Packing, TextEncoding};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::time::Duration;

/// A layout as it is written. Frames end by a `length` field, by `fixed` or by `delimiter`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LayoutSpec {
    /// The order of every integer that does not give its own.
    pub byte_order: ByteOrder,
    /// Fields before the payload.
    pub header: Vec<Field>,
    /// Fields that lead the body, inside the transforms.
    pub inner: Vec<Field>,
    /// Fields after the payload.
    pub trailer: Vec<Field>,
    /// What the payload goes through, in sending order.
    pub transforms: Vec<Step>,
    /// Frames of one size.
    pub fixed: Option<Fixed>,
    /// Bytes that end each frame.
    #[serde(deserialize_with = "syntax::some_bytes")]
    pub delimiter: Option<Vec<u8>>,
    /// Bytes that are dropped if they come just before the delimiter.
    #[serde(deserialize_with = "syntax::bytes")]
    pub drop_before_delimiter: Vec<u8>,
    /// The largest whole frame.
    #[serde(deserialize_with = "syntax::max_frame")]
    pub max_frame: MaxFrame,
    /// An id that the server answers by itself.
    pub heartbeat: Option<Heartbeat>,
    /// Makes the server write one frame at a time, this far apart.
    #[serde(deserialize_with = "syntax::some_duration")]
    pub send_gap: Option<Duration>,
    /// How bodies are encoded.
    pub body: BodySpec,
}

impl LayoutSpec {
    pub(crate) fn packing(&self) -> Packing {
        let width = |size: Option<Size>, default| size.map_or(default, Size::width);
        let default = Packing::default();
        Packing {
            byte_order: self.body.byte_order.unwrap_or(self.byte_order),
            string_prefix: width(self.body.string_prefix, default.string_prefix),
            text: self.body.text,
            list_count: width(self.body.list_count, default.list_count),
            tag_size: self.body.tag_size.unwrap_or(default.tag_size),
            ..default
        }
    }

    pub(super) fn lists(&self) -> [(&'static str, &[Field]); 3] {
        [("header", &self.header), ("inner", &self.inner), ("trailer", &self.trailer)]
    }

    pub(super) fn extra_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for name in self.lists().iter().flat_map(|(_, list)| *list).flat_map(|field| &field.name) {
            if !names.contains(name) {
                names.push(name.clone());
            }
        }
        names
    }
}

/// One field of a header, inner header or trailer.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Field {
    /// What it holds.
    pub field: Role,
    /// Its width. A constant has none.
    pub size: Option<Size>,
    /// Overrides the layout's order.
    pub byte_order: Option<ByteOrder>,
    /// Whether a length or id is in two's complement.
    #[serde(default)]
    pub signed: bool,
    /// The only direction in which it exists.
    pub to: Option<Direction>,
    /// What a length counts.
    pub counts: Option<Counts>,
    /// What a length holds on top of the bytes that it counts.
    #[serde(default)]
    pub adjust: i32,
    /// The smallest valid value of a length.
    #[serde(default)]
    pub min: u32,
    /// The bytes of a constant.
    #[serde(default, deserialize_with = "syntax::hex")]
    pub hex: Vec<u8>,
    /// The name of an extra field.
    pub name: Option<String>,
}

impl Field {
    fn new(field: Role, size: Option<Size>) -> Self {
        Self {
            field,
            size,
            byte_order: None,
            signed: false,
            to: None,
            counts: None,
            adjust: 0,
            min: 0,
            hex: Vec::new(),
            name: None,
        }
    }

    /// The frame's length.
    pub fn length(size: impl Into<Size>, counts: Counts) -> Self {
        Self { counts: Some(counts), ..Self::new(Role::Length, Some(size.into())) }
    }

    /// The message's id.
    pub fn id(size: impl Into<Size>) -> Self {
        Self::new(Role::Id, Some(size.into()))
    }

    /// The message's second id.
    pub fn sub_id(size: impl Into<Size>) -> Self {
        Self::new(Role::SubId, Some(size.into()))
    }

    /// The flag that says whether the payload is compressed.
    pub fn compressed(size: u8) -> Self {
        Self::new(Role::Compressed, Some(size.into()))
    }

    /// The result of the checksum step.
    pub fn checksum(size: u8) -> Self {
        Self::new(Role::Checksum, Some(size.into()))
    }

    /// A number that the application reads and sets.
    pub fn extra(name: &str, size: impl Into<Size>) -> Self {
        Self { name: Some(name.into()), ..Self::new(Role::Extra, Some(size.into())) }
    }

    /// Bytes that never change, and are checked when read.
    pub fn constant(bytes: &[u8]) -> Self {
        Self { hex: bytes.into(), ..Self::new(Role::Constant, None) }
    }

    /// Whether frames in `direction` have this field.
    pub fn travels(&self, direction: Direction) -> bool {
        self.to.is_none_or(|to| to == direction)
    }
}

/// What a field holds. See the constructors of [`Field`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Role {
    Length,
    Id,
    SubId,
    Compressed,
    Checksum,
    Extra,
    Constant,
}

impl Role {
    /// Its name in layout files and errors.
    pub fn name(self) -> &'static str {
        ["length", "id", "sub_id", "compressed", "checksum", "extra", "constant"][self as usize]
    }
}

/// The width of an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// So many bytes.
    Bytes(u8),
    /// As few as it needs, as in protobuf.
    Varint,
}

impl Size {
    /// The number of bytes, or 0 for a varint.
    pub fn width(self) -> u8 {
        match self {
            Self::Bytes(width) => width,
            Self::Varint => 0,
        }
    }
}

impl From<u8> for Size {
    fn from(width: u8) -> Self {
        Self::Bytes(width)
    }
}

/// What a length field counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Counts {
    /// The payload: what lies between header and trailer.
    Body,
    /// Everything after the length field.
    Rest,
    /// The whole frame.
    Frame,
}

/// One step that a payload goes through. `to` limits it to one direction.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
#[allow(missing_docs, reason = "the variants describe their fields")]
pub enum Step {
    /// RFC 1950, for payloads longer than `above`, or for all.
    Zlib { above: Option<usize>, to: Option<Direction> },
    /// RFC 1951, for payloads longer than `above`, or for all.
    Deflate { above: Option<usize>, to: Option<Direction> },
    /// RFC 1952, for payloads longer than `above`, or for all.
    Gzip { above: Option<usize>, to: Option<Direction> },
    /// XOR with a repeating key.
    Xor {
        #[serde(deserialize_with = "syntax::bytes")]
        key: Vec<u8>,
        to: Option<Direction>,
    },
    /// A CRC for the `checksum` field. `table` replaces entries of the standard table.
    Checksum {
        algorithm: Algorithm,
        #[serde(default)]
        swap_bytes: bool,
        #[serde(default, deserialize_with = "syntax::table")]
        table: BTreeMap<u8, u32>,
        #[serde(default)]
        covers: Covers,
        to: Option<Direction>,
    },
    /// The connection's own [`Transform`](crate::Transform), once it has one.
    Custom { to: Option<Direction> },
}

impl Step {
    /// Whether payloads in `direction` go through it.
    pub fn travels(&self, direction: Direction) -> bool {
        let (Self::Zlib { to, .. }
        | Self::Deflate { to, .. }
        | Self::Gzip { to, .. }
        | Self::Xor { to, .. }
        | Self::Checksum { to, .. }
        | Self::Custom { to }) = self;
        to.is_none_or(|to| to == direction)
    }
}

/// A kind of CRC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Algorithm {
    /// Reflected 0xA001, from 0xFFFF.
    #[serde(rename = "crc16-modbus")]
    Crc16Modbus,
    /// The CRC of zip and Ethernet.
    #[serde(rename = "crc32")]
    Crc32,
}

impl Algorithm {
    /// The bytes of its result.
    pub fn size(self) -> u8 {
        match self {
            Self::Crc16Modbus => 2,
            Self::Crc32 => 4,
        }
    }
}

/// What a checksum is taken of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Covers {
    /// The payload, as it is at that step.
    #[default]
    Payload,
    /// The header and the finished payload. The field is then in the trailer.
    Frame,
}

/// Frames of one size.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fixed {
    /// The bytes of a whole frame.
    pub size: usize,
    /// The byte that fills up a shorter payload. Without it, a shorter one cannot be sent.
    #[serde(default, deserialize_with = "syntax::some_byte")]
    pub pad: Option<u8>,
}

/// The largest whole frame in each direction, on top of the limit on messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MaxFrame {
    /// Towards the server.
    pub server: Option<usize>,
    /// Towards a client.
    pub client: Option<usize>,
}

/// An id that the server answers by itself, with the same body.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Heartbeat {
    /// The id that clients send.
    #[serde(deserialize_with = "syntax::id")]
    pub id: crate::Id,
    /// The id of the answer, if it is another.
    #[serde(default, deserialize_with = "syntax::some_id")]
    pub reply: Option<crate::Id>,
    /// Silence that ends a session. Our own clients send three heartbeats in this time.
    #[serde(default, deserialize_with = "syntax::some_duration")]
    pub idle_timeout: Option<Duration>,
}

/// How bodies are encoded. What is left out is as in [`Packing::default`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BodySpec {
    /// The encoding that bodies usually have.
    pub encoding: Encoding,
    /// Overrides the layout's order.
    pub byte_order: Option<ByteOrder>,
    /// The width of the byte length before a string.
    pub string_prefix: Option<Size>,
    /// The encoding of strings.
    pub text: TextEncoding,
    /// The width of the count before a list.
    pub list_count: Option<Size>,
    /// The width of a struct's tag.
    pub tag_size: Option<u8>,
}
