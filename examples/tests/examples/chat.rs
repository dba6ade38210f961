use crate::process::{ANY_PORT, Process};
use framewire::{Client, Frame};

#[tokio::test]
async fn two_clients_talk() {
    let server = Process::start(env!("CARGO_BIN_EXE_chat"), &[ANY_PORT]);
    let ada = Client::builder().connect(&server.url).await.unwrap();
    ada.send(&Frame::new(1, "anyone?")).unwrap();
    assert!(ada.next_packet().await.unwrap().body.ends_with(b": anyone?"));

    let kit = Client::builder().connect(&server.url).await.unwrap();
    kit.send(&Frame::new(1, "你好")).unwrap();
    let line = ada.next_packet().await.unwrap();
    assert!(line.body.ends_with(": 你好".as_bytes()));
    assert_eq!(kit.next_packet().await.unwrap(), line);
}
