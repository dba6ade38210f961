//! The implementations of framewire's and serde's traits.
//!
//! Every path is spelled in full, since a schema may well have a `Result` or a `Vec` of its own.

use super::names::{message_path, snake, variant_path};
use crate::{Field, MessageType};
use framewire_proto::Id;
use framewire_proto::body::Encoding;
use prost_reflect::{Cardinality, Kind};

const RESULT: &str = "::core::result::Result";
const OK: &str = "::core::result::Result::Ok";
const SOME: &str = "::core::option::Option::Some";

/// `root` is the path of the framewire crate.
pub(super) fn generate(message: &MessageType, root: &str) -> String {
    let name = message_path(&message.descriptor);
    let mut code = message.id.map_or(String::new(), |id| message_impl(message, id, &name, root));
    if let Some(response) = &message.response {
        let response = message_path(response);
        code +=
            &format!("impl {root}::Request for {name} {{\n    type Response = {response};\n}}\n");
    }
    if message.in_packed {
        code += &packed_impl(message, &name, root);
    }
    if message.in_json {
        code += &json_impls(message, &name, root);
    }
    code
}

fn message_impl(message: &MessageType, Id { main, sub }: Id, name: &str, root: &str) -> String {
    let body = format!("{root}::body");
    let only_field = || snake(message.fields[0].descriptor.name());
    let (encode, decode) = match message.encoding {
        Encoding::Protobuf => (
            format!("{body}::encode_protobuf(self, out)"),
            format!("{body}::decode_protobuf(body)"),
        ),
        Encoding::Packed => (
            format!("{body}::Packed::pack(self, &mut {body}::PackedWriter::new(packing, out))"),
            format!("{body}::Packed::unpack(&mut {body}::PackedReader::new(body, packing))"),
        ),
        Encoding::Json => (
            format!("{body}::json_object::encode(self, out)"),
            format!("{body}::decode_json(body)"),
        ),
        Encoding::Text => (
            format!("{OK}(out.extend_from_slice(self.{}.as_bytes()))", only_field()),
            format!("{OK}(Self {{ {}: {body}::decode_text(body)?.into() }})", only_field()),
        ),
        Encoding::Raw => (
            format!("{OK}(out.extend_from_slice(&self.{}))", only_field()),
            format!("{OK}(Self {{ {}: body.into() }})", only_field()),
        ),
    };
    let (short_name, inline) = (message.descriptor.name(), inline(message));
    format!(
        "impl {root}::Message for {name} {{
    const ID: {root}::Id = {root}::Id::pair({main}, {sub});
    const NAME: &'static str = {short_name:?};
    {inline}
    fn encode(&self, packing: &{body}::Packing, out: &mut ::std::vec::Vec<u8>) -> {RESULT}<(), {body}::BodyError> {{
        {encode}
    }}
    {inline}
    fn decode(body: &[u8], packing: &{body}::Packing) -> {RESULT}<Self, {body}::BodyError> {{
        {decode}
    }}
}}
"
    )
}

fn packed_impl(message: &MessageType, name: &str, root: &str) -> String {
    let body = format!("{root}::body");
    let (mut writes, mut reads) = (String::new(), String::new());
    for run in message.fields.chunk_by(|a, b| width(a).and(width(b)).is_some()) {
        let (run_writes, run_reads): (String, String) =
            run.iter().map(|field| packed_field(field, &body)).unzip();
        let size: usize = run.iter().filter_map(width).sum();
        reads += &run_reads;
        writes += &match run {
            [_] => run_writes,
            _ => format!(
                "            w.numbers::<{size}>(#[inline(always)] |w| {{\n{run_writes}            {OK}(()) }})?;\n"
            ),
        };
    }
    let (tag, inline) = (literal(message.tag), inline(message));
    format!(
        "impl {body}::Packed for {name} {{
    {inline}
    fn pack(&self, w: &mut {body}::PackedWriter<'_>) -> {RESULT}<(), {body}::BodyError> {{
        w.structure({tag}, #[inline(always)] |w| {{
{writes}            {OK}(())
        }})
    }}
    {inline}
    fn unpack(r: &mut {body}::PackedReader<'_>) -> {RESULT}<Self, {body}::BodyError> {{
        r.structure({tag}, #[inline(always)] |r| {OK}(Self {{
{reads}        }}))
    }}
}}
"
    )
}

/// A packed struct of numbers then stays in registers from the inbox to its handler.
fn inline(message: &MessageType) -> &'static str {
    let is_numbers = message.in_packed && message.fields.iter().all(|field| width(field).is_some());
    if is_numbers { "#[inline(always)]" } else { "#[inline]" }
}

/// The bytes that a field takes in a packed body, if it is one number.
fn width(field: &Field) -> Option<usize> {
    (field.size > 0 && !field.descriptor.is_list()).then_some(field.size.into())
}

/// The statement that writes a field, and the initialiser that reads it.
fn packed_field(field: &Field, body: &str) -> (String, String) {
    let (label, member) = (field.descriptor.name(), snake(field.descriptor.name()));
    let (write, read) = if field.descriptor.is_list() {
        let ((write, read), count) = (packed_value(field, "*item", body), literal(field.count));
        (
            format!("w.list(&self.{member}, {count}, |w, item| {write})"),
            format!("r.list({count}, |r| {read})"),
        )
    } else {
        packed_value(field, &format!("self.{member}"), body)
    };
    let blame = format!(".map_err(|error| error.in_field({label:?}))?");
    (format!("            {write}{blame};\n"), format!("            {member}: {read}{blame},\n"))
}

/// The expressions that write the value at `place`, and that read one.
fn packed_value(field: &Field, place: &str, body: &str) -> (String, String) {
    let (size, prefix) = (field.size, literal(field.prefix));
    let sized = |method| (format!("w.{method}({place}, {size})"), format!("r.{method}({size})"));
    match field.descriptor.kind() {
        Kind::Float => (format!("w.f32({place})"), "r.f32()".to_owned()),
        Kind::Double => (format!("w.f64({place})"), "r.f64()".to_owned()),
        Kind::String => (format!("w.string(&{place}, {prefix})"), format!("r.string({prefix})")),
        Kind::Bytes => (
            format!("w.bytes(&{place}, {prefix})"),
            format!("r.bytes({prefix}).map(<[u8]>::to_vec)"),
        ),
        Kind::Message(_) => {
            (format!("{body}::Packed::pack(&{place}, w)"), format!("{body}::Packed::unpack(r)"))
        }
        Kind::Bool => sized("bool"),
        _ if field.signed => sized("int"),
        _ => sized("uint"),
    }
}

fn literal(number: Option<impl std::fmt::Display>) -> String {
    number.map_or("::core::option::Option::None".to_owned(), |number| format!("{SOME}({number})"))
}

/// Written out, not derived: prost-build takes quadratic time over attributes for each field,
/// and serde would give a oneof a key of its own.
fn json_impls(message: &MessageType, name: &str, root: &str) -> String {
    let (serde, object) = (format!("{root}::body::serde"), format!("{root}::body::json_object"));
    let (mut writes, mut reads) = (String::new(), String::new());
    for field in message.fields.iter().map(|field| &field.descriptor) {
        let (key, member) = (field.name(), snake(field.name()));
        let entry = |value: &str| format!("map.serialize_entry({key:?}, {value})?;");
        let value = format!("{object}::value(key, map)?");
        let is_option = field.supports_presence()
            && field.cardinality() != Cardinality::Required
            && !message.in_packed;
        let (write, read) = match field.containing_oneof().filter(|oneof| !oneof.is_synthetic()) {
            Some(oneof) => {
                let case = format!("{SOME}({}(value))", variant_path(&oneof, field));
                let member = snake(oneof.name());
                (
                    format!("if let {case} = &self.{member} {{ {} }}", entry("value")),
                    format!("if let {SOME}(value) = {value} {{ self.{member} = {case} }}"),
                )
            }
            None if is_option => (
                format!("if let {SOME}(value) = &self.{member} {{ {} }}", entry("value")),
                format!("self.{member} = {value}"),
            ),
            None => (
                entry(&format!("&self.{member}")),
                format!("if let {SOME}(value) = {value} {{ self.{member} = value }}"),
            ),
        };
        writes += &format!("        {write}\n");
        reads += &format!("            {key:?} => {read},\n");
    }
    format!(
        "impl {serde}::Serialize for {name} {{
    fn serialize<S: {serde}::Serializer>(&self, serializer: S) -> {RESULT}<S::Ok, S::Error> {{
        use {serde}::ser::SerializeMap as _;
        let mut map = serializer.serialize_map(::core::option::Option::None)?;
{writes}        map.end()
    }}
}}
impl {object}::Object for {name} {{
    fn read_field<'de, A: {serde}::de::MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> {RESULT}<(), A::Error> {{
        match key {{
{reads}            _ => {object}::skip(map)?,
        }}
        {OK}(())
    }}
}}
impl<'de> {serde}::Deserialize<'de> for {name} {{
    fn deserialize<D: {serde}::Deserializer<'de>>(deserializer: D) -> {RESULT}<Self, D::Error> {{
        {object}::deserialize(deserializer)
    }}
}}
"
    )
}
