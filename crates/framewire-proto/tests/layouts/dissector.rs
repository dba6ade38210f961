//! What the dissector says about good and bad frames.

use crate::peer::{Message, unhex, wire};
use crate::vectors::vectors;
use framewire_proto::Direction;
use framewire_proto::dissector::{Content, Dissector};

fn dissector(layout: &str, to: Direction, bytes: &[u8]) -> Dissector {
    let mut dissector = Dissector::new(wire(layout), to, 1 << 20);
    dissector.push(bytes);
    dissector
}

#[test]
fn it_agrees_with_the_vectors() {
    for vector in vectors("frames") {
        let mut dissector = dissector(vector.preset, vector.to, &vector.bytes);
        let Content::Message(message) = dissector.next_piece().unwrap().content else { panic!() };
        assert_eq!(Message::from(message.frame), vector.message());
    }
    for vector in vectors("invalid") {
        let mut dissector = dissector(vector.preset, vector.to, &vector.bytes);
        assert!(dissector.next_piece().unwrap().culprit().is_some(), "{}", vector.name());
    }
}

#[test]
fn it_names_each_part() {
    let layout = "header = [{ field = 'id', size = 1, signed = true }]
                  inner = [{ field = 'extra', name = 'seq', size = 'varint' }]
                  trailer = [{ field = 'constant', hex = '7e' }]
                  fixed = { size = 8, pad = 0 }";
    let mut dissector = dissector(layout, Direction::ToServer, &unhex("ff ac02 6869 0000 7e"));
    let parts = dissector.next_piece().unwrap().parts();
    let parts: Vec<_> = parts.into_iter().map(|part| (part.name, part.range, part.value)).collect();
    let expected = [
        ("id", 0..1, Some(-1)),
        ("seq", 1..3, Some(300)),
        ("payload", 3..5, None),
        ("padding", 5..7, None),
        ("constant", 7..8, None),
    ];
    assert_eq!(parts, expected);
}

#[test]
fn it_goes_on_after_a_damaged_frame_but_not_after_a_lost_one() {
    let (good, damaged, lost) = ("0500 00 ffff 0100", "0500 00 0000 0100", "0100");
    let stream = unhex(&[good, damaged, good, lost, good].concat());
    let (mut dissector, mut seen) = (dissector("sealed16", Direction::ToServer, &stream), vec![]);
    while let Some(piece) = dissector.next_piece() {
        seen.push((piece.fault_offset(), piece.culprit().map_or("", |part| part.name).to_owned()));
    }
    let expected = [(0, ""), (10, "checksum"), (14, ""), (21, "length")];
    assert_eq!(seen, expected.map(|(offset, name)| (offset, name.to_owned())));
    dissector.push(&unhex(good));
    assert!(dissector.next_piece().is_none());
}
