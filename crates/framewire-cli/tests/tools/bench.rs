//! `framewire bench` against `framewire serve`.

use crate::command::{Running, framewire, run};
use serde_json::Value;

fn serve(args: &str) -> (Running, String) {
    Running::listening(&mut framewire(&format!("serve --threads 2 {args}")))
}

#[track_caller]
fn bench(url: &str, args: &str) -> Value {
    let timing = "--warmup 0s --duration 400ms --patience 30s";
    run(&format!("bench {url} --json --connections 13 {timing} {args}"), "").json().remove(0)
}

/// Runs the loads at once, each on a server of its own. A load that loses a message fails.
fn all_pass(scheme: &str, loads: &[(&str, &str, &str)]) {
    std::thread::scope(|scope| {
        for (wire, app, load) in loads {
            scope.spawn(move || {
                let (_server, url) =
                    serve(&format!("--wire {wire} --app {app} --listen {scheme}://127.0.0.1:0"));
                let report = bench(&url, &format!("--wire {wire} {load}"));
                assert!(report["latency_ms"]["max"].as_f64() > Some(0.0), "{report}");
            });
        }
    });
}

#[test]
fn traffic_runs_on_layouts_and_the_native_wire() {
    for (scheme, wire) in [("tcp", "len32be-id32"), ("ws", "native")] {
        let loads = [
            "--workload pipelined --in-flight 4",
            "--workload rooms --room-size 5 --senders 4 --rate 50",
            "--workload fanout --in-flight 1 --size 2000 --content compressible",
            "--workload lone-broadcast",
        ];
        all_pass(scheme, &loads.map(|load| (wire, "relay", load)));
    }
}

#[test]
fn churn_runs() {
    let loads = [
        ("native", "relay", "--workload connects"),
        ("sealed16", "relay", "--workload joins --senders 3"),
        ("native", "relay", "--workload resume"),
    ];
    all_pass("tcp", &loads);
}

#[test]
fn wires_with_no_id_use_the_echo_and_broadcast_apps() {
    let loads = [
        ("fixed", "echo", "--workload pingpong"),
        ("lines", "broadcast", "--workload fanout --in-flight 1 --size 500"),
        ("delimited", "broadcast", "--workload rooms --room-size 13"),
    ];
    all_pass("tcp", &loads);
}

#[test]
fn an_open_loop_reports_what_it_offered() {
    let (_server, url) = serve("--listen tcp://127.0.0.1:0");
    let report = bench(&url, "--workload rooms --room-size 5 --rate 100");
    assert_eq!(report["offered_per_second"], 100.0 * (5.0 * 5.0 + 5.0 * 5.0 + 3.0 * 3.0));
    assert!(report["lateness_ms"]["p99"].is_number());
}

#[test]
#[cfg(target_os = "linux")]
fn a_pid_adds_the_memory_of_the_server() {
    let (server, url) = serve("--listen tcp://127.0.0.1:0");
    let report = bench(&url, &format!("--workload idle --pid {}", server.child.id()));
    assert_eq!(report["count"], 13);
    assert!(report["server"]["resident_growth"].as_i64() > Some(0), "{report}");
}
