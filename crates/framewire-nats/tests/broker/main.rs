//! Nodes in their own processes, on a real nats-server. `.ci/suites/nats` runs these.

mod credentials;
mod failures;
mod player;
mod processes;
mod service;
mod starting;
