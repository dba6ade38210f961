//! Loading schemas: what the model says, and how mistakes are reported.

use framewire_codegen::{Error, Schema, write_rust};
use framewire_proto::{Direction, Id, Wire};
use std::fs;
use tempfile::{TempDir, tempdir};

/// Two lines, so that what follows starts on line 3.
const HEAD: &str = "syntax = \"proto3\";\nimport \"framewire.proto\";\n";
const PACKED: &str = "option (framewire.encoding) = PACKED;";

fn folder(files: &[(&str, &str)]) -> TempDir {
    let dir = tempdir().unwrap();
    for (name, source) in files {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, source).unwrap();
    }
    dir
}

fn load_from(dir: &TempDir, files: &[&str], includes: &[&str]) -> Result<Schema, Error> {
    let paths = |names: &[&str]| names.iter().map(|name| dir.path().join(name)).collect::<Vec<_>>();
    Schema::load(&paths(files), &paths(includes), None)
}

fn load(source: &str) -> Result<Schema, Error> {
    load_from(&folder(&[("game.proto", source)]), &["game.proto"], &[])
}

fn rust(source: &str) -> Result<String, Error> {
    let dir = tempdir().unwrap();
    Ok(fs::read_to_string(write_rust(&load(source)?, &dir)?).unwrap())
}

#[track_caller]
fn assert_says(error: Error, parts: &[&str]) {
    let text = error.to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "{text}\nlacks some of {parts:?}");
}

#[track_caller]
fn refused(body: &str, parts: &[&str]) {
    assert_says(rust(&format!("{HEAD}{body}")).unwrap_err(), parts);
}

fn message(name: &str, id: i64, rest: &str) -> String {
    format!("message {name} {{ option (framewire.id) = {id}; {rest} }}\n")
}

#[test]
fn an_id_is_used_once_in_each_direction() {
    let (up, down) = ("option (framewire.to) = SERVER;", "option (framewire.to) = CLIENT;");
    for (first, second) in [("", ""), (up, up), (up, ""), ("", down)] {
        refused(
            &(message("A", 1, first) + &message("B", 1, second)),
            &["game.proto:4: B has id 1, as does A (", "game.proto:3)", "(framewire.to)"],
        );
    }
    let schema = load(&format!("{HEAD}{}{}", message("A", 1, up), message("B", 1, down))).unwrap();
    let name = |direction| schema.by_id(direction, Id::new(1)).unwrap().descriptor.name();
    assert_eq!((name(Direction::ToServer), name(Direction::ToClient)), ("A", "B"));
}

#[test]
fn a_message_that_answers_itself_travels_both_ways() {
    let ping = message("Ping", 1, "option (framewire.response) = \"Ping\";");
    assert_eq!(load(&format!("{HEAD}{ping}")).unwrap().messages()[0].direction, None);
}

#[test]
fn an_id_must_fit_the_wire() {
    for (wire, id, rest) in
        [("sealed16", 70_000, ""), ("len16", 1, ""), ("zinx", 1, "option (framewire.sub_id) = 2;")]
    {
        let dir = folder(&[("game.proto", &format!("{HEAD}{}", message("A", id, rest)))]);
        let wire = Wire::load(wire).unwrap();
        let error =
            Schema::load(&[dir.path().join("game.proto")], &[&dir], Some(&wire)).unwrap_err();
        assert_says(error, &["game.proto:3: A has id", "the wire cannot carry"]);
    }
}

#[test]
fn a_response_exists_has_an_id_and_travels_back() {
    let request = message("A", 1, "option (framewire.response) = \"B\";");
    refused(&request, &["game.proto:3: A has the response \"B\"", "import its file"]);
    refused(&format!("{request}message B {{}}"), &["game.proto:3", "B, which has no id"]);
    refused(&(request + &message("B", 2, "option (framewire.to) = SERVER;")), &["the same way"]);
    refused("message A { option (framewire.sub_id) = 1; }", &["game.proto:3", "but no id"]);
}

#[test]
fn packed_refuses_what_it_cannot_express_also_in_nested_types() {
    for (field, remedy) in [
        ("map<int32, int32> x = 1;", "use a repeated message"),
        ("oneof o { int32 x = 1; }", "one message for each case"),
        ("optional int32 x = 1;", "remove `optional`"),
        ("A x = 1;", "make it `repeated`"),
    ] {
        let outer = message("A", 1, "B b = 1;");
        refused(
            &format!("{PACKED}{outer}message B {{\n{field} }}"),
            &["game.proto:5: B.x", remedy],
        );
    }
}

#[test]
fn widths_suit_their_fields() {
    for (field, cause) in [
        ("int32 x = 1 [(framewire.size) = 9];", "give 1 to 8 bytes"),
        ("int32 x = 1 [(framewire.size) = 0];", "give 1 to 8 bytes"),
        ("bytes x = 1 [(framewire.prefix) = 256];", "give 0 to 8 bytes"),
        ("float x = 1 [(framewire.size) = 2];", "for integers"),
        ("int32 x = 1 [(framewire.prefix) = 2];", "for strings"),
        ("string x = 1 [(framewire.count) = 2];", "for repeated fields"),
    ] {
        refused(&format!("{PACKED}{}", message("A", 1, field)), &["game.proto:3: A.x", cause]);
    }
    refused(&message("A", 1, "int32 x = 1 [(framewire.size) = 2];"), &["game.proto:3", PACKED]);
}

#[test]
fn text_and_raw_have_one_field() {
    refused(&message("A", 1, "option (framewire.body) = TEXT;"), &[":3: A is TEXT", "string text"]);
    refused(&message("A", 1, "option (framewire.body) = RAW; string x = 1;"), &["bytes data"]);
}

#[test]
fn names_must_differ_in_rust() {
    refused("message Hit_Box {}\nmessage HitBox {}", &["game.proto:4", "one name in Rust"]);
    refused("enum Side { SIDE_LEFT = 0;\nLEFT = 1; }", &["game.proto:4"]);
}

#[test]
fn mistakes_of_protobuf_have_their_place() {
    refused("", &["game.proto: declares no messages"]);
    refused("message A { int32 x = 1 }", &["game.proto:3:"]);
    refused("message A { Missing x = 1; }", &["game.proto:3:", "Missing"]);
    refused("import \"gone.proto\";", &["game.proto:3:", "gone.proto", "include folders"]);
    refused(
        "message A { option (framewire.encoding) = JSON; }",
        &["game.proto:3:", "(framewire.body)"],
    );
    let unimported = load(&format!("syntax = \"proto3\";\n{}", message("A", 1, "")));
    assert_says(unimported.unwrap_err(), &["game.proto:2:", "import \"framewire.proto\""]);
    assert_says(load_from(&folder(&[]), &["gone.proto"], &[]).unwrap_err(), &["gone.proto: "]);
}

#[test]
fn imports_come_from_include_folders_and_names_may_omit_the_package() {
    let dir = folder(&[
        (
            "a/game.proto",
            &format!("{HEAD}package a; import \"deep/b.proto\"; {}", message("Hi", 1, "")),
        ),
        (
            "lib/deep/b.proto",
            &format!("{HEAD}package b; {}{}", message("Hi", 2, ""), message("Bye", 3, "")),
        ),
        ("other/game.proto", HEAD),
    ]);
    let schema = load_from(&dir, &["a/game.proto", "lib/deep/b.proto"], &["lib"]).unwrap();
    assert_eq!(schema.paths().count(), 2);
    assert_eq!(schema.by_name("Bye").unwrap().id, Some(Id::new(3)));
    assert_eq!(schema.by_name("a.Hi").unwrap().id, Some(Id::new(1)));
    assert_says(schema.by_name("Hi").unwrap_err(), &["a.Hi", "b.Hi"]);
    assert_says(schema.by_name("ye").unwrap_err(), &["no message", "b.Bye"]);
    let twins = load_from(&dir, &["a/game.proto", "other/game.proto"], &["lib"]);
    assert_says(twins.unwrap_err(), &["has the same name"]);
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let source = format!("{HEAD}// Says hello.\n/* Twice,\n * over. */\n{}", message("Hi", 1, ""));
    let saved = format!("\u{feff}{}", source.replace('\n', "\r\n"));
    assert_eq!(rust(&saved).unwrap(), rust(&source).unwrap());
    assert_eq!(rust(&source.replace('\n', "\r")).unwrap(), rust(&source).unwrap());
}

#[test]
fn comments_stay_comments() {
    let code = rust(&format!("{HEAD}// one\x0btwo\u{202e}three <b>\nmessage A {{}}")).unwrap();
    assert!(code.contains("/// one two three \\<b\\>\n"), "{code}");
}
