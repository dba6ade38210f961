//! The layout files and the `decode` sessions in the manual are real.

use crate::command::{finish, framewire};

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```").filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

#[test]
fn its_layouts_load_and_its_decode_sessions_print_what_it_shows() {
    let (folder, mut checked) = (tempfile::tempdir().unwrap(), 0);
    let run = |args: &str, input: &str| {
        finish(framewire(args).current_dir(folder.path()), input.as_bytes()).success()
    };
    for name in ["layouts", "adopting", "cli"] {
        let path = format!("{}/../../docs/{name}.md", env!("CARGO_MANIFEST_DIR"));
        let page = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
        for layout in blocks(&page, "toml") {
            std::fs::write(folder.path().join("game.toml"), layout).unwrap();
            run("wires game.toml", "");
            checked += 1;
        }
        for session in blocks(&page, "console").filter_map(|text| text.strip_prefix("$ echo ")) {
            let (command, shown) = session.split_once('\n').unwrap();
            let (input, args) = command.split_once(" | framewire ").unwrap();
            assert_eq!(run(args, input), shown);
            checked += 1;
        }
    }
    assert!(checked >= 4);
}
