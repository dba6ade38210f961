//! The tools, through the real binary and real sockets.

mod command;
mod decode;
mod generate;
mod proxy;
mod usage;
