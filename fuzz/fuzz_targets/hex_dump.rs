//! The command's reader of hex dumps.
#![no_main]

#[path = "../../crates/framewire-cli/src/hex_dump.rs"]
mod hex_dump;

use hex_dump::HexDump;
use std::io::BufReader;

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8])| {
    let (size, bytes) = (usize::from(input.0) + 1, input.1);
    any_text(bytes, size);
    for dump in dumps(bytes, size) {
        assert_eq!(read(dump.as_bytes(), size).as_deref(), Ok(bytes), "{dump}");
        let saved_on_windows = dump.to_uppercase().replace('\n', "\r\n");
        assert_eq!(read(saved_on_windows.as_bytes(), size).as_deref(), Ok(bytes), "{dump}");
    }
    assert_eq!(hex_dump::parse(&hex(bytes, size, " ")).unwrap(), bytes);
});

/// Splitting changes nothing, no bytes are made up, and an error names its place in one line.
fn any_text(text: &[u8], read_size: usize) {
    let whole = read(text, text.len().max(1));
    assert_eq!(whole, read(text, read_size));
    match whole {
        Ok(bytes) => assert!(bytes.len() <= text.len() / 2),
        Err(error) => {
            assert!(error.starts_with("line ") || error.starts_with("the dump ends"), "{error}");
            assert!(!error.contains(char::is_control), "{error:?}");
        }
    }
}

fn read(text: &[u8], read_size: usize) -> Result<Vec<u8>, String> {
    let (mut dump, mut bytes) = (HexDump::new(BufReader::with_capacity(read_size, text)), vec![]);
    while dump.read_line(&mut bytes).map_err(|error| format!("{error:#}"))? {}
    Ok(bytes)
}

/// `bytes` as plain rows, a C array, `xxd` and `hexdump -C` write them.
fn dumps(bytes: &[u8], width: usize) -> [String; 4] {
    let rows = |width: usize, write: &dyn Fn(usize, &[u8]) -> String| {
        bytes.chunks(width).enumerate().map(|(i, row)| write(i * width, row) + "\n").collect()
    };
    [
        rows(width, &|_, row| hex(row, 1, " ")),
        rows(width, &|at, row| format!("0x{}, // {at}", hex(row, 1, ", 0x"))),
        rows(16, &|at, row| format!("{at:08x}: {:39}  {}", hex(row, 2, " "), text(row))),
        rows(16, &|at, row| {
            let (left, right) = row.split_at(row.len().min(8));
            format!(
                "{at:08x}  {:23}  {:23}  |{}|",
                hex(left, 1, " "),
                hex(right, 1, " "),
                text(row)
            )
        }),
    ]
}

fn hex(bytes: &[u8], group: usize, separator: &str) -> String {
    bytes.chunks(group).map(const_hex::encode).collect::<Vec<_>>().join(separator)
}

fn text(bytes: &[u8]) -> String {
    bytes.iter().map(|&byte| if matches!(byte, b' '..=b'~') { byte.into() } else { '.' }).collect()
}
