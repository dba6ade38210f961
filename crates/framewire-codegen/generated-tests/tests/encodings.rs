//! Generated code and the walker agree, in every encoding, on good bodies and on bad ones.

use framewire::Message;
use framewire::body::{BodyError, ByteOrder, Packing, TextEncoding};
use framewire_codegen::Schema;
use framewire_generated_tests as awkward;
use framewire_generated_tests::{every_kind::EveryKind, every_packed::*, old};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use std::{fmt::Debug, sync::LazyLock};

static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    let spec = "../../../spec/schemas";
    let files = ["proto/awkward.proto".to_owned(), format!("{spec}/every_packed.proto")];
    Schema::load(&files, &[spec], None).unwrap()
});

fn walk_out<M: Message>(value: &Value) -> Result<Vec<u8>, BodyError> {
    SCHEMA.encode(SCHEMA.by_name(M::NAME).unwrap(), value, &Packing::default())
}

fn walk_in<M: Message>(body: &[u8]) -> Result<Value, BodyError> {
    SCHEMA.decode(SCHEMA.by_name(M::NAME).unwrap(), body, &Packing::default())
}

fn encode(message: &impl Message) -> Result<Vec<u8>, BodyError> {
    let mut body = Vec::new();
    message.encode(&Packing::default(), &mut body).map(|()| body)
}

fn decode<M: Message>(body: &[u8]) -> Result<M, BodyError> {
    M::decode(body, &Packing::default())
}

/// Sends `value` through the walker, a generated type and the walker again.
fn round_trip<M: Message>(value: &Value) -> (M, Vec<u8>) {
    let message: M = decode(&walk_out::<M>(value).unwrap()).unwrap();
    let body = encode(&message).unwrap();
    assert_contains(&walk_in::<M>(&body).unwrap(), value);
    (message, body)
}

/// What was left out of `part` comes back with its default.
fn assert_contains(whole: &Value, part: &Value) {
    match part.as_object() {
        Some(fields) => fields.iter().for_each(|(key, part)| assert_contains(&whole[key], part)),
        None => assert_eq!(whole, part),
    }
}

fn refusal<M: Message + Debug>(body: &[u8]) -> String {
    let error = decode::<M>(body).unwrap_err();
    assert_eq!(walk_in::<M>(body).unwrap_err(), error);
    error.to_string()
}

fn unhex(spaced: &str) -> Vec<u8> {
    hex::decode(spaced.replace(' ', "")).unwrap()
}

const SCALARS: &str = "80 feffff ffffffffffffffff 0000000000000080 7359 ffffffffffffffff \
                       cdcccc3d 000000000000f03f 01 01000000 c8 ffff";
const LISTS: &str =
    "09000000 016b 026869 01000000ff 020100feff 01010078 01000000 01000000 00000000";

#[test]
fn packed_scalars_take_their_declared_widths() {
    let (message, body) = round_trip::<Scalars>(&json!({
        "tiny": -128, "medium": -2, "wide": -1, "large": i64::MIN, "letter": 0x5973,
        "huge": u64::MAX, "ratio": 0.1, "precise": 1.0, "flag": true, "wide_flag": true,
        "rank": "RANK_HIGH", "slope": "SLOPE_DOWN",
    }));
    assert_eq!(body, unhex(SCALARS));
    assert_eq!((message.rank(), message.slope(), message.medium), (Rank::High, Slope::Down, -2));
}

#[test]
fn packed_lists_and_strings_take_their_declared_prefixes() {
    let (_, body) = round_trip::<Lists>(&json!({
        "short_text": "k", "varint_text": "hi", "data": "ff", "numbers": [1, -2], "names": ["x"],
        "trees": [{ "branches": [{ "branches": [] }] }],
    }));
    assert_eq!(body, unhex(LISTS));
}

#[test]
fn a_value_too_large_to_send_names_its_field() {
    let error = encode(&Lists { numbers: vec![0, 40_000], ..Lists::default() }).unwrap_err();
    assert_eq!(
        error.to_string(),
        "field numbers[1]: 40000 does not fit a 2-byte integer (-32768 to 32767)"
    );
    assert_eq!(walk_out::<Lists>(&json!({ "numbers": [0, 40_000] })).unwrap_err(), error);
    let error = encode(&Lists { short_text: "x".repeat(256), ..Lists::default() }).unwrap_err();
    assert_eq!(
        error.to_string(),
        "field short_text: a length of 256 does not fit its 1-byte prefix"
    );
}

#[test]
fn a_bad_packed_body_names_its_field() {
    assert_eq!(refusal::<Lists>(&unhex("08000000")), "expected tag 9, found 8");
    assert_eq!(
        refusal::<Lists>(&unhex("09000000 056b")),
        "field short_text: needs 5 bytes, but 1 remain"
    );
    assert!(
        refusal::<Lists>(&unhex("09000000 01ff")).starts_with("field short_text: invalid utf-8")
    );
    assert_eq!(
        refusal::<Tree>(&unhex("01000000 ffffff7f")),
        "field branches[0].branches: the count is 2147483647, but 0 bytes remain"
    );
    assert_eq!(
        refusal::<Scalars>(&unhex("00 000000 0000000001000000")),
        "field wide: 4294967296 is not a valid i32"
    );
}

#[test]
fn lists_of_empty_structs_are_bounded_both_ways() {
    assert_eq!(decode::<Nothings>(&1024u32.to_le_bytes()).unwrap().items.len(), 1024);
    assert!(refusal::<Nothings>(&[0xff; 4]).contains("the count is 4294967295"));
    let padded = [&1025u32.to_le_bytes()[..], &[0; 2000]].concat();
    assert!(refusal::<Nothings>(&padded).contains("more than 1024 list items take no bytes"));
    assert!(encode(&Nothings { items: vec![Nothing {}; 1025] }).is_err());
}

#[test]
fn nesting_stops_at_the_limit_both_ways() {
    let nested = |depth: usize| [[1, 0, 0, 0].repeat(depth - 1), vec![0; 4]].concat();
    let deepest: Tree = decode(&nested(100)).unwrap();
    assert_eq!(encode(&deepest).unwrap(), nested(100));
    assert!(refusal::<Tree>(&nested(100_000)).ends_with("structs nest more than 100 deep"));
    assert!(encode(&Tree { branches: vec![deepest] }).is_err());
}

#[test]
fn bytes_after_the_last_field_are_skipped_and_shown() {
    let body = unhex("00000000 beef");
    assert_eq!(decode::<Tree>(&body).unwrap(), Tree::default());
    assert_eq!(walk_in::<Tree>(&body).unwrap(), json!({ "branches": [], "(unread)": "beef" }));
}

#[test]
fn text_and_raw_bodies_are_their_one_field() {
    assert_eq!(round_trip::<Chat>(&json!({ "text": "héllo" })).1, "héllo".as_bytes());
    assert_eq!(round_trip::<Blob>(&json!({ "data": "00ff" })).1, [0, 0xff]);
    assert!(refusal::<Chat>(&[0xff]).contains("invalid utf-8"));
}

/// A value for each field of `EveryKind`, made from its type.
fn every_kind() -> Value {
    use framewire_codegen::prost_reflect::Kind;
    let sample = |kind: Kind| match kind {
        Kind::Double | Kind::Float => json!(-0.1),
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => json!(i32::MIN),
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => json!(i64::MIN),
        Kind::Uint32 | Kind::Fixed32 => json!(u32::MAX),
        Kind::Uint64 | Kind::Fixed64 => json!(u64::MAX),
        Kind::Bool => json!(true),
        Kind::String => json!("勇\"者"),
        Kind::Bytes => json!("00ff"),
        Kind::Enum(_) => json!("COLOR_INFRARED"),
        Kind::Message(_) => json!({ "number": 1, "text": "part" }),
    };
    let mut all = json!({ "choice_child": { "choice_int32": 0 }, "child": { "last": 1 } });
    for field in SCHEMA.by_name("EveryKind").unwrap().descriptor.fields() {
        all[field.name()] = match field.kind() {
            _ if field.name().starts_with("ch") => continue,
            Kind::Message(entry) if field.is_map() => {
                let key = sample(entry.map_entry_key_field().kind());
                let key = key.as_str().map_or(key.to_string(), str::to_owned);
                json!({ key: sample(entry.map_entry_value_field().kind()) })
            }
            kind if field.is_list() => json!([sample(kind.clone()), sample(kind)]),
            kind => sample(kind),
        };
    }
    all
}

#[test]
fn every_kind_of_field_survives_protobuf_and_json() {
    let (from_protobuf, _) = round_trip::<EveryKind>(&every_kind());
    assert_eq!((from_protobuf.one_sint64, from_protobuf.by_bool[&true]), (i64::MIN, i64::MIN));
    let value = json!({ "all": every_kind() });
    let (from_json, body) = round_trip::<awkward::Everything>(&value);
    assert_eq!(from_json.all, Some(from_protobuf));
    assert_eq!(walk_out::<awkward::Everything>(&value).unwrap(), body);
}

#[test]
fn json_keeps_names_as_written_and_forgives_missing_null_and_unknown_fields() {
    let body =
        br#"{"playerId":7,"type":null,"newer":[{}],"s\u0065lf":2,"vec":{"box":{"loop":{}}}}"#;
    let message: awkward::Result = decode(body).unwrap();
    let written = r#"{"type":"","self":2,"playerId":7,"gen":false,"vec":{"box":{"loop":{}}}}"#;
    assert_eq!(encode(&message).unwrap(), written.as_bytes());
    assert_eq!(walk_in::<awkward::Result>(body).unwrap().to_string(), written);
    let error = decode::<awkward::Result>(br#"{"playerId":[]}"#).unwrap_err().to_string();
    assert!(error.starts_with("field playerId: invalid type"), "{error}");
    let deep = format!(r#"{{"vec":{}"#, r#"{"box":"#.repeat(100_000));
    assert!(
        decode::<awkward::Result>(deep.as_bytes()).unwrap_err().to_string().contains("recursion")
    );
}

#[test]
fn json_refuses_a_float_that_it_would_turn_into_another() {
    for (number, text) in [(f32::NAN, "NaN"), (f32::NEG_INFINITY, "-inf")] {
        let all = Some(EveryKind { one_float: number, ..EveryKind::default() });
        let generated = encode(&awkward::Everything { all, legacy: None });
        let walked = walk_out::<awkward::Everything>(&json!({ "all": { "one_float": text } }));
        for error in [generated.unwrap_err(), walked.unwrap_err()] {
            assert!(error.to_string().contains("NaN or infinite"), "{error}");
        }
    }
}

#[test]
fn proto2_keywords_and_well_known_types_travel() {
    let value = json!({ "level": 0, "mode": "SLOW", "scores": [1], "extra": { "data": "aa" } });
    let (legacy, _) = round_trip::<old::r#type::Legacy>(&value);
    assert_eq!(legacy.title(), "a \"quoted\" \\ name");
    round_trip::<awkward::Everything>(&json!({ "legacy": value }));
    assert_eq!(round_trip::<old::r#type::Position>(&json!({ "x": -1 })).1, unhex("ffff 00000000"));
    let value = json!({ "match": { "crate": "a" }, "async": [{ "super": "01" }] });
    assert_eq!(round_trip::<awkward::option::Some>(&value).0.r#match.crate_, "a");
    let (stamped, _) = round_trip::<awkward::Stamped>(&json!({ "at": { "seconds": 5 } }));
    assert_eq!(stamped.at.unwrap().seconds, 5);
}

#[test]
fn the_walker_explains_mistyped_input() {
    let error = |value| walk_out::<EveryKind>(&value).unwrap_err().to_string();
    assert_eq!(
        error(json!({ "one_message": { "nmber": 1 } })),
        "field one_message: Part has no field \"nmber\"; it has: number, text"
    );
    assert_eq!(
        error(json!({ "many_uint32": [1, -1] })),
        "field many_uint32[1]: expected a uint32, found -1"
    );
    assert_eq!(
        error(json!({ "one_enum": "RED" })),
        "field one_enum: expected a value of Color, found \"RED\""
    );
    assert!(error(json!({ "choice_int32": 1, "choice_string": "" })).contains("give only one"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn damaged_bodies_get_the_same_verdict(at in 0..unhex(LISTS).len(), byte: u8, cut in 0..3usize) {
        let mut body = unhex(LISTS);
        body[at] = byte;
        body.truncate(body.len() - cut);
        prop_assert_eq!(decode::<Lists>(&body).err(), walk_in::<Lists>(&body).err());
    }

    #[test]
    fn any_packing_reads_what_it_wrote(
        byte_order in prop::sample::select(&[ByteOrder::Little, ByteOrder::Big][..]),
        text in prop::sample::select(&[TextEncoding::Utf8, TextEncoding::Utf16Le, TextEncoding::Utf16Be][..]),
        (string_prefix, list_count, tag_size) in (0..=8u8, 0..=8u8, 1..=8u8),
        varint_text in ".{0,80}",
        numbers in prop::collection::vec(-32768..32768, 0..9),
        data in prop::collection::vec(any::<u8>(), 0..200),
    ) {
        let packing = Packing { byte_order, text, string_prefix, list_count, tag_size, ..Packing::default() };
        let lists = Lists { varint_text, numbers, data, trees: vec![Tree::default()], ..Lists::default() };
        let mut body = Vec::new();
        lists.encode(&packing, &mut body).unwrap();
        prop_assert_eq!(Lists::decode(&body, &packing).unwrap(), lists);
        let message = SCHEMA.by_name("Lists").unwrap();
        let value = SCHEMA.decode(message, &body, &packing).unwrap();
        prop_assert_eq!(SCHEMA.encode(message, &value, &packing).unwrap(), body);
    }
}
