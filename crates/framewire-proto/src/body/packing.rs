//! The settings that a wire gives to bodies.

use serde::Deserialize;

/// The order of an integer's bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ByteOrder {
    /// Least significant first, as `BitConverter` and `BinaryWriter` write.
    #[default]
    Little,
    /// Most significant first: network order.
    Big,
}

/// How a body is encoded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    /// Protocol Buffers.
    Protobuf,
    /// Fields in order with no names, as [`Packing`] says.
    Packed,
    /// A JSON object.
    Json,
    /// UTF-8 text.
    Text,
    /// Bytes that only the application understands.
    #[default]
    Raw,
}

/// How the strings of a packed body are encoded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum TextEncoding {
    /// UTF-8.
    #[default]
    #[serde(rename = "utf-8")]
    Utf8,
    /// UTF-16, little-endian: .NET's `Encoding.Unicode`.
    #[serde(rename = "utf-16le")]
    Utf16Le,
    /// UTF-16, big-endian.
    #[serde(rename = "utf-16be")]
    Utf16Be,
}

/// How packed bodies are laid out. Widths are in bytes, from 1 to 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packing {
    /// The order of integers, floats, prefixes and tags.
    pub byte_order: ByteOrder,
    /// The width of the byte length before a string or bytes. 0 is a varint, as
    /// `BinaryWriter.Write(string)` writes.
    pub string_prefix: u8,
    /// The encoding of strings.
    pub text: TextEncoding,
    /// The width of the count before a list. 0 is a varint.
    pub list_count: u8,
    /// The width of the tag before a struct that has one.
    pub tag_size: u8,
    /// How deeply a body may nest.
    pub max_depth: u32,
}

impl Default for Packing {
    fn default() -> Self {
        Self {
            byte_order: ByteOrder::Little,
            string_prefix: 4,
            text: TextEncoding::Utf8,
            list_count: 4,
            tag_size: 4,
            max_depth: 100,
        }
    }
}
