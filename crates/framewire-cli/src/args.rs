//! Arguments that several commands share.

use crate::notation::{self, Notation};
use anyhow::Context;
use framewire::proto::dissector::{Content, Dissector, Piece};
use framewire::transport::{Identity, Trust};
use framewire::{Direction, Id, Limits, Wire};
use framewire_codegen::Schema;
use std::path::PathBuf;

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

#[derive(clap::Args)]
pub struct TrustArg {
    /// For tls:// and wss://, trust only this PEM certificate: an authority, or the server's own
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
}

impl TrustArg {
    pub fn load(&self) -> anyhow::Result<Trust> {
        Ok(self.ca.as_ref().map(Trust::pem_file).transpose().context("--ca")?.unwrap_or_default())
    }
}

#[derive(clap::Args)]
pub struct IdentityArgs {
    /// The PEM certificate chain with which to listen on tls:// and wss://
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
}

impl IdentityArgs {
    pub fn load(&self) -> anyhow::Result<Option<Identity>> {
        let files = self.cert.as_ref().zip(self.key.as_ref());
        Ok(files.map(|(cert, key)| Identity::from_pem_files(cert, key)).transpose()?)
    }
}

/// A direction, named by the end that receives.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Receiver {
    Server,
    Client,
}

impl From<Receiver> for Direction {
    fn from(receiver: Receiver) -> Self {
        match receiver {
            Receiver::Server => Self::ToServer,
            Receiver::Client => Self::ToClient,
        }
    }
}

/// What the tools need to read and show messages.
#[derive(clap::Args)]
pub struct MessageArgs {
    #[command(flatten)]
    wire: WireArg,
    /// A .proto file that gives messages their names and fields; may be repeated
    #[arg(long, short, value_name = "FILE")]
    schema: Vec<PathBuf>,
    /// A folder in which to look for the schema's imports
    #[arg(long, short = 'I', value_name = "DIR", requires = "schema")]
    include: Vec<PathBuf>,
    /// One JSON object a line, such as {"id":1,"hex":"aabb"}
    #[arg(long)]
    pub json: bool,
    /// The largest body, before and after decompression
    #[arg(long, value_name = "BYTES", default_value_t = Limits::default().max_message)]
    pub max_message: usize,
}

impl MessageArgs {
    pub fn load(&self) -> anyhow::Result<Notation> {
        let wire = self.wire.load()?;
        let load = || Schema::load(&self.schema, &self.include, Some(&wire));
        let schema = (!self.schema.is_empty()).then(load).transpose()?;
        Ok(Notation::new(wire, schema))
    }

    pub fn dissector(&self, wire: &Wire, direction: Direction) -> Dissector {
        Dissector::new(wire.clone(), direction, self.max_message)
    }
}

#[derive(clap::Args)]
pub struct IdFilter {
    /// Show only messages with these ids, as in 3,7 or, with a second id, 1/2
    #[arg(long, value_name = "ID", value_delimiter = ',', allow_negative_numbers = true)]
    #[arg(value_parser = wanted_id)]
    id: Vec<(Id, bool)>,
}

/// The id, and whether it stands for every second id.
fn wanted_id(text: &str) -> Result<(Id, bool), &'static str> {
    Ok((id(text)?, !text.contains('/')))
}

pub fn id(text: &str) -> Result<Id, &'static str> {
    notation::parse_id(text.trim()).ok_or("write an id as 3, 0x1f or 1/2")
}

impl IdFilter {
    /// Bad bytes are always shown.
    pub fn shows(&self, piece: &Piece<'_>) -> bool {
        match &piece.content {
            Content::Message(message) if !self.id.is_empty() => {
                let found = message.frame.id;
                self.id.iter().any(|&(id, any_sub)| id == found || any_sub && id.main == found.main)
            }
            Content::Control { .. } => self.id.is_empty(),
            _ => true,
        }
    }
}
