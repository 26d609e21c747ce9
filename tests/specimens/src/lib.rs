//! One tiny program for each kind of report.
//!
//! No two threads of a program do the same, so that its report reads alike whichever run finds it.
//! Snapshots quote these lines and their numbers.

#![cfg(test)]

mod counter;
mod memory;
mod pool;
mod races;
mod stuck;

use std::thread::Builder;

/// Runs two closures, each on a thread with the given name, and waits for both.
fn together(first: (&str, impl FnOnce() + Send), second: (&str, impl FnOnce() + Send)) {
    std::thread::scope(|scope| {
        Builder::new().name(first.0.into()).spawn_scoped(scope, first.1).unwrap();
        Builder::new().name(second.0.into()).spawn_scoped(scope, second.1).unwrap();
    });
}
