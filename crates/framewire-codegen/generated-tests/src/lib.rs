//! Generated types, compiled under the workspace's lints with neither prost nor serde at hand.

use framewire::{self as renamed, include_schema};

include_schema!("id32-len32");
include_schema!("len32be-id32");
include_schema!("len32-main-sub");
include_schema!("sealed16");
include_schema!("every_packed");
include_schema!("awkward");

/// Compiles the samples of the manual's page.
#[cfg(doctest)]
#[doc = include_str!("../../../../docs/schema.md")]
struct Manual;
