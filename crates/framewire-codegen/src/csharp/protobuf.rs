//! The methods that write and read a class as protobuf.

use super::classes::{Member, Shape, is_value_type, scalar_type};
use prost_reflect::{FieldDescriptor, Kind};

pub(super) fn methods(members: &[Member<'_>]) -> String {
    let writes: String = members.iter().map(write_member).collect();
    let reads: String = members.iter().map(read_member).collect();
    format!(
        "\nvoid bodies::IProtobuf.Write(ref bodies::ProtobufWriter w)
        {{\nunchecked\n{{\n{writes}}}\n}}

        void bodies::IProtobuf.Merge(ref bodies::ProtobufReader r)
        {{\nunchecked\n{{\nwhile (true)\n{{\nswitch (r.Next())\n{{
        case 0: return;\n{reads}default: r.Skip(); break;\n}}\n}}\n}}\n}}\n"
    )
}

fn write_member(Member { field, name, shape, .. }: &Member<'_>) -> String {
    let (field, kind) = (&field.descriptor, field.descriptor.kind());
    let when = |test: String, value: &str| format!("if ({test}) {{ {} }}\n", write(field, value));
    let each = |statements: String| format!("foreach (var item in m_{name}) {{ {statements} }}");
    let delimited = |inner: String| {
        format!(
            "{} int start = w.BeginLength(); {inner} w.EndLength(start);",
            key(field, "Delimited")
        )
    };
    let if_any = |inner: String| format!("if (m_{name}?.Count > 0)\n{{\n{inner}\n}}\n");
    match shape {
        Shape::Required => write(field, name) + "\n",
        Shape::Implicit => when(is_set(&kind, name), name),
        Shape::Optional if is_value_type(&kind) => {
            when(format!("{name} != null"), &format!("{name}.Value"))
        }
        Shape::Optional => when(format!("{name} != null"), name),
        Shape::Case { selector, cases } => when(format!("{selector} == {cases}.{name}"), name),
        Shape::List if field.is_packed() => if_any(delimited(each(write_value(field, "item")))),
        Shape::List => if_any(each(write(field, "item"))),
        Shape::Map { key, value } => {
            if_any(each(delimited(write(key, "item.Key") + " " + &write(value, "item.Value"))))
        }
    }
}

fn is_set(kind: &Kind, name: &str) -> String {
    match kind {
        Kind::Bool => name.into(),
        Kind::String | Kind::Bytes => format!("{name}?.Length > 0"),
        // By their bits, so that -0 is written.
        Kind::Float => format!("system::BitConverter.SingleToInt32Bits({name}) != 0"),
        Kind::Double => format!("system::BitConverter.DoubleToInt64Bits({name}) != 0"),
        _ => format!("{name} != 0"),
    }
}

fn key(field: &FieldDescriptor, wire_type: &str) -> String {
    format!("w.Key({}, bodies::WireType.{wire_type});", field.number())
}

fn write(field: &FieldDescriptor, value: &str) -> String {
    format!("{} {}", key(field, wire_type(field)), write_value(field, value))
}

fn write_value(field: &FieldDescriptor, value: &str) -> String {
    match field.kind() {
        Kind::Message(_) if field.is_group() => format!("w.Group({value}, {});", field.number()),
        Kind::Message(_) => format!("w.Message({value});"),
        Kind::Bool => format!("w.Varint({value} ? 1UL : 0UL);"),
        Kind::Sint32 | Kind::Sint64 => format!("w.ZigZag({value});"),
        Kind::Fixed32 | Kind::Sfixed32 => format!("w.Fixed32((uint){value});"),
        Kind::Fixed64 | Kind::Sfixed64 => format!("w.Fixed64((ulong){value});"),
        Kind::Float => format!("w.Float({value});"),
        Kind::Double => format!("w.Double({value});"),
        Kind::String => format!("w.String({value});"),
        Kind::Bytes => format!("w.Bytes({value});"),
        _ => format!("w.Varint((ulong){value});"),
    }
}

fn read_member(Member { field, name, item, shape }: &Member<'_>) -> String {
    let field = &field.descriptor;
    let add = format!("{name}.Add({});", read(field, item, None));
    let statement = match shape {
        Shape::List if is_value_type(&field.kind()) => format!(
            "for (r.BeginList(bodies::WireType.{}); r.NextItem();) {{ {add} }}",
            wire_type(field)
        ),
        Shape::List => add,
        Shape::Map { key, value } => read_entry(name, key, value, item),
        _ => format!("{name} = {};", read(field, item, Some(name))),
    };
    format!("case {}: {statement} break;\n", field.number())
}

fn read_entry(map: &str, key: &FieldDescriptor, value: &FieldDescriptor, item: &str) -> String {
    let key_type = scalar_type(&key.kind());
    let empty = |field: &FieldDescriptor| match field.kind() {
        Kind::String => "\"\"".into(),
        Kind::Bytes => "system::Array.Empty<byte>()".into(),
        Kind::Message(_) => format!("new {item}()"),
        _ => "default".to_owned(),
    };
    format!(
        "\n{{
        var outer = r.Enter();
        {key_type} key = {};
        {item} value = {};
        for (int part; (part = r.Next()) != 0;)
        {{
        if (part == 1) {{ key = {}; }} else if (part == 2) {{ value = {}; }} else {{ r.Skip(); }}
        }}
        r.Leave(outer);
        {map}[key] = value;
        }}\n",
        empty(key),
        empty(value),
        read(key, key_type, None),
        read(value, item, Some("value")),
    )
}

/// A message is merged into `existing`, as one may come in several pieces.
fn read(field: &FieldDescriptor, item: &str, existing: Option<&str>) -> String {
    match field.kind() {
        Kind::Message(_) => {
            let method = if field.is_group() { "Group" } else { "Message" };
            let existing = existing.map_or(String::new(), |name| format!("{name} ?? "));
            format!("r.{method}({existing}new {item}())")
        }
        Kind::Bool => "r.Varint() != 0".into(),
        Kind::Sint32 => "r.SInt32()".into(),
        Kind::Sint64 => "r.SInt64()".into(),
        Kind::Float => "r.Float()".into(),
        Kind::Double => "r.Double()".into(),
        Kind::String => "r.String()".into(),
        Kind::Bytes => "r.Bytes()".into(),
        _ => format!("({item})r.{}()", wire_type(field)),
    }
}

fn wire_type(field: &FieldDescriptor) -> &'static str {
    match field.kind() {
        Kind::Message(_) if field.is_group() => "StartGroup",
        Kind::Message(_) | Kind::String | Kind::Bytes => "Delimited",
        Kind::Float | Kind::Fixed32 | Kind::Sfixed32 => "Fixed32",
        Kind::Double | Kind::Fixed64 | Kind::Sfixed64 => "Fixed64",
        _ => "Varint",
    }
}
