//! Any text as a layout file, then, after a zero byte, any stream on that layout.

#![no_main]

use framewire::proto::layout::Layout;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |byte| *byte == 0);
    let Some(Ok(text)) = parts.next().map(str::from_utf8) else { return };
    match Layout::parse(text) {
        Err(error) => assert_eq!(error.to_string().lines().count(), 1, "{error}"),
        Ok(layout) => {
            let rebuilt = Layout::new(layout.spec().clone()).expect("code can say what a file can");
            framewire_fuzz::check_layout(&rebuilt.into(), parts.next().unwrap_or(b"hello"), 1);
        }
    }
});
