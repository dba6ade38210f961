//! Each transform alone in a layout, in bytes of body a second. `none` is the cost of the copy.

use crate::pipe::Pipe;
use criterion::{Criterion, Throughput};
use framewire_proto::layout::Layout;

const SIZE: usize = 60_000;

/// A name, the step, and the width of the checksum field that it needs.
const STEPS: [(&str, &str, Option<u8>); 8] = [
    ("none", "", None),
    ("xor", r#"{ kind = "xor", key = [45, 66, 38, 55, 23, 254, 9] }"#, None),
    ("crc32", r#"{ kind = "checksum", algorithm = "crc32" }"#, Some(4)),
    ("crc16-modbus", r#"{ kind = "checksum", algorithm = "crc16-modbus" }"#, Some(2)),
    (
        "crc16-overridden",
        r#"{ kind = "checksum", algorithm = "crc16-modbus", table = { 0 = 0x0101 } }"#,
        Some(2),
    ),
    ("zlib", r#"{ kind = "zlib" }"#, None),
    ("deflate", r#"{ kind = "deflate" }"#, None),
    ("gzip", r#"{ kind = "gzip" }"#, None),
];

pub fn each(criterion: &mut Criterion) {
    let mut random = fastrand::Rng::with_seed(1);
    let records = std::iter::repeat_with(|| {
        format!(r#"{{"id":{},"x":{:.2},"alive":true}},"#, random.u16(..), random.f32() * 100.0)
    });
    let body: Vec<u8> = records.flat_map(String::into_bytes).take(SIZE).collect();
    for (name, step, checksum) in STEPS {
        let checksum = checksum.map(|size| format!(r#"{{ field = "checksum", size = {size} }}"#));
        let length = r#"{ field = "length", size = 4, counts = "body" }"#;
        let header = format!("header = [{length}, {}]", checksum.unwrap_or_default());
        let layout = Layout::parse(&format!("{header}\ntransforms = [{step}]")).unwrap();
        let mut pipe = Pipe::new(layout.into());
        let mut group = criterion.benchmark_group(format!("transform/{name}"));
        group.throughput(Throughput::BytesDecimal(SIZE as u64));
        group.bench_function("apply", |b| b.iter(|| pipe.encode(&body, 1)));
        pipe.encode(&body, 1);
        group.bench_function("undo", |b| b.iter(|| assert_eq!(pipe.decode(usize::MAX), 1)));
    }
}
