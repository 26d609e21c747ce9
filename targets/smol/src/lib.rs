//! Async tasks on executors other than tokio. A test's name is its expected result, though nearly
//! every bug passes under `cargo test`.

#![cfg(test)]

#[macro_use]
mod executors;

mod cancellation;
mod habits;
mod locks;
mod order;
mod select;
mod waits;
