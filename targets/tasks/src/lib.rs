//! Async tasks on tokio. A test's name is its expected result, though nearly every bug passes
//! under `cargo test`.
//!
//! The source uses nothing that is newer than tokio 1.20.

#![cfg(test)]

mod cancellation;
mod habits;
mod locks;
mod order;
mod select;
mod time;
mod workers;
