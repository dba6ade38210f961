//! `gen`.

use crate::command::{finish, framewire, run};

#[test]
fn it_writes_rust_and_prints_the_path() {
    let folder = tempfile::tempdir().unwrap();
    let printed = finish(framewire("gen game.proto --rust").arg(folder.path()), b"").success();
    let path = folder.path().join("game.rs");
    assert_eq!(printed.trim_end(), path.to_str().unwrap());
    assert!(std::fs::read_to_string(path).unwrap().contains("pub struct Login"));
}

#[test]
fn a_wrong_schema_is_reported_with_its_place() {
    run("gen game.proto --wire leaf", "").success();
    run("gen game.proto --wire len16", "").failure("game.proto:");
    run("gen absent.proto", "").failure("absent.proto");
}
