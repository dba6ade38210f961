use super::*;
use crate::body::{ByteOrder, TextEncoding};

#[test]
fn integers_of_every_width_stop_at_their_limits() {
    for byte_order in [ByteOrder::Little, ByteOrder::Big] {
        let packing = Packing { byte_order, ..Packing::default() };
        for size in 1..8 {
            let half = 1i64 << (8 * size - 1);
            let mut body = Vec::new();
            let mut writer = PackedWriter::new(&packing, &mut body);
            assert!(writer.int(half, size).is_err() && writer.int(-half - 1, size).is_err());
            assert!(writer.uint(2 * half, size).is_err() && writer.uint(-1, size).is_err());
            writer.int(-half, size).unwrap();
            writer.int(half - 1, size).unwrap();
            writer.uint(2 * half - 1, size).unwrap();
            let mut reader = PackedReader::new(&body, &packing);
            assert_eq!(reader.int(size), Ok(-half));
            assert_eq!(reader.int(size), Ok(half - 1));
            assert_eq!(reader.uint(size), Ok(2 * half - 1));
            assert_eq!(reader.remaining(), [0u8; 0]);
        }
    }
}

#[test]
fn a_char_is_one_utf16_unit() {
    let packing = Packing::default();
    let mut body = Vec::new();
    let mut writer = PackedWriter::new(&packing, &mut body);
    writer.char('女').unwrap();
    assert!(writer.char('😀').is_err());
    assert_eq!(body, [0x73, 0x59]);
    assert_eq!(PackedReader::new(&body, &packing).char(), Ok('女'));
    assert!(PackedReader::new(&[0x3d, 0xd8], &packing).char().is_err());
}

#[test]
fn utf16_must_be_whole() {
    let packing = Packing { text: TextEncoding::Utf16Be, ..Packing::default() };
    let read = |body| PackedReader::new(body, &packing).string(Some(1)).map_err(|e| e.to_string());
    assert_eq!(read(&[4, 0xd8, 0x3d, 0xde, 0x00]).unwrap(), "😀");
    assert!(read(&[2, 0xd8, 0x3d]).unwrap_err().contains("unpaired surrogate"));
    assert!(read(&[1, 0x41]).unwrap_err().contains("odd length"));
}

#[test]
fn impossible_widths_and_lengths_are_errors() {
    let reader = || PackedReader::new(&[0xff; 16], &Packing::default());
    assert!(reader().int::<i64>(0).is_err() && reader().uint::<u64>(9).is_err());
    for width in [0, 8] {
        assert!(reader().bytes(Some(width)).is_err());
        assert!(reader().list(Some(width), |reader| reader.f64()).is_err());
    }
}
