//! Random messages through random layouts.

use crate::peer::{Message, Peer};
use framewire_proto::body::ByteOrder;
use framewire_proto::dissector::{Content, Dissector};
use framewire_proto::layout::{
    Algorithm, Counts, Covers, Field, Fixed, Layout, LayoutSpec, Role, Size, Step,
};
use framewire_proto::{Direction, Id, Limits, SendError, Wire};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use proptest::{collection, option};

const DIRECTIONS: [Direction; 2] = [Direction::ToServer, Direction::ToClient];

fn size() -> impl Strategy<Value = Size> {
    let widths = [1, 2, 3, 4, 8].map(Size::Bytes);
    select([&widths[..], &[Size::Varint]].concat())
}

fn order() -> impl Strategy<Value = ByteOrder> {
    select(&[ByteOrder::Little, ByteOrder::Big][..])
}

fn to() -> impl Strategy<Value = Option<Direction>> {
    option::weighted(0.25, select(&DIRECTIONS[..]))
}

fn bytes(len: std::ops::Range<usize>) -> impl Strategy<Value = Vec<u8>> {
    collection::vec(any::<u8>(), len)
}

/// The list that a field goes in: header, inner or trailer.
type Placed = (usize, Field);

fn number(make: fn(Size) -> Field) -> impl Strategy<Value = Placed> {
    (size(), option::of(order()), any::<bool>(), 0..3usize).prop_map(
        move |(size, byte_order, signed, list)| {
            let (field, is_varint) = (make(size), size == Size::Varint);
            let signed = signed && !is_varint && field.field != Role::Extra;
            (if is_varint { list % 2 } else { list }, Field { byte_order, signed, ..field })
        },
    )
}

/// Fields and steps that only make sense together.
#[derive(Clone, Debug, Default)]
struct Feature {
    fields: Vec<Placed>,
    steps: Vec<Step>,
}

fn fields(list: impl Strategy<Value = Vec<Placed>>) -> impl Strategy<Value = Feature> {
    (list, to()).prop_map(|(fields, to)| Feature {
        fields: fields.into_iter().map(|(list, field)| (list, Field { to, ..field })).collect(),
        steps: vec![],
    })
}

fn ids() -> impl Strategy<Value = Feature> {
    let both = (number(Field::id), option::of(number(Field::sub_id)));
    fields(both.prop_map(|(id, sub_id)| [id].into_iter().chain(sub_id).collect()))
}

fn extra(make: fn(Size) -> Field) -> impl Strategy<Value = Feature> {
    fields(number(make).prop_map(|field| vec![field]))
}

fn constant() -> impl Strategy<Value = Feature> {
    fields((0..3usize, bytes(1..12)).prop_map(|(list, hex)| vec![(list, Field::constant(&hex))]))
}

fn compression() -> impl Strategy<Value = Feature> {
    let flag = (select(&[0, 2][..]), 1..3u8, option::of(0..40usize));
    (0..3usize, option::of(flag), to()).prop_map(|(container, flag, to)| {
        let above = flag.and_then(|(.., above)| above);
        let steps =
            [Step::Zlib { above, to }, Step::Deflate { above, to }, Step::Gzip { above, to }];
        let flag = flag.map(|(list, size, _)| (list, Field { to, ..Field::compressed(size) }));
        Feature { fields: flag.into_iter().collect(), steps: vec![steps[container].clone()] }
    })
}

fn xor() -> impl Strategy<Value = Feature> {
    (bytes(1..30), to())
        .prop_map(|(key, to)| Feature { fields: vec![], steps: vec![Step::Xor { key, to }] })
}

fn checksum() -> impl Strategy<Value = Feature> {
    let algorithm = select(&[Algorithm::Crc16Modbus, Algorithm::Crc32][..]);
    let place = select(&[(0, Covers::Payload), (2, Covers::Payload), (2, Covers::Frame)][..]);
    let table = collection::btree_map(any::<u8>(), 0..0x10000u32, 0..3);
    (algorithm, place, table, any::<bool>(), to()).prop_map(
        |(algorithm, (list, covers), table, swap_bytes, to)| Feature {
            fields: vec![(list, Field { to, ..Field::checksum(algorithm.size()) })],
            steps: vec![Step::Checksum { algorithm, swap_bytes, table, covers, to }],
        },
    )
}

fn framing() -> impl Strategy<Value = LayoutSpec> {
    let counts = select(&[Counts::Body, Counts::Rest, Counts::Frame][..]);
    let length = (number(|size| Field::length(size, Counts::Rest)), counts, -2..3);
    prop_oneof![
        3 => length.prop_map(|((_, field), counts, adjust)| {
            let is_varint = field.size == Some(Size::Varint);
            let counts = if is_varint && counts == Counts::Frame { Counts::Rest } else { counts };
            let header = vec![Field { counts: Some(counts), adjust, ..field }];
            LayoutSpec { header, ..LayoutSpec::default() }
        }),
        1 => (80..400usize, any::<u8>()).prop_map(|(size, pad)| LayoutSpec {
            fixed: Some(Fixed { size, pad: Some(pad) }),
            ..LayoutSpec::default()
        }),
        1 => (bytes(1..4), bytes(0..2)).prop_map(|(delimiter, drop_before_delimiter)| LayoutSpec {
            delimiter: Some(delimiter),
            drop_before_delimiter,
            ..LayoutSpec::default()
        }),
    ]
}

fn layout() -> impl Strategy<Value = LayoutSpec> {
    let features = (
        option::weighted(0.8, ids()),
        option::of(extra(|size| Field::extra("first", size))),
        option::of(extra(|size| Field::extra("second", size))),
        option::of(constant()),
        option::of(compression()),
        option::of(xor()),
        option::of(checksum()),
    );
    (framing(), order(), features).prop_flat_map(|(spec, byte_order, (a, b, c, d, e, f, g))| {
        let features = || [&a, &b, &c, &d, &e, &f, &g].into_iter().flatten();
        let length = spec.header.iter().map(|field| (0, field.clone()));
        let fields: Vec<_> = features().flat_map(|f| f.fields.clone()).chain(length).collect();
        let steps: Vec<_> = features().flat_map(|feature| feature.steps.clone()).collect();
        (Just(fields).prop_shuffle(), Just(steps).prop_shuffle()).prop_map(
            move |(fields, transforms)| {
                let [header, inner, trailer] = [0, 1, 2].map(|list| {
                    fields.iter().filter(|(at, _)| *at == list).map(|(_, f)| f.clone()).collect()
                });
                LayoutSpec { byte_order, header, inner, trailer, transforms, ..spec.clone() }
            },
        )
    })
}

/// Puts each of `numbers` into the range of the field that will carry it.
fn fit(layout: &Layout, to: Direction, numbers: [i64; 4], body: &[u8]) -> Message {
    let spec = layout.spec();
    let mut message = Message::new(Id::default(), body);
    for field in [&spec.header, &spec.inner, &spec.trailer].into_iter().flatten() {
        let narrow = |number: i64| match field.size {
            Some(Size::Bytes(width)) if field.signed => number >> (64 - 8 * width),
            Some(Size::Bytes(width)) => (number as u64 >> (64 - 8 * width)) as i64,
            _ => (number as u64 >> (number & 63)) as i64,
        };
        let extra = layout.extra_names().iter().position(|name| Some(name) == field.name.as_ref());
        match (field.field, extra) {
            _ if !field.travels(to) => {}
            (Role::Id, _) => message.id.main = narrow(numbers[0]),
            (Role::SubId, _) => message.id.sub = narrow(numbers[1]),
            (_, Some(index)) => message.extras[index] = narrow(numbers[2 + index]) as u64,
            _ => {}
        }
    }
    message
}

/// Whether the layout has a reason to refuse some bodies of up to 300 bytes in this way.
fn may_refuse(spec: &LayoutSpec, error: &SendError) -> bool {
    let length = spec.header.iter().find(|field| field.field == Role::Length);
    match error {
        SendError::TooLong { .. } => {
            spec.fixed.is_some() || length.is_some_and(|field| field.size == Some(Size::Bytes(1)))
        }
        SendError::TooShort { .. } => length.is_some_and(|field| field.adjust < 0),
        SendError::ContainsDelimiter => spec.delimiter.is_some(),
        SendError::EndsInPadding => length.is_none(),
        _ => false,
    }
}

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn what_can_be_sent_arrives_unchanged_however_it_is_chunked(
        spec in layout(),
        to in select(&DIRECTIONS[..]),
        drafts in collection::vec((any::<[i64; 4]>(), prop_oneof![bytes(0..8), bytes(0..300)]), 1..8),
        sizes in collection::vec(prop_oneof![1..4usize, 1..600usize], 1..6),
    ) {
        let layout = Layout::new(spec.clone()).unwrap();
        let wire = Wire::from(layout.clone());
        let [mut sender, mut receiver] =
            [to, to.reverse()].map(|to| Peer::sending(to, &wire, Limits::default()));
        let mut sent = Vec::new();
        for (numbers, body) in drafts {
            let message = fit(&layout, to, numbers, &body);
            match sender.send(&message) {
                Ok(()) => sent.push(message),
                Err(error) => prop_assert!(may_refuse(&spec, &error), "{error}"),
            }
        }
        let writes = sizes.iter().cycle().map(|room| sender.write(*room));
        let chunks: Vec<_> = writes.take_while(|chunk| !chunk.is_empty()).collect();
        prop_assert_eq!(&receiver.read_chunks(chunks.iter().map(Vec::as_slice)).unwrap(), &sent);
        prop_assert_eq!(receiver.endpoint.unhandled(), 0);

        let (mut dissector, mut seen) = (Dissector::new(wire, to, 1024), Vec::new());
        for chunk in &chunks {
            dissector.push(chunk);
            while let Some(piece) = dissector.next_piece() {
                let covered: Vec<_> = piece.parts().into_iter().flat_map(|part| part.range).collect();
                prop_assert_eq!(covered, Vec::from_iter(0..piece.bytes.len()));
                let Content::Message(message) = piece.content else { panic!("{piece:?}") };
                seen.push(Message::from(message.frame));
            }
        }
        prop_assert_eq!(seen, sent);
    }

    #[test]
    fn damaged_bytes_read_the_same_however_they_are_chunked(
        spec in layout(),
        numbers: [i64; 4],
        body in bytes(0..60),
        damage in collection::vec(any::<(proptest::sample::Index, u8)>(), 1..4),
    ) {
        let (layout, to) = (Layout::new(spec).unwrap(), Direction::ToServer);
        let (message, wire) = (fit(&layout, to, numbers, &body), Wire::from(layout));
        let peer = |to| Peer::sending(to, &wire, Limits::default());
        let mut sender = peer(to);
        let mut stream = sender.send(&message).map_or(body, |()| sender.flush()).repeat(2);
        stream.push(0);
        for (index, byte) in damage {
            *index.get_mut(&mut stream) = byte;
        }
        let read = |size| peer(to.reverse()).read_chunks(stream.chunks(size)).map_err(|r| r.kind);
        prop_assert_eq!(read(1), read(stream.len()));

        let (mut dissector, mut len) = (Dissector::new(wire.clone(), to, 1024), 0);
        dissector.push(&stream);
        dissector.end();
        while let Some(piece) = dissector.next_piece() {
            prop_assert!(piece.parts().iter().all(|part| part.range.end <= piece.bytes.len()));
            len += piece.bytes.len();
        }
        prop_assert_eq!(len, stream.len());
    }
}
