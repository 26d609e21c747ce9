//! Peterson's lock. Each thread misses that the other wants to enter, and both do.

use std::hint;
use std::sync::atomic::Ordering::{self, Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::support::{Plain, both};

fn run(store: Ordering, load: Ordering) {
    let (wants, turn) = ([false; 2].map(AtomicBool::new), AtomicUsize::new(0));
    let count = Plain::default();
    let enter = |own: usize, other: usize| {
        wants[own].store(true, store);
        turn.store(other, store);
        while wants[other].load(load) && turn.load(load) == other {
            hint::spin_loop();
        }
        // SAFETY: only if the lock keeps the other thread out.
        unsafe { *count.get() += 1 };
        wants[own].store(false, Release);
    };
    both(|| enter(0, 1), || enter(1, 0));
}

#[test]
fn data_race() {
    run(Release, Acquire);
}

#[test]
fn clean() {
    run(SeqCst, SeqCst);
}
