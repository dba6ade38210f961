//! The server and the client against each other in memory, on a virtual clock.

mod accounts;
mod handlers;
mod limits;
mod membership;
mod messages;
mod resume;
mod schedules;
mod stateful_rooms;
