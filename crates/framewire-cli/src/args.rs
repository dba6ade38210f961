//! Arguments that several commands share.

use framewire_proto::Wire;

#[derive(clap::Args)]
pub struct WireArg {
    /// `native`, a preset (see `framewire wires`) or the path of a layout file
    #[arg(long, short, default_value = "native")]
    pub wire: String,
}

impl WireArg {
    pub fn load(&self) -> anyhow::Result<Wire> {
        Ok(Wire::load(&self.wire)?)
    }
}
