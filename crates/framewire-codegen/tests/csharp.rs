//! What the C# generator refuses and escapes. `.ci/suites/csharp` compiles and runs its output.

use framewire_codegen::{Schema, write_csharp, write_csharp_wire};
use framewire_proto::Wire;
use std::fs;
use std::path::Path;

fn generate(declarations: &str) -> Result<String, String> {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("my-game.proto");
    fs::write(&file, format!("syntax = \"proto3\";\nimport \"framewire.proto\";\n{declarations}"))
        .unwrap();
    let schema = Schema::load(&[file], &[] as &[&Path], None).unwrap();
    let path = write_csharp(&schema, &Wire::native(), dir.path()).map_err(|e| e.to_string())?;
    assert_eq!(path, dir.path().join("MyGameSchema.cs"));
    Ok(fs::read_to_string(path).unwrap())
}

#[test]
fn the_protocol_lists_what_a_client_can_receive() {
    let code = generate(
        "package my_game.net;
        message Login { option (framewire.id) = 1; option (framewire.response) = \"Welcome\"; }
        message Welcome { option (framewire.id) = 1; }",
    )
    .unwrap();
    assert!(code.contains("() => new global::MyGame.Net.Welcome(),"));
    assert!(!code.contains("() => new global::MyGame.Net.Login(),"));
    assert!(code.contains("class Login : framewire::IRequest<global::MyGame.Net.Welcome>"));
}

#[test]
fn comments_stay_comments() {
    let code = generate("// </summary> & \u{2028}class Evil {}\n// }\nmessage A {}").unwrap();
    assert!(code.contains("/// &lt;/summary&gt; &amp;  class Evil {}\n/// }\n"), "{code}");
}

#[test]
fn refusals_name_the_place_and_the_remedy() {
    for (declarations, expected) in [
        (
            "message A { option (framewire.id) = 1; option (framewire.body) = JSON; }",
            "my-game.proto:3: A is JSON, for which no C# is generated; choose another encoding",
        ),
        (
            "message HitPoints {}\nmessage hit_points {}",
            ":4: hit_points and HitPoints are one name",
        ),
        ("message MyGameSchema {}", "and the class of the protocol are one name"),
        ("option csharp_namespace = \"A {} class B\"; message A {}", "is not a C# namespace"),
    ] {
        let error = generate(declarations).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn any_name_of_a_wire_makes_a_class() {
    let dir = tempfile::tempdir().unwrap();
    let path = write_csharp_wire("2nd tr/y", &Wire::load("zinx").unwrap(), dir.path()).unwrap();
    assert_eq!(path, dir.path().join("_2ndTrYWire.cs"));
    assert!(fs::read_to_string(path).unwrap().contains("class _2ndTrYWire\n"));
}
