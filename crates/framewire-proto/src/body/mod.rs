//! Body encodings: how a message's fields become the bytes inside a frame.
//!
//! Code generated from a schema calls this module, and so can a [`Message`](crate::Message)
//! that is written by hand:
//!
//! ```
//! # use framewire_proto as framewire;
//! use framewire::body::{BodyError, PackedReader, PackedWriter, Packing};
//! use framewire::{Id, Message};
//!
//! struct Hit {
//!     damage: i32,
//!     weapon: String,
//! }
//!
//! impl Message for Hit {
//!     const ID: Id = Id::new(7);
//!     const NAME: &'static str = "Hit";
//!
//!     fn encode(&self, packing: &Packing, out: &mut Vec<u8>) -> Result<(), BodyError> {
//!         let mut writer = PackedWriter::new(packing, out);
//!         writer.int(self.damage, 2)?;
//!         writer.string(&self.weapon, None)
//!     }
//!
//!     fn decode(body: &[u8], packing: &Packing) -> Result<Self, BodyError> {
//!         let mut reader = PackedReader::new(body, packing);
//!         Ok(Self { damage: reader.int(2)?, weapon: reader.string(None)? })
//!     }
//! }
//! ```

mod error;
mod formats;
#[doc(hidden)]
pub mod json_object;
mod packed;
mod packing;

pub use error::BodyError;
pub use formats::{decode_json, decode_protobuf, decode_text, encode_json, encode_protobuf};
pub use packed::{Packed, PackedReader, PackedWriter};
pub use packing::{ByteOrder, Encoding, Packing, TextEncoding};
pub use {prost, serde};

/// Includes the types that `framewire_codegen` generated in `build.rs`.
///
/// The argument is the name of the schema's first file, without `.proto`.
#[macro_export]
macro_rules! include_schema {
    ($name:literal) => {
        include!(concat!(env!("OUT_DIR"), "/", $name, ".rs"));
    };
}
