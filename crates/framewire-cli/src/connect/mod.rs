//! `framewire connect`.

mod console;
mod conversation;

use crate::args::{self, MessageArgs, TrustArg};
use crate::notation::Notation;
use anyhow::{Result, anyhow};
use console::Console;
use conversation::Conversation;
use framewire::transport::Address;
use framewire::{Client, CloseKind, Direction, Hello, Id, Limits};

const LINES: &str = "\
Each line is one message:
  3 hello                  id 3, with text (1/2 with a second id; no id on a wire without)
  3 hex:0a01ff             id 3, with bytes
  Login {\"name\":\"ada\"}     by name, with --schema
  {\"id\":3,\"hex\":\"0a01ff\"}  with --json

With `framewire serve`, type `2 lobby` to join a room, then `3 hello` to talk in it.";

/// Talk to a server, by typing or through pipes
#[derive(clap::Args)]
#[command(after_help = LINES)]
pub struct Args {
    /// The server, such as tcp://127.0.0.1:7000; also tls://, ws:// and wss://
    url: Address,
    #[command(flatten)]
    messages: MessageArgs,
    /// Send every line under this id, so that lines need none
    #[arg(long, value_parser = args::id, allow_negative_numbers = true)]
    id: Option<Id>,
    /// At the end of input, how long to wait for the next reply
    #[arg(long, value_name = "MS", default_value_t = 500)]
    wait: u32,
    #[command(flatten)]
    trust: TrustArg,
    /// The credential in the native wire's hello
    #[arg(long, value_name = "TEXT", env = "FRAMEWIRE_CREDENTIAL", hide_env_values = true)]
    credential: Option<String>,
    /// The application's version in the native wire's hello
    #[arg(long, value_name = "TEXT")]
    app_version: Option<String>,
}

// The session has a thread of its own, so that pings are answered while stdout is blocked.
#[tokio::main(worker_threads = 1)]
pub async fn run(args: Args) -> Result<()> {
    let notation = args.messages.load()?;
    if let Some(id) = args.id {
        notation.wire.check_id_to(Direction::ToServer, id)?;
    }
    let hello = Hello {
        version: args.app_version.clone().unwrap_or_default(),
        credential: args.credential.clone().unwrap_or_default().into(),
    };
    // The smallest queue allowed, as the server has to hold the replies to all of it.
    let max_message = args.messages.max_message;
    let backlog = max_message.max(Limits::default().max_message).saturating_mul(2);
    let limits = Limits { max_message, backlog, ..Limits::default() };
    let builder = Client::builder().wire(notation.wire.clone()).limits(limits).hello(hello);
    let client =
        builder.trust(args.trust.load()?).connect(&args.url).await.map_err(
            |reason| match reason.kind {
                CloseKind::ConnectionLost if reason.detail.starts_with("cannot") => {
                    anyhow!(reason.detail)
                }
                CloseKind::Refused => anyhow!("{}: {reason}", args.url),
                _ => {
                    anyhow!("{}: {reason} (is the server on the native wire? see --wire)", args.url)
                }
            },
        )?;

    // A byte takes at most six characters, as an escape in JSON.
    let max_line = max_message.saturating_mul(6).saturating_add(4096);
    let mut console = Console::open(args.messages.json, max_line)?;
    if console.is_terminal() {
        console.notice(format_args!("connected to {}; Ctrl-D ends the session", args.url));
        hints(&args, &notation).iter().for_each(|hint| console.notice(hint));
    }
    Conversation::new(&args, &notation, client, console).run().await
}

fn hints(args: &Args, notation: &Notation) -> &'static [&'static str] {
    if args.messages.json {
        &[r#"type one object a line, such as {"id":1,"text":"hello"}"#]
    } else if notation.schema.is_some() && args.id.is_none() {
        &[r#"type a message's name and its fields, such as Login {"name":"ada"}"#]
    } else if notation.wire.has_id() && args.id.is_none() {
        &[
            "type an id and a body, such as `1 hello` or `1 hex:0aff`",
            "with `framewire serve`, `2 lobby` joins a room and `3 hello` talks in it",
        ]
    } else {
        &["type a line to send it, or bytes as `hex:0aff`"]
    }
}
