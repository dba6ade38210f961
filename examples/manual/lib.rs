//! Compiles the samples of the manual, against the tutorial's `game.proto`.

#[cfg(doctest)]
#[doc = include_str!("../../docs/tutorial.md")]
struct Tutorial;

#[cfg(doctest)]
#[doc = include_str!("../../docs/server.md")]
struct Server;

#[cfg(doctest)]
#[doc = include_str!("../../docs/client.md")]
struct Client;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
