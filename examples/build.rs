//! Generates the examples' messages.

use framewire_codegen::{Build, Error, compile};

fn main() -> Result<(), Error> {
    for wire in ["id32-len32", "len32be-id32", "len32-main-sub", "sealed16"] {
        Build::new(format!("../spec/schemas/{wire}.proto")).wire(wire).compile()?;
    }
    Build::new("existing/len16.proto").wire("len16").compile()?;
    ["manual/game.proto", "measure/relay.proto", "measure/ticks.proto"].iter().try_for_each(compile)
}
