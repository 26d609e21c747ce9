//! Bugs that come of the memory model or of spurious events. Each line that a fix must change says how.

#![cfg(test)]

mod spurious;
mod weak;

use std::cell::UnsafeCell;
use std::thread;

/// Runs both closures on threads of their own.
fn both<A: Send, B: Send>(a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
    thread::scope(|scope| {
        let (a, b) = (scope.spawn(a), scope.spawn(b));
        (a.join().unwrap(), b.join().unwrap())
    })
}

/// Plain memory, whose users must order their accesses.
struct Plain(UnsafeCell<u32>);

// SAFETY: the tests get this wrong on purpose.
unsafe impl Sync for Plain {}

impl Plain {
    fn new() -> Self {
        Self(UnsafeCell::new(0))
    }

    fn add_one(&self) {
        // SAFETY: as above.
        unsafe { *self.0.get() += 1 }
    }
}
