//! Async tasks on tokio. A test's name is its expected result, though nearly every bug passes
//! under `cargo test`.

#![cfg(test)]

mod cancellation;
mod channels;
mod habits;
mod locks;
mod order;
mod runtimes;
mod select;
mod time;
mod workers;
