//! Generates the messages.

fn main() -> Result<(), framewire_codegen::Error> {
    framewire_codegen::compile("arena.proto")
}
