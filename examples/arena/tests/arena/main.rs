//! The game as its players meet it.

mod accounts;
mod matches;
mod sockets;
mod table;
