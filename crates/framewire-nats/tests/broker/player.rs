//! A client of the test node.

use crate::processes::{Process, in_time};
use framewire::client::Error;
use framewire::{Client, CloseKind, Frame};
use std::ops::Range;
use std::time::Duration;

pub struct Player(pub Client);

impl Player {
    pub async fn at(address: &str) -> Self {
        let player = Self(Client::builder().connect(address).await.unwrap());
        player.ask("who").await;
        player
    }

    pub async fn on(node: &Process) -> Self {
        Self::at(&node.line("listening on ").await).await
    }

    /// Has also had `command` answered.
    pub async fn after(node: &Process, command: &str) -> Self {
        let player = Self::on(node).await;
        player.ask(command).await;
        player
    }

    pub fn send(&self, command: &str) {
        self.0.send(&Frame::new(1, command)).unwrap();
    }

    pub fn play(&self, text: &str) {
        self.0.send(&Frame::new(2, text)).unwrap();
    }

    pub async fn next(&self) -> Result<String, CloseKind> {
        match in_time(self.0.next_packet()).await {
            Ok(packet) => Ok(String::from_utf8(packet.body).unwrap()),
            Err(Error::Closed(reason)) => Err(reason.kind),
            Err(error) => panic!("{error}"),
        }
    }

    pub async fn hears(&self, text: &str) {
        assert_eq!(self.next().await.as_deref(), Ok(text));
    }

    pub async fn ask(&self, command: &str) -> String {
        self.send(command);
        self.next().await.unwrap()
    }

    /// Says these numbers in the room, 200 a second, for as long as its session lasts.
    pub async fn count(&self, room: &str, numbers: Range<u32>) {
        for number in numbers {
            if self.0.send(&Frame::new(1, &format!("say|{room}|{number}"))).is_err() {
                return;
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    /// Checks that these numbers come with no gap, unless the session ends first.
    pub async fn follow(&self, numbers: Range<u32>) -> Result<(), CloseKind> {
        for number in numbers {
            assert_eq!(self.next().await?.trim_end(), number.to_string());
        }
        Ok(())
    }
}

/// The node in the id of a session or room.
pub fn node_of(id: &str) -> &str {
    &id[1..9]
}
