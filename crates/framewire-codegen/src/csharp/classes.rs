//! The declarations of enums and message classes.

use super::names::{self, NESTED, Names, Scope};
use super::{bytes_literal, id_literal, packed, protobuf};
use crate::{Field, MessageType, Schema};
use framewire_proto::body::Encoding;
use prost_reflect::{
    Cardinality, EnumDescriptor, FieldDescriptor, FileDescriptor, Kind, MessageDescriptor, Value,
};
use std::collections::HashSet;

/// A field as its class holds it.
pub(super) struct Member<'a> {
    pub field: &'a Field,
    pub name: String,
    /// The type of its value, of each item, or of a map's values.
    pub item: String,
    pub shape: Shape,
}

pub(super) enum Shape {
    /// Left out of a protobuf body when it is zero or empty.
    Implicit,
    /// Always written.
    Required,
    /// Null when it is absent.
    Optional,
    /// One case of the oneof whose property is `selector`, and of the enum `cases`.
    Case { selector: String, cases: String },
    /// Kept in `m_Name`, which is made on first use so that an unused one costs nothing.
    List,
    /// Kept like a list.
    Map { key: FieldDescriptor, value: FieldDescriptor },
}

pub(super) struct Classes<'a> {
    schema: &'a Schema,
    names: &'a Names,
    in_protobuf: HashSet<String>,
}

impl<'a> Classes<'a> {
    pub fn new(schema: &'a Schema, names: &'a Names) -> Self {
        let is_root = |message: &&MessageType| match message.id {
            Some(_) => message.encoding == Encoding::Protobuf,
            None => !message.in_packed,
        };
        let roots = schema.messages().iter().filter(is_root);
        let mut pending: Vec<_> = roots.map(|message| message.descriptor.clone()).collect();
        let mut in_protobuf = HashSet::new();
        while let Some(message) = pending.pop() {
            if in_protobuf.insert(message.full_name().to_owned()) {
                pending.extend(message.fields().flat_map(|f| f.kind().as_message().cloned()));
            }
        }
        Self { schema, names, in_protobuf }
    }

    pub fn declare(
        &self,
        enums: impl Iterator<Item = EnumDescriptor>,
        messages: impl Iterator<Item = MessageDescriptor>,
    ) -> String {
        let messages = messages.filter_map(|message| self.schema.message(message.full_name()));
        let enums = enums.map(|values| self.enumeration(&values));
        enums.chain(messages.map(|message| self.class(message))).collect()
    }

    fn enumeration(&self, values: &EnumDescriptor) -> String {
        let (file, mut scope) = (values.parent_file(), Scope::default());
        let mut code = self.doc(&file, values.path());
        code += &format!("public enum {}\n{{\n", names::type_name(values.name()));
        for value in values.values() {
            let name = scope.take(names::enum_value(values, value.name()));
            code += self.doc(&file, value.path()).trim_start();
            code += &format!("{name} = {},\n", value.number());
        }
        code + "}\n"
    }

    fn class(&self, message: &MessageType) -> String {
        let descriptor = &message.descriptor;
        let class = names::type_name(descriptor.name());
        let mut scope = Scope::of_class(&class);
        let members = self.members(message, &mut scope);
        let mut body: String = members.iter().map(|member| self.field(message, member)).collect();
        body += &self.defaults(&members, &mut scope);
        body += &selectors(&members);

        let mut interfaces = Vec::new();
        if let Some(id) = message.id {
            interfaces.push(match self.response(message) {
                Some(response) => format!("framewire::IRequest<{response}>"),
                None => "framewire::IMessage".into(),
            });
            body += &format!("\nframewire::Id framewire::IMessage.Id => {};\n", id_literal(id));
            body += &self.codec(message, &members);
        }
        if self.in_protobuf.contains(descriptor.full_name()) {
            interfaces.push("bodies::IProtobuf".into());
            body += &protobuf::methods(&members);
        }
        if message.in_packed {
            interfaces.push("bodies::IPacked".into());
            body += &packed::methods(message.tag, &members);
        }
        let nested = self.declare(descriptor.child_enums(), descriptor.child_messages());
        if !nested.is_empty() {
            body += &format!("\npublic static partial class {NESTED}\n{{\n{nested}}}\n");
        }
        let (doc, interfaces) =
            (self.doc(&descriptor.parent_file(), descriptor.path()), interfaces.join(", "));
        format!("{doc}public sealed partial class {class} : {interfaces}\n{{\n{body}}}\n")
    }

    /// Only clients make requests.
    fn response(&self, request: &MessageType) -> Option<&str> {
        let response = self.schema.message(request.response.as_ref()?.full_name())?;
        let reaches_clients = response.direction != Some(framewire_proto::Direction::ToServer);
        reaches_clients.then(|| self.names.of_type(response.descriptor.full_name()))
    }

    fn members<'m>(&self, message: &'m MessageType, scope: &mut Scope) -> Vec<Member<'m>> {
        // Fields come first, so that their names do not depend on the oneofs.
        let fields = message.fields.iter();
        let names: Vec<_> =
            fields.map(|field| scope.take(names::pascal(field.descriptor.name()))).collect();
        let oneofs: Vec<_> = (message.descriptor.oneofs().filter(|oneof| !oneof.is_synthetic()))
            .map(|oneof| {
                let name = names::pascal(oneof.name());
                (oneof, scope.take(format!("{name}Case")), scope.take(format!("{name}OneofCase")))
            })
            .collect();
        let member = |(field, name): (&'m Field, String)| {
            let (descriptor, mut kind) = (&field.descriptor, field.descriptor.kind());
            let oneof = descriptor.containing_oneof();
            let oneof = oneofs.iter().find(|(other, ..)| Some(other) == oneof.as_ref());
            let shape = match (kind.clone(), oneof) {
                (Kind::Message(entry), _) if descriptor.is_map() => {
                    let (key, value) = (entry.map_entry_key_field(), entry.map_entry_value_field());
                    kind = value.kind();
                    Shape::Map { key, value }
                }
                _ if descriptor.is_list() => Shape::List,
                (_, Some((_, selector, cases))) => {
                    Shape::Case { selector: selector.clone(), cases: cases.clone() }
                }
                _ if descriptor.cardinality() == Cardinality::Required => Shape::Required,
                (Kind::Message(_), _) if message.in_packed => Shape::Required,
                _ if descriptor.supports_presence() => Shape::Optional,
                _ => Shape::Implicit,
            };
            Member { field, name, item: self.type_of(&kind), shape }
        };
        message.fields.iter().zip(names).map(member).collect()
    }

    fn field(&self, message: &MessageType, member: &Member<'_>) -> String {
        let Member { field: Field { descriptor, .. }, name, item, shape } = member;
        let doc = self.doc(&descriptor.parent_file(), descriptor.path());
        let lazy = |holder: String| {
            format!(
                "{doc}public {holder} {name} {{ get => m_{name} ??= new {holder}(); set => m_{name} = value; }}
                private {holder} m_{name};\n"
            )
        };
        match shape {
            Shape::List => lazy(format!("collections::List<{item}>")),
            Shape::Map { key, .. } => {
                lazy(format!("collections::Dictionary<{}, {item}>", self.type_of(&key.kind())))
            }
            Shape::Case { selector, cases } => format!(
                "{doc}public {item} {name}
                {{
                get => {selector} == {cases}.{name} ? m_{name} : {};
                set {{ m_{name} = value; {selector} = {cases}.{name}; }}
                }}
                private {item} m_{name};\n",
                self.default_of(descriptor)
            ),
            Shape::Optional if is_value_type(&descriptor.kind()) => {
                format!("{doc}public {item}? {name};\n")
            }
            _ => match &self.initial(message, member)[..] {
                "default" => format!("{doc}public {item} {name};\n"),
                initial => format!("{doc}public {item} {name} = {initial};\n"),
            },
        }
    }

    fn initial(&self, message: &MessageType, member: &Member<'_>) -> String {
        match (&member.shape, member.field.descriptor.kind()) {
            (Shape::Optional, _) => "default".into(),
            (_, Kind::Message(_)) if message.in_packed => format!("new {}()", member.item),
            _ => self.default_of(&member.field.descriptor),
        }
    }

    /// For proto2's optional fields with a `default`.
    fn defaults(&self, members: &[Member<'_>], scope: &mut Scope) -> String {
        let mut code = String::new();
        for Member { field: Field { descriptor, .. }, name, item, shape } in members {
            if let (Shape::Optional, Some(_)) =
                (shape, &descriptor.field_descriptor_proto().default_value)
            {
                let (property, default) =
                    (scope.take(format!("{name}OrDefault")), self.default_of(descriptor));
                code += &format!("\npublic {item} {property} => {name} ?? {default};\n");
            }
        }
        code
    }

    fn codec(&self, message: &MessageType, members: &[Member<'_>]) -> String {
        let only = || &members[0].name;
        let (encode, decode) = match message.encoding {
            Encoding::Packed => (
                "bodies::PackedWriter.Encode(this, output, packing);".into(),
                "bodies::PackedReader.Decode(this, body, packing);".into(),
            ),
            Encoding::Text => (
                format!("bodies::Text.Write({}, output);", only()),
                format!("{} = bodies::Text.Read(body);", only()),
            ),
            Encoding::Raw => (
                format!("output.Append(new system::ReadOnlySpan<byte>({}));", only()),
                format!("{} = body.ToArray();", only()),
            ),
            Encoding::Protobuf | Encoding::Json => {
                let reset = |member: &Member<'_>| match &member.shape {
                    Shape::List | Shape::Map { .. } => format!("m_{}?.Clear();\n", member.name),
                    Shape::Case { selector, .. } => format!("{selector} = default;\n"),
                    _ => format!("{} = {};\n", member.name, self.initial(message, member)),
                };
                let mut resets: Vec<_> = members.iter().map(reset).collect();
                resets.dedup();
                (
                    "bodies::ProtobufWriter.Encode(this, output);".into(),
                    resets.concat() + "bodies::ProtobufReader.Decode(this, body);",
                )
            }
        };
        format!(
            "\nvoid framewire::IMessage.Encode(framewire::ByteBuffer output, bodies::Packing packing)
            {{\n{encode}\n}}

            void framewire::IMessage.Decode(system::ArraySegment<byte> body, bodies::Packing packing)
            {{\n{decode}\n}}\n"
        )
    }

    fn type_of(&self, kind: &Kind) -> String {
        match kind {
            Kind::Message(message) => self.names.of_type(message.full_name()),
            Kind::Enum(values) => self.names.of_type(values.full_name()),
            _ => scalar_type(kind),
        }
        .into()
    }

    fn default_of(&self, field: &FieldDescriptor) -> String {
        let float = |value: f64, kind| match value {
            f64::INFINITY => format!("{kind}.PositiveInfinity"),
            f64::NEG_INFINITY => format!("{kind}.NegativeInfinity"),
            _ if value.is_nan() => format!("{kind}.NaN"),
            _ => format!("({kind})({value:e})"),
        };
        match field.default_value() {
            Value::String(text) => string_literal(&text),
            Value::Bytes(bytes) if bytes.is_empty() => "system::Array.Empty<byte>()".into(),
            Value::Bytes(bytes) => bytes_literal(&bytes),
            Value::EnumNumber(number) if number != 0 => {
                format!("({})({number})", self.type_of(&field.kind()))
            }
            value if value.is_default(&field.kind()) => "default".into(),
            Value::F32(value) => float(value.into(), "float"),
            Value::F64(value) => float(value, "double"),
            Value::EnumNumber(_) | Value::Message(_) => "default".into(),
            integer_or_bool => integer_or_bool.to_string(),
        }
    }

    /// A blank line, then the declaration's comment.
    fn doc(&self, file: &FileDescriptor, path: &[i32]) -> String {
        let escape = |line: &String| {
            let text = line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            format!("/// {text}\n")
        };
        match self.schema.comment(file, path).iter().map(escape).collect::<String>() {
            lines if lines.is_empty() => "\n".into(),
            lines => format!("\n/// <summary>\n{lines}/// </summary>\n"),
        }
    }
}

/// Each oneof's enum of cases, and the property that says which is set.
fn selectors(members: &[Member<'_>]) -> String {
    let (mut code, mut seen) = (String::new(), HashSet::new());
    for member in members {
        let Shape::Case { selector, cases } = &member.shape else { continue };
        if !seen.insert(selector) {
            continue;
        }
        let (mut values, mut scope) = (String::new(), Scope::default());
        for Member { field, name, shape, .. } in members {
            if matches!(shape, Shape::Case { selector: other, .. } if other == selector) {
                values +=
                    &format!("{} = {},\n", scope.take(name.clone()), field.descriptor.number());
            }
        }
        let none = scope.take("None".into());
        code += &format!(
            "\n/// <summary>\n/// Which field of the oneof was set last. Set it to {none} to clear them.\n/// </summary>
            public {cases} {selector};\n\npublic enum {cases}\n{{\n{none} = 0,\n{values}}}\n"
        );
    }
    code
}

pub(super) fn is_value_type(kind: &Kind) -> bool {
    !matches!(kind, Kind::String | Kind::Bytes | Kind::Message(_))
}

/// An enum counts as its number.
pub(super) fn scalar_type(kind: &Kind) -> &'static str {
    match kind {
        Kind::Double => "double",
        Kind::Float => "float",
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 | Kind::Enum(_) => "int",
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => "long",
        Kind::Uint32 | Kind::Fixed32 => "uint",
        Kind::Uint64 | Kind::Fixed64 => "ulong",
        Kind::Bool => "bool",
        Kind::String => "string",
        Kind::Bytes => "byte[]",
        Kind::Message(_) => "object",
    }
}

fn string_literal(text: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(plain @ b' '..=b'~') if !b"\"\\".contains(&plain) => char::from(plain).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    format!("\"{}\"", text.encode_utf16().map(escape).collect::<String>())
}
