//! Walks a packed body with the reader and writer that generated code uses.

use crate::{Field, MessageType, Schema};
use framewire_proto::body::{BodyError, PackedReader, PackedWriter};
use prost_reflect::{DynamicMessage, Kind, MessageDescriptor, ReflectMessage, Value};

pub(super) fn read(
    schema: &Schema,
    descriptor: &MessageDescriptor,
    reader: &mut PackedReader<'_>,
) -> Result<DynamicMessage, BodyError> {
    let message = model(schema, descriptor);
    reader.structure(message.tag, |reader| {
        let mut values = DynamicMessage::new(descriptor.clone());
        for field in &message.fields {
            let value = if field.descriptor.is_list() {
                reader
                    .list(field.count, |reader| read_value(schema, field, reader))
                    .map(Value::List)
            } else {
                read_value(schema, field, reader)
            };
            let value = value.map_err(|error| error.in_field(field.descriptor.name()))?;
            values.set_field(&field.descriptor, value);
        }
        Ok(values)
    })
}

fn read_value(
    schema: &Schema,
    field: &Field,
    reader: &mut PackedReader<'_>,
) -> Result<Value, BodyError> {
    let size = field.size;
    Ok(match field.descriptor.kind() {
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => Value::I32(reader.int(size)?),
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => Value::I64(reader.int(size)?),
        Kind::Uint32 | Kind::Fixed32 => Value::U32(reader.uint(size)?),
        Kind::Uint64 | Kind::Fixed64 => Value::U64(reader.uint(size)?),
        Kind::Enum(_) if field.signed => Value::EnumNumber(reader.int(size)?),
        Kind::Enum(_) => Value::EnumNumber(reader.uint(size)?),
        Kind::Float => Value::F32(reader.f32()?),
        Kind::Double => Value::F64(reader.f64()?),
        Kind::Bool => Value::Bool(reader.bool(size)?),
        Kind::String => Value::String(reader.string(field.prefix)?),
        Kind::Bytes => Value::Bytes(reader.bytes(field.prefix)?.to_vec().into()),
        Kind::Message(part) => Value::Message(read(schema, &part, reader)?),
    })
}

pub(super) fn write(
    schema: &Schema,
    values: &DynamicMessage,
    writer: &mut PackedWriter<'_>,
) -> Result<(), BodyError> {
    let message = model(schema, &values.descriptor());
    writer.structure(message.tag, |writer| {
        message.fields.iter().try_for_each(|field| {
            write_value(schema, field, &values.get_field(&field.descriptor), writer)
                .map_err(|error| error.in_field(field.descriptor.name()))
        })
    })
}

fn write_value(
    schema: &Schema,
    field: &Field,
    value: &Value,
    writer: &mut PackedWriter<'_>,
) -> Result<(), BodyError> {
    let size = field.size;
    match value {
        Value::EnumNumber(number) if !field.signed => writer.uint(*number, size),
        Value::I32(number) | Value::EnumNumber(number) => writer.int(*number, size),
        Value::I64(number) => writer.int(*number, size),
        Value::U32(number) => writer.uint(*number, size),
        Value::U64(number) => writer.uint(*number, size),
        Value::F32(number) => writer.f32(*number),
        Value::F64(number) => writer.f64(*number),
        Value::Bool(flag) => writer.bool(*flag, size),
        Value::String(text) => writer.string(text, field.prefix),
        Value::Bytes(bytes) => writer.bytes(bytes, field.prefix),
        Value::Message(part) => write(schema, part, writer),
        Value::List(items) => {
            writer.list(items, field.count, |writer, item| write_value(schema, field, item, writer))
        }
        Value::Map(_) => unreachable!("a schema with a packed map does not load"),
    }
}

fn model<'a>(schema: &'a Schema, descriptor: &MessageDescriptor) -> &'a MessageType {
    schema.message(descriptor.full_name()).expect("the message belongs to another schema")
}
