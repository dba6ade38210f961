//! Layouts, through the public interface and on a virtual clock.

mod compression;
mod dissector;
mod files;
mod limits;
mod output;
mod peer;
mod random;
mod sealed;
mod transform;
mod unsendable;
mod vectors;
