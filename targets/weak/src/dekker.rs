//! The entry to Dekker's lock, for threads that give up if it is contended. Each misses that the
//! other wants to enter, and both do.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{self, Acquire, Release, SeqCst};

use crate::support::{Plain, both};

fn run(store: Ordering, load: Ordering) {
    let (wants, count) = ([false; 2].map(AtomicBool::new), Plain::default());
    let enter = |own: usize| {
        wants[own].store(true, store);
        if !wants[1 - own].load(load) {
            // SAFETY: only if the flags keep the other thread out.
            unsafe { *count.get() += 1 };
        }
        wants[own].store(false, store);
    };
    both(|| enter(0), || enter(1));
}

#[test]
fn data_race() {
    run(Release, Acquire);
}

#[test]
fn clean() {
    run(SeqCst, SeqCst);
}
