//! Any bytes on any preset. The first byte picks the preset, and the second the size of reads.

#![no_main]

use framewire::proto::Wire;
use framewire::proto::layout::PRESETS;
use std::sync::LazyLock;

static WIRES: LazyLock<Vec<Wire>> =
    LazyLock::new(|| PRESETS.iter().map(|preset| Wire::load(preset.name).unwrap()).collect());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let [preset, chunk, stream @ ..] = input {
        let wire = &WIRES[usize::from(*preset) % WIRES.len()];
        framewire_fuzz::check_layout(wire, stream, usize::from(*chunk) + 1);
    }
});
