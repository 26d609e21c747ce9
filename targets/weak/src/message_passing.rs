//! The reader sees a `Relaxed` flag, and then misses the store of the payload. If the payload is
//! plain memory, that is a data race.

use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

use crate::support::{Plain, both};

fn atomic_payload(store: Ordering, load: Ordering) {
    let (data, is_ready) = (AtomicU32::new(0), AtomicBool::new(false));
    both(
        || {
            data.store(7, Relaxed);
            is_ready.store(true, store);
        },
        || {
            if is_ready.load(load) {
                assert_eq!(data.load(Relaxed), 7);
            }
        },
    );
}

#[test]
fn panic_atomic_payload() {
    atomic_payload(Relaxed, Relaxed);
}

#[test]
fn clean_atomic_payload() {
    atomic_payload(Release, Acquire);
}

fn plain_payload(store: Ordering, load: Ordering) {
    let (data, is_ready) = (Plain::default(), AtomicBool::new(false));
    both(
        || {
            // SAFETY: nobody reads until the flag is set.
            unsafe { *data.get() = 7 };
            is_ready.store(true, store);
        },
        || {
            if is_ready.load(load) {
                // SAFETY: only if the store releases and the load acquires.
                assert_eq!(unsafe { *data.get() }, 7);
            }
        },
    );
}

#[test]
fn data_race_plain_payload() {
    plain_payload(Relaxed, Relaxed);
}

#[test]
fn clean_plain_payload() {
    plain_payload(Release, Acquire);
}
