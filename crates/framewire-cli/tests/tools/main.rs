//! The tools, through the real binary and real sockets.

mod bench;
mod command;
mod connect;
mod decode;
mod generate;
mod manual;
mod proxy;
mod serve;
mod soak;
mod usage;
