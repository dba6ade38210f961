//! `wires`, `completions`, and what every command has in common.

use crate::command::{finish, framewire, run};

#[test]
fn each_listed_preset_prints_as_a_file_that_loads() {
    let (list, folder) = (run("wires", "").success(), tempfile::tempdir().unwrap());
    let names: Vec<_> = list.lines().map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!((names[0], names.len()), ("native", 14));
    for name in &names[1..] {
        let (path, text) =
            (folder.path().join("mine.toml"), run(&format!("wires {name}"), "").success());
        std::fs::write(&path, &text).unwrap();
        assert_eq!(finish(framewire("wires").arg(path), b"").success(), text);
    }
}

#[test]
fn a_wrong_wire_is_one_line() {
    run("wires native", "").failure("no layout file");
    run("decode --wire len17 -", "").failure("one of len16, ");
    run("connect tcp://127.0.0.1:0 --wire game.proto", "").failure("game.proto: line 1: ");
}

#[test]
fn wrong_usage_exits_with_2() {
    let proxy = "proxy --listen tcp://127.0.0.1:0 --upstream tcp://127.0.0.1:0 --split 0";
    for args in ["", "dance", "decode", "gen", "connect 127.0.0.1:0", "decode --id x -", proxy] {
        let outcome = run(args, "");
        assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(2), ""), "{args}");
    }
}

#[test]
fn a_closed_stdout_is_no_failure() {
    for args in ["wires", "completions zsh", "decode --wire len16 -"] {
        let (_, closed) = std::io::pipe().unwrap();
        assert_eq!(finish(framewire(args).stdout(closed), b"0100 61").stderr, "", "{args}");
    }
}

#[test]
fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(run(&format!("completions {shell}"), "").success().contains("cut-every"));
    }
}
