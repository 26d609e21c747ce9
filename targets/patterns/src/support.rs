//! What the scenarios share.

use std::cell::UnsafeCell;
use std::thread;

/// Runs two closures, each on a thread of its own, and waits for both.
pub fn concurrently(first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
    thread::scope(|scope| {
        scope.spawn(first);
        scope.spawn(second);
    });
}

/// Plain memory that threads share.
///
/// It only hands out a pointer, so that each access is on the scenario's own line.
pub struct Plain<T>(UnsafeCell<T>);

// SAFETY: the value is only reachable through a raw pointer, whose user answers for races.
unsafe impl<T: Send> Sync for Plain<T> {}

impl<T> Plain<T> {
    pub fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    pub fn get(&self) -> *mut T {
        self.0.get()
    }

    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }
}
