//! The reader sees the flag and reads the data, but a `Relaxed` flag publishes nothing.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

use crate::support::{Plain, concurrently};

fn run(store: Ordering, load: Ordering) {
    let (data, ready) = (Plain::new(0), AtomicBool::new(false));
    concurrently(
        || {
            // SAFETY: nobody reads until the flag is set.
            unsafe { *data.get() = 42 };
            ready.store(true, store);
        },
        || {
            if ready.load(load) {
                // SAFETY: only if the store releases and the load acquires.
                let seen = unsafe { *data.get() };
                assert_eq!(seen, 42);
            }
        },
    );
}

#[test]
fn data_race() {
    run(Relaxed, Relaxed);
}

#[test]
fn data_race_without_release() {
    run(Relaxed, Acquire);
}

#[test]
fn data_race_without_acquire() {
    run(Release, Relaxed);
}

#[test]
fn clean() {
    run(Release, Acquire);
}
