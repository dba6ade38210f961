//! Each body encoding, on a snapshot of one player and of a hundred.

use criterion::Criterion;
use framewire_proto::body::{self, BodyError, PackedReader, PackedWriter, Packing, TextEncoding};
use serde::{Deserialize, Serialize};
use std::fmt::Debug;
use std::hint::black_box;

#[derive(Clone, PartialEq, Serialize, Deserialize, prost::Message)]
struct Player {
    #[prost(int32, tag = "1")]
    id: i32,
    #[prost(float, tag = "2")]
    x: f32,
    #[prost(float, tag = "3")]
    y: f32,
    #[prost(string, tag = "4")]
    name: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, prost::Message)]
struct Snapshot {
    #[prost(message, repeated, tag = "1")]
    players: Vec<Player>,
}

impl Snapshot {
    fn pack(&self, packing: &Packing, out: &mut Vec<u8>) -> Result<(), BodyError> {
        PackedWriter::new(packing, out).list(&self.players, None, |writer, player| {
            writer.int(player.id, 4)?;
            writer.f32(player.x)?;
            writer.f32(player.y)?;
            writer.string(&player.name, None)
        })
    }

    fn unpack(body: &[u8], packing: &Packing) -> Result<Self, BodyError> {
        let players = PackedReader::new(body, packing).list(None, |reader| {
            let (id, x, y) = (reader.int(4)?, reader.f32()?, reader.f32()?);
            Ok(Player { id, x, y, name: reader.string(None)? })
        })?;
        Ok(Self { players })
    }
}

pub fn each(criterion: &mut Criterion) {
    for count in [1, 100] {
        let player = |id| Player { id, x: id as f32 * 1.5, y: -7.25, name: format!("玩家 {id}") };
        let snapshot = Snapshot { players: (1..=count).map(player).collect() };
        let name = |encoding| format!("body/{encoding}/{count}");
        let (encode, decode) = (body::encode_protobuf, body::decode_protobuf);
        measure(criterion, name("protobuf"), &snapshot, encode, decode);
        measure(criterion, name("json"), &snapshot, body::json_object::encode, |b| {
            body::decode_json(b)
        });
        for (encoding, text) in
            [("packed", TextEncoding::Utf8), ("packed-utf-16", TextEncoding::Utf16Le)]
        {
            let packing = black_box(Packing { text, ..Packing::default() });
            let unpack = |body: &[u8]| Snapshot::unpack(body, &packing);
            measure(criterion, name(encoding), &snapshot, |s, out| s.pack(&packing, out), unpack);
        }
        let text = format!("{snapshot:?}");
        criterion.bench_function(&format!("{}/decode", name("text")), |b| {
            b.iter(|| body::decode_text(black_box(text.as_bytes())).unwrap())
        });
    }
}

fn measure<T: PartialEq + Debug>(
    criterion: &mut Criterion,
    name: String,
    value: &T,
    encode: impl Fn(&T, &mut Vec<u8>) -> Result<(), BodyError>,
    decode: impl Fn(&[u8]) -> Result<T, BodyError>,
) {
    let mut bytes = Vec::new();
    encode(value, &mut bytes).unwrap();
    assert_eq!(&decode(&bytes).unwrap(), value);
    let mut group = criterion.benchmark_group(name);
    group.bench_function("decode", |b| b.iter(|| decode(black_box(&bytes)).unwrap()));
    group.bench_function("encode", |b| {
        b.iter(|| {
            bytes.clear();
            encode(black_box(value), &mut bytes).unwrap();
        })
    });
}
