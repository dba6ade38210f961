//! Any bytes as a packed body of any schema: what can be read can be written, and read again.

#![no_main]

use arbitrary::Arbitrary;
use framewire::proto::body::{
    BodyError, ByteOrder, PackedReader, PackedWriter, Packing, TextEncoding,
};

#[derive(Arbitrary, Debug)]
enum Type {
    Int(u8),
    Uint(u8),
    F32,
    F64,
    Bool(u8),
    Char,
    Bytes(Option<u8>),
    String(Option<u8>),
    List(Option<u8>, Box<Type>),
    Struct(Option<u8>, Vec<Type>),
}

#[derive(Debug, PartialEq)]
enum Value {
    /// Floats are kept as their bits, so that a NaN equals itself.
    Number(u64),
    Char(char),
    Bytes(Vec<u8>),
    String(String),
    Items(Vec<Value>),
}

#[derive(Arbitrary, Debug)]
struct Input<'a> {
    is_big_endian: bool,
    text: u8,
    widths: [u8; 3],
    schema: Type,
    body: &'a [u8],
}

/// Every valid width, the varint, and one that is too wide.
fn width(any: &u8) -> u8 {
    any % 10
}

fn read(reader: &mut PackedReader<'_>, schema: &Type) -> Result<Value, BodyError> {
    Ok(match schema {
        Type::Int(size) => Value::Number(reader.int::<i64>(width(size))? as u64),
        Type::Uint(size) => Value::Number(reader.uint(width(size))?),
        Type::F32 => Value::Number(reader.f32()?.to_bits().into()),
        Type::F64 => Value::Number(reader.f64()?.to_bits()),
        Type::Bool(size) => Value::Number(reader.bool(width(size))?.into()),
        Type::Char => Value::Char(reader.char()?),
        Type::Bytes(prefix) => Value::Bytes(reader.bytes(prefix.as_ref().map(width))?.into()),
        Type::String(prefix) => Value::String(reader.string(prefix.as_ref().map(width))?),
        Type::List(count, item) => {
            Value::Items(reader.list(count.as_ref().map(width), |reader| read(reader, item))?)
        }
        Type::Struct(tag, fields) => Value::Items(reader.structure(tag.map(Into::into), |r| {
            fields.iter().map(|field| read(r, field)).collect()
        })?),
    })
}

fn write(writer: &mut PackedWriter<'_>, schema: &Type, value: &Value) -> Result<(), BodyError> {
    match (schema, value) {
        (Type::Int(size), Value::Number(bits)) => writer.int(*bits as i64, width(size)),
        (Type::Uint(size), Value::Number(bits)) => writer.uint(*bits, width(size)),
        (Type::F32, Value::Number(bits)) => writer.f32(f32::from_bits(*bits as u32)),
        (Type::F64, Value::Number(bits)) => writer.f64(f64::from_bits(*bits)),
        (Type::Bool(size), Value::Number(bits)) => writer.bool(*bits != 0, width(size)),
        (Type::Char, Value::Char(char)) => writer.char(*char),
        (Type::Bytes(prefix), Value::Bytes(bytes)) => {
            writer.bytes(bytes, prefix.as_ref().map(width))
        }
        (Type::String(prefix), Value::String(text)) => {
            writer.string(text, prefix.as_ref().map(width))
        }
        (Type::List(count, item), Value::Items(items)) => {
            writer
                .list(items, count.as_ref().map(width), |writer, value| write(writer, item, value))
        }
        (Type::Struct(tag, fields), Value::Items(values)) => {
            writer.structure(tag.map(Into::into), |writer| {
                fields.iter().zip(values).try_for_each(|(field, value)| write(writer, field, value))
            })
        }
        _ => unreachable!("the value was read with this schema"),
    }
}

libfuzzer_sys::fuzz_target!(|input: Input<'_>| {
    let [string_prefix, list_count, tag_size] = input.widths.each_ref().map(width);
    let byte_order = if input.is_big_endian { ByteOrder::Big } else { ByteOrder::Little };
    let texts = [TextEncoding::Utf8, TextEncoding::Utf16Le, TextEncoding::Utf16Be];
    let text = texts[usize::from(input.text) % texts.len()];
    let packing = Packing { byte_order, string_prefix, text, list_count, tag_size, max_depth: 4 };

    let mut reader = PackedReader::new(input.body, &packing);
    let Ok(value) = read(&mut reader, &input.schema) else { return };
    let mut body = Vec::new();
    write(&mut PackedWriter::new(&packing, &mut body), &input.schema, &value).unwrap();
    assert!(body.len() + reader.remaining().len() <= input.body.len(), "the body grew");

    let mut reader = PackedReader::new(&body, &packing);
    assert_eq!(read(&mut reader, &input.schema).unwrap(), value);
    assert!(reader.remaining().is_empty());
});
