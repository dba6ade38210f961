//! `framewire soak`.

use crate::command::run;

#[test]
fn a_short_run_delivers_each_message_to_a_whole_room() {
    let outcome = run("soak --players 10 --duration 2s --interval 20ms", "");
    if !cfg!(target_os = "linux") {
        outcome.failure("needs Linux");
        return;
    }
    let report = outcome.success();
    let count = |name: &str| -> u32 {
        let line = report.lines().find(|line| line.contains(name)).unwrap();
        line.split_whitespace().next().unwrap().parse().unwrap()
    };
    assert_eq!(count("deliveries"), 5 * count("messages sent"));
    assert!(count("resumes") > 0 && report.ends_with("passed\n"), "{report}");
}
