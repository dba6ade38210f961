//! A chat server. In two terminals, run `framewire connect tcp://127.0.0.1:7000 --id 1` and type.

use framewire::{App, Frame, Server};

const LINE: i32 = 1;

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let app = App::<()>::new().on_connect(|cx, _| cx.join("lobby")).on_raw(LINE, |cx, _, frame| {
        let line = format!("{}: {}", cx.id(), String::from_utf8_lossy(frame.body));
        cx.broadcast("lobby", &Frame::new(LINE, &line))
    });

    let mut urls: Vec<String> = std::env::args().skip(1).collect();
    if urls.is_empty() {
        urls = vec!["tcp://127.0.0.1:7000".into(), "ws://127.0.0.1:7001".into()];
    }
    let server = urls.iter().fold(Server::new(app), Server::listen).start().await?;
    for address in server.addresses() {
        println!("listening on {address}");
    }
    server.until_signal()?.await
}
