//! The game in a simulation of three shards.

use arena::messages::{Login, Queue, Refusal, Welcome};
use arena::{Accounts, Rules};
use framewire::testing::{Player, Simulation};
use framewire::{Server, Wire};
use std::time::Duration;

pub const WIRES: [&str; 2] = ["native", "len32be-id32"];

pub struct Table {
    pub simulation: Simulation,
    pub accounts: Accounts,
    _folder: tempfile::TempDir,
}

pub fn login(name: &str) -> Login {
    Login { name: name.into(), token: format!("the secret token of {name}") }
}

impl Table {
    pub async fn new(wire: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let accounts = Accounts::open(folder.path().join("arena.sqlite")).await.unwrap();
        let app = arena::app(accounts.clone(), Rules { length: Duration::from_secs(5) });
        let server = Server::new(app).wire(Wire::load(wire).unwrap()).threads(3);
        Self { simulation: Simulation::new(server).unwrap(), accounts, _folder: folder }
    }

    pub async fn log_in(&self, name: &str) -> (Player, Welcome) {
        let player = self.simulation.connect();
        let welcome = player.request(&login(name)).await.unwrap();
        (player, welcome)
    }

    pub async fn queue(&self, name: &str) -> Player {
        let (player, _) = self.log_in(name).await;
        assert_eq!(player.request(&Queue {}).await.unwrap().refusal(), Refusal::None);
        player
    }

    pub async fn party(&self, names: [&str; 4]) -> [Player; 4] {
        let [a, b, c, d] = names;
        [self.queue(a).await, self.queue(b).await, self.queue(c).await, self.queue(d).await]
    }

    pub async fn drain(&self, deadline: Duration) {
        self.simulation.until(self.simulation.handle().drain(deadline)).await;
    }
}
