//! `framewire bench` notices a server that misbehaves, and refuses loads that make no sense.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Output};

/// What the server sends back, given the number of a frame and the frame.
type Fault = fn(usize, Vec<u8>) -> Vec<u8>;

fn echo(socket: TcpStream, fault: Fault) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let (mut input, mut output) = (BufReader::new(&socket), BufWriter::new(&socket));
    for number in 0.. {
        let mut frame = vec![0; 8 + 32];
        input.read_exact(&mut frame)?;
        output.write_all(&fault(number, frame))?;
        if input.buffer().is_empty() {
            output.flush()?;
        }
    }
    Ok(())
}

fn bench(args: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_framewire"));
    command.arg("bench").args(args.split(' ')).output().unwrap()
}

fn against(fault: Fault, args: &str) -> Output {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || echo(listener.accept().unwrap().0, fault));
    let run = "--wire id32-len32 --connections 1 --warmup 0s --duration 500ms";
    bench(&format!("tcp://{address} {run} {args}"))
}

#[track_caller]
fn assert_fails(output: Output, code: i32, cause: &str) {
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(stderr.contains(cause), "{stderr}");
    assert_eq!(output.status.code(), Some(code));
    assert!(output.stdout.is_empty());
}

#[test]
fn a_sound_server_gets_a_table() {
    let output = against(|_, frame| frame, "--in-flight 8");
    assert!(output.status.success(), "{output:?}");
    let table = String::from_utf8(output.stdout).unwrap();
    assert!(table.contains("all checked") && table.contains("p99"), "{table}");
}

#[test]
fn a_change_to_any_part_of_a_message_is_noticed() {
    fn flip<const AT: usize>(number: usize, mut frame: Vec<u8>) -> Vec<u8> {
        frame[AT] ^= u8::from(number == 2);
        frame
    }
    assert_fails(against(flip::<0>, "--in-flight 8"), 1, "id 0 in place of 1");
    assert_fails(against(flip::<8>, "--in-flight 8"), 1, "content changed");
    assert_fails(against(flip::<39>, "--in-flight 8"), 1, "content changed");
}

#[test]
fn a_gap_and_a_repeat_are_noticed() {
    let skip: Fault = |number, frame| if number == 2 { Vec::new() } else { frame };
    assert_fails(
        against(skip, "--in-flight 8"),
        1,
        "message 2 of connection 0 arrived in place of 1",
    );
    let repeat: Fault = |number, frame| frame.repeat(if number == 2 { 2 } else { 1 });
    assert_fails(
        against(repeat, "--in-flight 8"),
        1,
        "message 1 of connection 0 arrived in place of 2",
    );
}

#[test]
fn messages_that_never_come_are_noticed() {
    let go_quiet: Fault = |number, frame| if number > 2 { Vec::new() } else { frame };
    assert_fails(against(go_quiet, "--in-flight 8 --patience 2s"), 1, "still missing");
}

/// A room of three with one sender, in which only the last member suffers the fault.
fn against_room(fault: Fault) -> Output {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || -> io::Result<()> {
        let mut frame = vec![0; 8 + 32];
        let mut members = [(); 3].map(|()| listener.accept().unwrap().0);
        for member in &mut members {
            member.set_nodelay(true)?;
            member.read_exact(&mut frame)?;
            member.write_all(&frame)?;
        }
        for number in 0.. {
            members[0].read_exact(&mut frame)?;
            members[0].write_all(&frame)?;
            members[1].write_all(&frame)?;
            members[2].write_all(&fault(number, frame.clone()))?;
        }
        Ok(())
    });
    let load = "--workload fanout --connections 3 --senders 1 --size 32 --patience 2s";
    bench(&format!("tcp://{address} --wire id32-len32 --warmup 0s --duration 500ms {load}"))
}

#[test]
fn a_fault_at_one_member_of_a_room_is_noticed() {
    assert!(against_room(|_, frame| frame).status.success());
    let flip: Fault = |number, mut frame| {
        frame[39] ^= u8::from(number == 9);
        frame
    };
    assert_fails(against_room(flip), 1, "content changed");
    let skip: Fault = |number, frame| if number == 9 { Vec::new() } else { frame };
    assert_fails(against_room(skip), 1, "message 10 of connection 0 arrived in place of 9");
    assert_fails(against_room(|_, _| Vec::new()), 1, "still missing");
}

#[test]
fn a_rate_beyond_the_generator_is_blamed_on_the_generator() {
    let output = against(|_, frame| frame, "--rate 100000000 --json --patience 60s");
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(report["bottleneck"].is_string(), "{report}");
}

#[test]
fn impossible_loads_are_refused_before_connecting() {
    // Nothing answers here, so a load that was not refused would fail for another reason.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("tcp://{}", listener.local_addr().unwrap());
    for (args, code, cause) in [
        ("--wire fixed --size 32", 1, "cannot carry a --size of 32"),
        ("--wire len16 --size 40000", 1, "cannot carry a --size of 40000"),
        ("--wire lines --workload rooms", 2, "--room-size 2000"),
        ("--wire lines --workload joins", 2, "cannot join"),
        ("--wire zinx --workload resume", 2, "only the native wire"),
        ("--workload idle --rate 5", 2, "takes no"),
        ("--rate 0", 2, "--rate must be"),
        ("--size 7", 2, "--size"),
    ] {
        assert_fails(bench(&format!("{url} {args}")), code, cause);
    }
}
