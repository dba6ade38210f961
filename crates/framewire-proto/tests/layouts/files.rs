//! Layout files, as people write them and get them wrong.

use framewire_proto::Wire;
use framewire_proto::layout::{Counts, Field, Layout, LayoutSpec, PRESETS};

const LENGTH: &str = r#"{ field = "length", size = 2, counts = "rest" }"#;

/// The mistake in `text` is on its last line but `lines_after`.
#[track_caller]
fn assert_refused(text: &str, lines_after: usize, remedy: &str) {
    let error = Layout::parse(text).expect_err(text).to_string();
    let line = format!("line {}: ", text.lines().count() - lines_after);
    assert!(error.starts_with(&line) && error.contains(remedy), "{text}\n=> {error}");
    assert_eq!(error.lines().count(), 1);
}

#[test]
fn a_wrong_field_gives_its_line_and_the_remedy() {
    let header = [
        ("{ field = 'ident', size = 2 }", "expected one of `length`, `id`"),
        ("{ field = 'id', width = 2 }", "expected one of `field`, `size`"),
        ("{ size = 2 }", "missing field `field`"),
        ("{ field = 'id' }", "as in size = 2"),
        ("{ field = 'id', size = 5 }", "1, 2, 3, 4, 8"),
        ("{ field = 'id', size = 16 }", "a number of bytes"),
        ("{ field = 'id', size = 2, counts = 'body' }", "remove it"),
        ("{ field = 'id', size = 2, to = 'both' }", "`server` or `client`"),
        ("{ field = 'id', size = 'varint', signed = true }", "remove `signed`"),
        ("{ field = 'sub_id', size = 2 }", "needs an id; add one"),
        ("{ field = 'length', size = 2 }", r#"counts = "body""#),
        ("{ field = 'length', size = 'varint', counts = 'frame' }", r#"use counts = "rest""#),
        (LENGTH, "remove one, or give each a `to`"),
        ("{ field = 'constant' }", r#"as in hex = "cafe""#),
        ("{ field = 'constant', hex = 'caf' }", "two digits a byte"),
        ("{ field = 'extra', size = 1 }", r#"as in name = "seq""#),
        ("{ field = 'compressed', size = 1 }", "add a step"),
        ("{ field = 'checksum', size = 2 }", "add a step"),
        ("{ field = 'checksum', size = 'varint' }", "give a size in bytes"),
    ];
    for (field, remedy) in header {
        assert_refused(&format!("# a layout\nheader = [\n{LENGTH},\n{field},\n]"), 1, remedy);
    }
}

#[test]
fn a_wrong_step_gives_its_line_and_the_remedy() {
    let steps = [
        ("{ kind = 'aes' }", "expected one of `zlib`"),
        ("{ kind = 'zlib', level = 9 }", "`above` or `to`"),
        ("{ kind = 'zlib', above = 200 }", "or remove `above`"),
        ("{ kind = 'zlib' }, { kind = 'gzip' }", "remove one"),
        ("{ kind = 'custom' }", "remove one"),
        ("{ kind = 'xor', key = [] }", "at least one byte"),
        ("{ kind = 'xor', key = [256] }", "write bytes as"),
        ("{ kind = 'checksum', algorithm = 'md5' }", "`crc16-modbus` or `crc32`"),
        ("{ kind = 'checksum', algorithm = 'crc32' }", r#"add { field = "checksum", size = 4 }"#),
        ("{ kind = 'checksum', algorithm = 'crc32', table = { 256 = 1 } }", "from 0 to 255"),
    ];
    for (step, remedy) in steps {
        let text =
            format!("header = [{LENGTH}]\ntransforms = [\n{{ kind = 'custom' }},\n{step},\n]");
        assert_refused(&text, 1, remedy);
    }
}

#[test]
fn a_wrong_setting_gives_its_line_and_the_remedy() {
    let crc = |rest| format!("transforms = [{{ kind = 'checksum', algorithm = {rest} }}]\n");
    let trailer = "trailer = [{ field = 'checksum', size = 2 }]";
    let extras =
        ["a", "b", "c", "d", "e"].map(|n| format!("{{ field = 'extra', name = '{n}', size = 1 }}"));
    let settings = [
        ("endian = 'big'", "expected one of `byte_order`"),
        ("byte_order = 'network'", "`little` or `big`"),
        ("byte_order = big", "quote"),
        ("HEADER = []", "given twice; remove one"),
        ("delimiter = '$'", "keep only one"),
        ("delimiter = ''", "at least one byte"),
        ("fixed = { size = 10 }", "keep only one"),
        ("fixed = { size = 10, pad = 'ab' }", "must be one byte"),
        ("drop_before_delimiter = 'x'", "add one, or remove this"),
        ("max_frame = 1", "the smallest frame has 2 bytes"),
        ("max_frame = '64k'", "write a number of bytes"),
        ("send_gap = 10", "with its unit"),
        ("heartbeat = { id = 1 }", "add an id field"),
        ("inner = [{ field = 'id', size = 1 }]\nheartbeat = { id = 256 }", "holds 0..=255"),
        ("inner = [{ field = 'checksum', size = 2 }]", "move it to the header"),
        (&format!("inner = [{}]", extras.join(",")), "join neighbours"),
        (&format!("trailer = [{LENGTH}]"), "move it to the header"),
        (&(crc("'crc32'") + trailer), "use size = 4"),
        (
            &format!("{trailer}\n{}", crc("'crc16-modbus', table = { 0 = 0x10000 }")),
            "at most 0xFFFF",
        ),
        ("[body]\nencoding = 'xml'", "`protobuf`"),
        ("[body]\ntag_size = 9", "from 1 to 8"),
    ];
    for (setting, remedy) in settings {
        assert_refused(&format!("# a layout\nheader = [{LENGTH}]\n{setting}"), 0, remedy);
    }
}

#[test]
fn a_layout_in_which_no_frame_can_end_is_refused() {
    assert_refused("header = [{ field = 'id', size = 2 }]", 0, "add a length field");
    assert_refused("header = [{ field = 'id', size = 2 }]\nfixed = { size = 1 }", 0, "at least 2");
    let narrow = "header = [{ field = 'length', size = 1, counts = 'body', min = 300 }]";
    assert_refused(narrow, 0, "make it wider");
    assert!(Layout::parse("").unwrap_err().to_string().contains("add a length field"));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    for preset in PRESETS {
        let clean = Layout::parse(preset.text).unwrap();
        let text = preset.text;
        let shouted = text.to_uppercase().replace("TRUE", "true").replace("0X", "0x");
        let shouted = shouted.replace("\\N", "\\n").replace("\\R", "\\r");
        for saved in [format!("\u{feff}{text}"), text.replace('\n', " \r\n"), shouted] {
            assert_eq!(Layout::parse(&saved).unwrap().spec(), clean.spec());
        }
    }
}

#[test]
fn text_that_is_data_keeps_its_case() {
    let layout = Layout::parse("Delimiter = ' END'").unwrap();
    assert_eq!(layout.spec().delimiter.as_deref(), Some(&b" END"[..]));
}

#[test]
fn a_layout_built_in_code_is_the_same_and_is_checked_too() {
    let spec = |header| LayoutSpec { header, ..LayoutSpec::default() };
    let from_file = Layout::parse(&format!("header = [{LENGTH}]")).unwrap();
    assert_eq!(from_file.spec(), &spec(vec![Field::length(2, Counts::Rest)]));
    let error = Layout::new(spec(vec![Field::length(0, Counts::Rest)])).unwrap_err();
    assert!(error.to_string().starts_with("header[0]: size must be"), "{error}");
}

#[test]
fn an_unknown_wire_lists_the_known_ones() {
    assert!(Wire::load("len17").unwrap_err().to_string().contains("one of len16, id32-len32"));
    assert!(Wire::load("absent.toml").unwrap_err().to_string().starts_with("absent.toml: "));
}
