//! The choice of wire.

use crate::body::{Encoding, Packing};
use crate::layout::{Layout, LayoutError, PRESETS};
use crate::{Id, SendError, native};
use serde::Deserialize;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

/// Which way a frame travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum Direction {
    /// From a client to the server.
    #[serde(rename = "server")]
    ToServer,
    /// From the server to a client.
    #[serde(rename = "client")]
    ToClient,
}

impl Direction {
    /// The other way.
    #[inline]
    pub fn reverse(self) -> Self {
        match self {
            Self::ToServer => Self::ToClient,
            Self::ToClient => Self::ToServer,
        }
    }
}

/// How messages become bytes: the native wire, or a layout. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Wire(pub(crate) Format);

#[derive(Clone, Debug)]
pub(crate) enum Format {
    Native { compress_above: usize },
    Layout(Arc<Layout>),
}

impl Wire {
    /// The native wire, compressing bodies of more than 1 KiB: a smaller one fits a single packet.
    pub fn native() -> Self {
        Self::native_compressing_above(1024)
    }

    /// The native wire with another threshold for compression; `usize::MAX` turns it off.
    /// The two ends need not agree.
    pub fn native_compressing_above(bytes: usize) -> Self {
        Self(Format::Native { compress_above: bytes })
    }

    /// `native`, the name of a preset, or the path of a layout file.
    pub fn load(name: &str) -> Result<Self, LayoutError> {
        if name.eq_ignore_ascii_case("native") {
            return Ok(Self::native());
        }
        if let Some(layout) = Layout::preset(name) {
            return Ok(layout.into());
        }
        let path = Path::new(name);
        if path.extension().is_none() && !path.exists() {
            let presets = PRESETS.map(|preset| preset.name).join(", ");
            return Err(LayoutError::new(format!(
                "no wire is called {name:?}; use native, a path to a layout file, or one of {presets}"
            )));
        }
        Ok(Layout::load(path)?.into())
    }

    /// The layout, unless this is the native wire.
    #[inline]
    pub fn layout(&self) -> Option<&Layout> {
        match &self.0 {
            Format::Native { .. } => None,
            Format::Layout(layout) => Some(layout),
        }
    }

    /// The encoding that bodies on this wire usually have.
    pub fn encoding(&self) -> Encoding {
        self.layout().map_or(Encoding::Protobuf, |layout| layout.spec().body.encoding)
    }

    /// How packed bodies are laid out on this wire.
    pub fn packing(&self) -> Packing {
        self.layout().map_or_else(Packing::default, |layout| layout.spec().packing())
    }

    /// Whether frames to the server carry an id.
    pub fn has_id(&self) -> bool {
        self.layout().is_none_or(|layout| layout.plan(Direction::ToServer).id.is_some())
    }

    /// Whether frames to the server carry a second id.
    pub fn has_sub_id(&self) -> bool {
        self.layout().is_some_and(|layout| layout.plan(Direction::ToServer).sub_id.is_some())
    }

    /// Checks that `id` can travel in at least one direction.
    pub fn check_id(&self, id: Id) -> Result<(), SendError> {
        self.check_id_to(Direction::ToServer, id)
            .or_else(|_| self.check_id_to(Direction::ToClient, id))
    }

    /// Checks that `id` can travel in `direction`.
    pub fn check_id_to(&self, direction: Direction, id: Id) -> Result<(), SendError> {
        match self.layout() {
            Some(layout) => layout.plan(direction).check_id(id),
            None => native::check_id(id).map(drop),
        }
    }
}

impl Default for Wire {
    fn default() -> Self {
        Self::native()
    }
}

impl From<Layout> for Wire {
    fn from(layout: Layout) -> Self {
        Self(Format::Layout(Arc::new(layout)))
    }
}

impl FromStr for Wire {
    type Err = LayoutError;

    fn from_str(name: &str) -> Result<Self, LayoutError> {
        Self::load(name)
    }
}
