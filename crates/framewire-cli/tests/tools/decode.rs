//! `decode`.

use crate::command::{Running, framewire, run};
use serde_json::json;
use std::io::Write;

fn bodies(args: &str, input: impl AsRef<[u8]>) -> Vec<String> {
    let frames = run(&format!("decode --json {args} -"), input).json();
    frames.iter().map(|frame| frame["hex"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn it_annotates_each_field() {
    let shown = run("decode --wire len32be-id32 -", "0000000a 000003e9 00 68656c6c6f").success();
    let expected = "\
frame 1, 14 bytes
  0       00 00 00 0a                 length      10
  4       00 00 03 e9                 id          1001
  8       00                          constant
  9       68 65 6c 6c 6f              payload     5 bytes
  hello
";
    assert_eq!(shown, expected);
}

#[test]
fn json_has_the_ids_that_the_wire_has_in_that_direction() {
    let decode = |args: &str, hex| run(&format!("decode --json {args} -"), hex).json();
    assert_eq!(decode("-w len16", "0100aa"), [json!({"hex": "aa", "offset": 0, "size": 3})]);
    assert_eq!(decode("-w len32-main-sub", "08000000 01000000 00000000")[0]["id"], json!([1, 0]));
    assert_eq!(decode("-w len32be-id32 --to client", "00000005 00000007 aa")[0]["hex"], "aa");
}

#[test]
fn a_dump_reads_the_same_however_it_was_pasted() {
    let utf16: Vec<u8> = "\u{feff}0b00 68656c6c6f20776f726c64\r\n0400 cafebabe\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let dumps: [&[u8]; 15] = [
        b"\x0b\x00hello world\x04\x00\xca\xfe\xba\xbe",
        b"0b0068656c6c6f20776f726c640400cafebabe",
        b"0B0068656C6C6F20776F726\nC640400CAFEBABE\n",
        b"0b 00 68 65 6c 6c 6f 20\n\n  77 6f 72 6c 64\t04 00 ca fe ba be  # two frames\n",
        b"\xef\xbb\xbf0B-00-68-65-6C-6C-6F-20-77-6F-72-6C-64\r\n04-00-CA-FE-BA-BE\r\n",
        b"0b:00:68:65:6c:6c:6f:20:77:6f:72:6c:64:04:00:ca:fe:ba:be",
        b"{ 0xb, 0x0, 0X68656c6c6f20776f726c64, // first\n 0x04, 0x00, 0xca0xfe0xba0xbe };",
        br#""\x0b\x00\x68\x65\x6c\x6c\x6f\x20\x77\x6f\x72\x6c\x64\x04\x00\xca\xfe\xba\xbe""#,
        &utf16,
        b"00000000: 0b00 6865 6c6c 6f20 776f 726c 6404 00ca  ..hello world...\n\
          00000010: feba be                                  ...\n",
        b"00000000: 0b 00 68 65 6c 6c 6f 20  ..hello \n00000008: 77 6f 72 6c 64 04 00 ca  world...\n\
          00000010: fe ba be                 ...\n",
        b"00000000  0b 00 68 65 6c 6c 6f 20  77 6f 72 6c 64 04 00 ca  |..hello world...|\n\
          00000010  fe ba be                                          |...|\n00000013\n",
        b"0000   0b 00 68 65 6c 6c 6f 20 77 6f 72 6c 64 04 00 ca   ..hello world...\n\
          0010   fe ba be                                          ...\n",
        b"000000 0b 00 68 65 6c 6c 6f 20 77 6f 72 6c 64 04 00 ca\n000010 fe ba be\n000013\n",
        b"\t0x0030:  0b00 6865 6c6c 6f20 776f 726c 6404 00ca  ..hello.world...\n\t0x0040:  feba be  ...",
    ];
    for dump in dumps {
        let expected = ["68656c6c6f20776f726c64", "cafebabe"];
        assert_eq!(bodies("-w len16", dump), expected, "{}", dump.escape_ascii());
    }
}

#[test]
fn a_dump_on_one_long_line_is_read_whole() {
    for frame in ["0100aa", "01 00 aa ", "0x01,0x00,0xaa,", "01-00-AA-"] {
        assert_eq!(bodies("-w len16", format!(" {}", frame.repeat(40_000))), vec!["aa"; 40_000]);
    }
}

#[test]
fn a_mistake_in_a_dump_is_named_after_the_frames_before_it() {
    let decode = |dump| run("decode -w len16 --brief -", dump);
    assert!(
        decode("01 00 61\n01 00 6g").failure("line 2: 'g' is not a hex digit").ends_with("a\n")
    );
    decode("1 0 97").failure("odd number of digits");
    run("decode -w len16 --input hex -", "abc0x\x1b").failure(r#""abc0x\u{1b}" has an odd number"#);
    decode("0000: 0100 61\n0010: 0100 61").failure("expected the offset 0x3");
    run("decode -w len16 -", b"\xd4\xc3\xb2\xa1\x02\x00").failure("packet capture");
}

#[test]
fn on_a_text_wire_the_framing_tells_raw_from_hex() {
    assert_eq!(bodies("-w lines", "10\n20\n"), ["3130", "3230"]);
    assert_eq!(bodies("-w lines", "hello\r\n"), ["68656c6c6f"]);
    assert_eq!(bodies("-w lines", "68 69 0a\n"), ["6869"]);
    assert_eq!(bodies("-w lines --input raw", "0a\n"), ["3061"]);
    assert_eq!(bodies("-w fixed", "0123456789"), ["30313233343536373839"]);
}

#[test]
fn bad_bytes_show_the_offset_the_field_and_what_was_expected() {
    let decode = |args: &str, hex| run(&format!("decode {args} -"), hex);
    let shown = decode("-w id32-len32", "01000000 00000000  01000000 ffffffff")
        .failure("offset 12: the length field is -1, but must not be negative");
    assert!(shown.contains("  12      ff ff ff ff                 length      -1  <--"), "{shown}");
    decode("-w len32be-id32", "00000005 00000001 07")
        .failure("offset 8: the constant field is 07, expected 00");
    decode("-w len16", "0500 6865").failure("offset 0: the stream ended 4 bytes into a frame");
    decode("", "f5006865").failure("not on the native wire");

    let shown = decode("-w sealed16 --json", "0500 00 1234 0100  0500 00 ffff 0200")
        .failure("offset 3: the checksum field is 0x3412, but the frame's checksum is 0xffff");
    assert!(shown.contains(r#""field":"checksum""#) && shown.contains(r#"{"id":2,"#), "{shown}");
}

#[test]
fn a_schema_gives_names_and_fields() {
    let decode = |args: &str| {
        let frames = "0009 0001 0a03616461 1007  0003 0001 ff  0003 0002 aa";
        run(&format!("decode -w leaf --schema game.proto {args} -"), frames)
    };
    let frames = decode("--json").json();
    assert_eq!(frames[0]["value"], json!({"name": "ada", "level": 7}));
    assert!(frames[1]["name"] == "Login" && frames[1]["error"].is_string());
    assert!(decode("--brief").success().contains(r#"id 1 Login {"name":"ada","level":7}"#));
    assert_eq!(decode("--brief --id 2").success(), "16          5 B  id 2 hex:aa\n");
}

#[test]
fn native_control_frames_are_shown_without_their_secrets() {
    let stream = "f74657f701  20 0b 40 02 7631 06 736563726574  02 04 07 09 6869  10 01 05";
    let expected = "\
0           5 B  preface version=1
5          13 B  hello window=64 version=\"v1\" credential_bytes=6
18          6 B  request=9 id 7 hi
24          3 B  ack count=5
";
    assert_eq!(run("decode --brief -", stream).success(), expected);
    let annotated = run("decode -", stream).success();
    assert!(annotated.contains("request     9") && !annotated.contains("73 65"), "{annotated}");
}

#[test]
fn control_characters_are_escaped() {
    let text = "\u{1b}[2J\n\u{9b}\u{202e}é";
    let frame = [&[text.len() as u8, 0], text.as_bytes()].concat();
    let shown = run("decode -w len16 --brief -", frame).success();
    assert!(shown.ends_with("\\u001b[2J\\n\\u009b\\u202eé\n"), "{shown}");
}

#[test]
fn a_frame_is_shown_as_soon_as_it_has_come() {
    let mut decode = Running::start(&mut framewire("decode -w len16 --brief -"));
    for body in ["a", "b"] {
        write!(decode.child.stdin.as_mut().unwrap(), "\x01\x00{body}").unwrap();
        assert!(decode.line().ends_with(body));
    }
}
