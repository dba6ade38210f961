//! The methods that write and read a class as a packed struct.

use super::classes::{Member, Shape, scalar_type};
use crate::Field;
use prost_reflect::Kind;

pub(super) fn methods(tag: Option<u32>, members: &[Member<'_>]) -> String {
    let tag = |side| tag.map_or(String::new(), |tag| format!("{side}.Tag({tag});\n"));
    let (mut writes, mut reads) = (tag("w"), tag("r"));
    for Member { field, name, item, shape } in members {
        if let Shape::List = shape {
            let (count, write, read) =
                (width(field.count), write(field, &format!("{name}[i]")), read(field, item, None));
            writes += &format!(
                "w.Count({name}.Count, {count});
                for (int i = 0; i < {name}.Count; i++) {{ int at = w.Position; {write} w.EndItem(at); }}\n"
            );
            reads += &format!(
                "m_{name}?.Clear();
                for (int left = r.Count({count}); left > 0; left--) {{ int at = r.Position; {name}.Add({read}); r.EndItem(at); }}\n"
            );
        } else {
            writes += &(write(field, name) + "\n");
            reads += &format!("{name} = {};\n", read(field, item, Some(name)));
        }
    }
    format!(
        "\nvoid bodies::IPacked.Pack(ref bodies::PackedWriter w)\n{{\n{writes}}}

        void bodies::IPacked.Unpack(ref bodies::PackedReader r)\n{{\n{reads}}}\n"
    )
}

fn write(field: &Field, value: &str) -> String {
    let (size, prefix) = (field.size, width(field.prefix));
    match field.descriptor.kind() {
        Kind::Float => format!("w.Float({value});"),
        Kind::Double => format!("w.Double({value});"),
        Kind::String => format!("w.String({value}, {prefix});"),
        Kind::Bytes => format!("w.Bytes({value}, {prefix});"),
        Kind::Message(_) => format!("w.Struct({value});"),
        Kind::Bool => format!("w.UInt({value} ? 1UL : 0UL, {size});"),
        _ if field.signed => format!("w.Int((long){value}, {size});"),
        Kind::Enum(_) => format!("w.UnsignedEnum((int){value}, {size});"),
        _ => format!("w.UInt({value}, {size});"),
    }
}

/// A struct is read into `existing`, so that a message that is reused allocates none.
fn read(field: &Field, item: &str, existing: Option<&str>) -> String {
    let (kind, size, prefix) = (field.descriptor.kind(), field.size, width(field.prefix));
    let number = scalar_type(&kind);
    match kind {
        Kind::Float => "r.Float()".into(),
        Kind::Double => "r.Double()".into(),
        Kind::String => format!("r.String({prefix})"),
        Kind::Bytes => format!("r.Bytes({prefix})"),
        Kind::Message(_) => {
            let existing = existing.map_or(String::new(), |name| format!("{name} ?? "));
            format!("r.Struct({existing}new {item}())")
        }
        Kind::Bool => format!("r.UInt({size}) != 0"),
        _ if field.signed => format!("({item})r.Int({size}, {number}.MinValue, {number}.MaxValue)"),
        _ => format!("({item})r.UInt({size}, {number}.MaxValue)"),
    }
}

fn width(width: Option<u8>) -> String {
    width.map_or("bodies::Packing.Usual".into(), |width| width.to_string())
}
