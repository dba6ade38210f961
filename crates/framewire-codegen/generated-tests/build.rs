//! Generates the types under test.

use framewire_codegen::{Build, Error, compile};

const SPEC: &str = "../../../spec/schemas";

fn main() -> Result<(), Error> {
    for wire in ["id32-len32", "len32be-id32", "len32-main-sub", "sealed16"] {
        Build::new(format!("{SPEC}/{wire}.proto")).wire(wire).compile()?;
    }
    compile(format!("{SPEC}/every_packed.proto"))?;
    Build::new("proto/awkward.proto").include(SPEC).crate_path("crate::renamed").compile()
}
