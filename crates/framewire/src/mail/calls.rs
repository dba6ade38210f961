//! Questions to a room's home that await their answers.

use super::{RoomId, Target, lock};
use crate::Fault;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Mutex;
use tokio::sync::oneshot;

type Outcome = Result<RoomId, Fault>;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Call {
    pub node: u32,
    number: u64,
}

impl Call {
    /// Any shard of the node that asked can pass the answer on.
    pub fn target(self) -> Target {
        Target { node: self.node, shards: 1 }
    }
}

#[derive(Default)]
pub(crate) struct Calls(Mutex<Table>);

#[derive(Default)]
struct Table {
    next_number: u64,
    waiting: HashMap<u64, (oneshot::Sender<Outcome>, [u32; 2])>,
    is_closed: bool,
}

impl Calls {
    /// Has `post` send the question, and waits for the answer, which passes the nodes of `route`.
    pub async fn ask(&self, node: u32, route: [u32; 2], post: impl FnOnce(Call)) -> Outcome {
        let (sender, answer) = oneshot::channel();
        let call = {
            let mut table = lock(&self.0);
            table.next_number += 1;
            let number = table.next_number;
            if table.is_closed {
                drop(sender);
            } else {
                table.waiting.insert(number, (sender, route));
            }
            Call { node, number }
        };
        post(call);
        answer.await.unwrap_or_else(|_| Err(Fault::Unavailable("the server is stopping".into())))
    }

    pub fn answer(&self, call: Call, outcome: Outcome) {
        if let Some((sender, _)) = lock(&self.0).waiting.remove(&call.number) {
            let _ = sender.send(outcome);
        }
    }

    /// Fails the calls whose answers would have to pass `node`.
    pub fn fail(&self, node: u32) {
        let mut table = lock(&self.0);
        for (_, (sender, _)) in table.waiting.extract_if(|_, (_, route)| route.contains(&node)) {
            let _ = sender.send(Err(Fault::node_lost(node)));
        }
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.0).is_closed
    }

    pub fn close(&self) {
        *lock(&self.0) = Table { is_closed: true, ..Table::default() };
    }
}
