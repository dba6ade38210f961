//! Layouts: wires that are described by a file, or by the same description built in code.
//!
//! ```
//! use framewire_proto::layout::{Counts, Field, Layout, LayoutSpec};
//!
//! let layout = Layout::new(LayoutSpec {
//!     header: vec![Field::length(2, Counts::Rest), Field::id(2)],
//!     ..LayoutSpec::default()
//! })?;
//! # Ok::<(), framewire_proto::layout::LayoutError>(())
//! ```

mod check;
mod column;
mod decode;
mod dissect;
mod encode;
mod file;
mod plan;
mod presets;
mod quick;
mod session;
mod spec;
mod syntax;

pub use file::LayoutError;
pub use presets::{PRESETS, Preset};
pub use spec::{
    Algorithm, BodySpec, Counts, Covers, Field, Fixed, Heartbeat, LayoutSpec, MaxFrame, Role, Size,
    Step,
};

pub(crate) use plan::Plan;
pub(crate) use quick::Quick;
pub(crate) use session::LayoutSession;

use crate::Direction;

/// A description of a wire that has been checked, and prepared for both directions.
#[derive(Clone, Debug)]
pub struct Layout {
    spec: LayoutSpec,
    extra_names: Vec<String>,
    plans: [Plan; 2],
}

impl Layout {
    /// Checks a description that was built in code.
    pub fn new(spec: LayoutSpec) -> Result<Self, LayoutError> {
        Self::prepare(spec).map_err(|flaw| LayoutError::new(flaw.to_string()))
    }

    fn prepare(spec: LayoutSpec) -> Result<Self, check::Flaw> {
        check::check(&spec)?;
        let extra_names = spec.extra_names();
        let plans = [Direction::ToServer, Direction::ToClient]
            .map(|direction| Plan::new(&spec, direction, &extra_names));
        let layout = Self { spec, extra_names, plans };
        check::check_plans(&layout)?;
        Ok(layout)
    }

    /// The description.
    pub fn spec(&self) -> &LayoutSpec {
        &self.spec
    }

    /// The names of the `extra` fields, in their order in [`Extras`](crate::Extras).
    pub fn extra_names(&self) -> &[String] {
        &self.extra_names
    }

    /// Whether it has a place for a per-connection [`Transform`](crate::Transform).
    pub fn has_custom_step(&self) -> bool {
        self.spec.transforms.iter().any(|step| matches!(step, Step::Custom { .. }))
    }

    #[inline]
    pub(crate) fn plan(&self, direction: Direction) -> &Plan {
        &self.plans[direction as usize]
    }
}
