//! The `framewire` command.

mod args;
mod bench;
mod completions;
mod connect;
mod decode;
mod r#gen;
mod hex_dump;
mod notation;
mod proxy;
mod serve;
mod soak;
mod wires;

use clap::Parser;
use std::io;
use std::process::ExitCode;

/// Serve, talk to and look inside any game wire
#[derive(Parser)]
#[command(name = "framewire", version, max_term_width = 100)]
enum Command {
    Serve(Box<serve::Args>),
    Connect(connect::Args),
    Proxy(proxy::Args),
    Decode(decode::Args),
    Gen(r#gen::Args),
    Bench(bench::Args),
    Soak(soak::Args),
    Wires(wires::Args),
    Completions(completions::Args),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Serve(args) => serve::run(*args),
        Command::Connect(args) => connect::run(args),
        Command::Proxy(args) => proxy::run(args),
        Command::Decode(args) => decode::run(args),
        Command::Gen(args) => r#gen::run(args),
        Command::Bench(args) => bench::run(args),
        Command::Soak(args) => soak::run(args),
        Command::Wires(args) => wires::run(args),
        Command::Completions(args) => completions::run(args),
    };
    match result {
        Err(error) if !is_closed_pipe(&error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// As after `| head`. An error of a socket has context around it, and so is not taken for this.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let outermost = error.chain().next().and_then(|error| error.downcast_ref::<io::Error>());
    outermost.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
