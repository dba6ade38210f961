//! Reads a body into the generated type that is named, and writes it again. The C# tests compare.

use framewire::Message;
use framewire::body::{BodyError, Packing};
use framewire_generated_tests::{every_kind, every_packed};
use std::io::{self, Read, Write};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut body = Vec::new();
    io::stdin().read_to_end(&mut body)?;
    let again = match std::env::args().nth(1).as_deref() {
        Some("EveryKind") => reencode::<every_kind::EveryKind>(&body)?,
        Some("Scalars") => reencode::<every_packed::Scalars>(&body)?,
        Some("Lists") => reencode::<every_packed::Lists>(&body)?,
        _ => return Err("name EveryKind, Scalars or Lists".into()),
    };
    Ok(io::stdout().write_all(&again)?)
}

fn reencode<M: Message>(body: &[u8]) -> Result<Vec<u8>, BodyError> {
    let (packing, mut again) = (Packing::default(), Vec::new());
    M::decode(body, &packing)?.encode(&packing, &mut again)?;
    Ok(again)
}
