//! What ordinary tests do with the language and `std`. A test's name is its expected result.
//!
//! Most scenarios come twice: `clean`, and `panic_lost_update`, which fails when two threads both
//! load a counter before either stores it.

#![cfg(test)]

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

/// Declares both tests of a scenario: a function that takes an [`Increment`].
macro_rules! twins {
    ($scenario:ident) => {
        #[test]
        fn clean() {
            $scenario(crate::atomic_increment);
        }

        #[test]
        fn panic_lost_update() {
            $scenario(crate::racy_increment);
        }
    };
}

mod environment;
mod failures;
mod spins;
mod statics;
mod sync;
mod threads;
mod time;

/// A way to add one to a counter.
type Increment = fn(&AtomicUsize);

fn atomic_increment(counter: &AtomicUsize) {
    counter.fetch_add(1, SeqCst);
}

fn racy_increment(counter: &AtomicUsize) {
    let seen = counter.load(SeqCst);
    counter.store(seen + 1, SeqCst);
}

/// Runs `work` on `count` threads, which it tells apart by number, and waits for them all.
fn on_threads(count: usize, work: impl Fn(usize) + Sync) {
    let work = &work;
    thread::scope(|scope| {
        for number in 0..count {
            scope.spawn(move || work(number));
        }
    });
}

/// Runs `prelude` and then one increment on each of `count` threads, and checks the total.
fn count_after(count: usize, increment: Increment, prelude: impl Fn(usize) + Sync) {
    let counter = AtomicUsize::new(0);
    on_threads(count, |number| {
        prelude(number);
        increment(&counter);
    });
    assert_eq!(counter.into_inner(), count, "an update was lost");
}
