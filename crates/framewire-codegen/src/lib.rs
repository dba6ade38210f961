//! Turns `.proto` files into typed framewire messages, with no `protoc`.
//!
//! In `build.rs`:
//!
//! ```no_run
//! fn main() -> Result<(), framewire_codegen::Error> {
//!     framewire_codegen::compile("game.proto")
//! }
//! ```
//!
//! The crate then takes the types in with `framewire::include_schema!("game");`. [`Build`] has
//! the settings, and [`Schema`] is the model for tools and for generators of other languages.

mod build_script;
mod csharp;
mod error;
mod rust;
mod schema;
#[cfg(feature = "walker")]
mod walker;

pub use build_script::{Build, compile};
pub use csharp::{write_csharp, write_csharp_wire};
pub use error::Error;
pub use prost_reflect;
pub use rust::write_rust;
pub use schema::{Field, MessageType, Schema};
