//! The structs and enums, which prost-build writes.

use crate::{Error, Schema};
use prost_build::{Config, Module};
use prost_reflect::FileDescriptor;
use prost_reflect::prost_types::field_descriptor_proto::{Label, Type};
use prost_reflect::prost_types::source_code_info::Location;
use prost_reflect::prost_types::{DescriptorProto, FileDescriptorProto, SourceCodeInfo};
use std::collections::BTreeMap;

/// Every type of the schema, in a module for each package.
pub(super) fn generate(schema: &Schema, crate_path: &str) -> Result<String, Error> {
    let requests = (schema.files().iter())
        .map(|file| (Module::from_protobuf_package_name(file.package_name()), adapt(schema, file)));
    let packages = Config::new()
        .prost_path(format!("{crate_path}::body::prost"))
        .compile_well_known_types()
        .generate(requests.collect())
        .map_err(Error::new)?;
    let mut root = Package::default();
    for (module, code) in packages {
        let parts = module.parts().map(str::to_owned);
        parts.fold(&mut root, |package, part| package.children.entry(part).or_default()).code =
            code;
    }
    Ok(root.render())
}

#[derive(Default)]
struct Package {
    code: String,
    children: BTreeMap<String, Package>,
}

impl Package {
    fn render(mut self) -> String {
        for (name, child) in self.children {
            self.code += &format!("pub mod {name} {{\n{}}}\n", child.render());
        }
        self.code
    }
}

fn adapt(schema: &Schema, file: &FileDescriptor) -> FileDescriptorProto {
    let mut proto = file.file_descriptor_proto().clone();
    let documented = schema.declarations(file).map(|path| {
        let lines = schema.comment(file, path);
        let comment = lines.iter().map(|line| plain_markdown(line) + "\n").collect();
        Location { path: path.to_vec(), leading_comments: Some(comment), ..Location::default() }
    });
    // prost-build wants a location for everything or none at all, as in a built-in file.
    let location: Vec<_> = documented.collect();
    proto.source_code_info = (!location.is_empty()).then_some(SourceCodeInfo { location });
    for (message, descriptor) in proto.message_type.iter_mut().zip(file.messages()) {
        require_packed_parts(schema, descriptor.full_name(), message);
    }
    proto
}

/// A struct inside a packed one is always there, so it need not be an `Option`.
fn require_packed_parts(schema: &Schema, full_name: &str, message: &mut DescriptorProto) {
    if schema.message(full_name).is_some_and(|message| message.in_packed) {
        for field in &mut message.field {
            if field.r#type() == Type::Message && field.label() == Label::Optional {
                field.set_label(Label::Required);
            }
        }
    }
    for nested in &mut message.nested_type {
        require_packed_parts(schema, &format!("{full_name}.{}", nested.name()), nested);
    }
}

/// Leaves nothing that rustdoc would run or render: no fence, indented block, link or HTML.
fn plain_markdown(line: &str) -> String {
    let mut plain = String::new();
    for word in line.split_whitespace() {
        plain.push(' ');
        for character in word.chars() {
            if "\\`~<>[]".contains(character) {
                plain.push('\\');
            }
            plain.push(character);
        }
    }
    plain
}
