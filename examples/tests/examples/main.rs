//! Runs each example as a process, over real sockets.

mod chat;
mod existing;
mod measure;
mod process;

#[test]
fn the_tutorial_shows_the_schema_that_its_samples_compile_against() {
    let tutorial = include_str!("../../../docs/tutorial.md");
    assert!(tutorial.contains(include_str!("../../manual/game.proto")));
}
