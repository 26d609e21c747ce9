//! Each thread raises its own flag and reads the other's. Both loads may miss the other's store,
//! even on x86, unless the accesses are `SeqCst` or have a `SeqCst` fence between them.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, fence};

use crate::support::both;

fn with_accesses(store: Ordering, load: Ordering) {
    let (x, y) = (AtomicU32::new(0), AtomicU32::new(0));
    let seen = both(
        || {
            x.store(1, store);
            y.load(load)
        },
        || {
            y.store(1, store);
            x.load(load)
        },
    );
    assert_ne!(seen, (0, 0));
}

#[test]
fn panic() {
    with_accesses(Release, Acquire);
}

#[test]
fn clean() {
    with_accesses(SeqCst, SeqCst);
}

fn with_fences(between: Ordering) {
    let flags = [0, 0].map(AtomicU32::new);
    let enter = |own: usize| {
        flags[own].store(1, Relaxed);
        fence(between);
        flags[1 - own].load(Relaxed)
    };
    assert_ne!(both(|| enter(0), || enter(1)), (0, 0));
}

#[test]
fn panic_fences() {
    with_fences(AcqRel);
}

#[test]
fn clean_fences() {
    with_fences(SeqCst);
}
