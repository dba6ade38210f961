//! A server for each of five formats that shipped clients already speak.

mod enter_game;
mod player_record;
mod sealed_protobuf;
mod tagged_login;
mod text_chat;

use clap::Parser;
use framewire::{Server, Wire};

/// Serves clients of an existing format
#[derive(Parser)]
struct Args {
    /// len16, id32-len32, len32be-id32, len32-main-sub or sealed16
    wire: String,
    /// Where to listen
    #[arg(long, value_name = "URL", default_value = "tcp://127.0.0.1:7000")]
    listen: String,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let Args { wire, listen } = Args::parse();
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    let server = match wire.as_str() {
        "len16" => Server::new(text_chat::app()),
        "id32-len32" => Server::new(player_record::app()),
        "len32be-id32" => Server::new(enter_game::app()),
        "len32-main-sub" => Server::new(tagged_login::app()),
        "sealed16" => Server::new(sealed_protobuf::app()),
        _ => anyhow::bail!("there is no example for {wire:?}; see --help"),
    };
    let server = server.wire(Wire::load(&wire)?).listen(listen).start().await?;
    println!("listening on {}", server.addresses()[0]);
    Ok(server.until_signal()?.await?)
}
