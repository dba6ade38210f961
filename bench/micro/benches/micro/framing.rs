//! Each wire's encoder and decoder, beside tokio-util's where one fits.

use crate::pipe::Pipe;
use bytes::{Bytes, BytesMut};
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, Throughput};
use framewire_proto::Wire;
use framewire_proto::layout::PRESETS;
use std::fmt::Debug;
use std::hint::black_box;
use tokio_util::codec::{AnyDelimiterCodec, Decoder, Encoder, LengthDelimitedCodec, LinesCodec};

/// Frames in one read or write.
const BATCH: usize = 64;

type Group<'a> = BenchmarkGroup<'a, WallTime>;

pub fn presets(criterion: &mut Criterion) {
    for name in PRESETS.iter().map(|preset| preset.name).chain(["native"]) {
        let sizes: &[usize] = if name == "fixed" { &[8] } else { &[32, 1024] };
        for size in sizes {
            let body = "x".repeat(*size);
            let mut group = criterion.benchmark_group(format!("framing/{name}/{size}"));
            group.throughput(Throughput::Elements(BATCH as u64));
            let mut pipe = Pipe::new(Wire::load(name).unwrap());
            group.bench_function("encode", |b| b.iter(|| pipe.encode(body.as_bytes(), BATCH)));
            pipe.encode(body.as_bytes(), BATCH);
            group.bench_function("decode", |b| {
                b.iter(|| assert_eq!(pipe.decode(usize::MAX), BATCH))
            });
            baseline(&mut group, name, &body, &pipe.bytes);
        }
    }
}

/// `LengthDelimitedCodec` leaves ids in the payload, and cannot write one before the length.
fn baseline(group: &mut Group, name: &str, body: &str, wire: &[u8]) {
    let mut builder = LengthDelimitedCodec::builder();
    let (codec, ids) = match name {
        "lines" => return both(group, LinesCodec::new(), || body, wire),
        "delimited" => return both(group, dollar_codec(), || body, wire),
        "len16" => (builder.length_field_length(2).little_endian(), Some(0)),
        "skynet" => (builder.length_field_length(2), Some(0)),
        "telepathy" => (&mut builder, Some(0)),
        "leaf" => (builder.length_field_length(2), Some(2)),
        "len32be-id32" => (&mut builder, Some(5)),
        "len32-main-sub" => (builder.little_endian(), Some(8)),
        "id32-len32" => (builder.length_field_offset(4).little_endian(), None),
        "zinx" => (builder.length_field_offset(4), None),
        _ => return,
    };
    match ids {
        Some(ids) => {
            // Static, so that a clone costs no more than our borrowed body.
            let payload = Bytes::from_static(vec![b'x'; ids + body.len()].leak());
            both(group, codec.new_codec(), || payload.clone(), wire);
        }
        None => decoder(group, codec.length_adjustment(8).num_skip(0).new_codec(), wire),
    }
}

fn dollar_codec() -> AnyDelimiterCodec {
    AnyDelimiterCodec::new(b"$".into(), b"$".into())
}

fn both<T, C>(group: &mut Group, mut codec: C, item: impl Fn() -> T, wire: &[u8])
where
    C: Encoder<T, Error: Debug> + Decoder<Error: Debug>,
{
    let mut out = BytesMut::new();
    group.bench_function("encode, tokio-util", |b| {
        b.iter(|| {
            out.clear();
            (0..BATCH).for_each(|_| codec.encode(black_box(item()), &mut out).unwrap());
            assert_eq!(out.len(), wire.len());
        })
    });
    decoder(group, codec, wire);
}

fn decoder(group: &mut Group, mut codec: impl Decoder<Error: Debug>, wire: &[u8]) {
    let mut input = BytesMut::new();
    group.bench_function("decode, tokio-util", |b| {
        b.iter(|| assert_eq!(feed(&mut codec, &mut input, wire), BATCH))
    });
}

fn feed(codec: &mut impl Decoder<Error: Debug>, input: &mut BytesMut, bytes: &[u8]) -> usize {
    input.extend_from_slice(bytes);
    std::iter::from_fn(|| codec.decode(input).unwrap()).map(black_box).count()
}

/// A delimited frame of 1 MB that arrives a byte at a time, which must not be rescanned.
pub fn dribble(criterion: &mut Criterion) {
    let mut pipe = Pipe::new(Wire::load("delimited").unwrap());
    pipe.encode(&vec![b'x'; 1_000_000], 1);
    let mut group = criterion.benchmark_group("dribble");
    group.throughput(Throughput::BytesDecimal(pipe.bytes.len() as u64));
    group.bench_function("decode", |b| b.iter(|| assert_eq!(pipe.decode(1), 1)));
    let (mut codec, mut input) = (dollar_codec(), BytesMut::new());
    group.bench_function("decode, tokio-util", |b| {
        b.iter(|| {
            let bytes = pipe.bytes.chunks(1);
            assert_eq!(bytes.map(|byte| feed(&mut codec, &mut input, byte)).sum::<usize>(), 1);
        })
    });
}
