//! Two threads store to two atomics in opposite orders, and the first store of each ends up last.
//! No load is stale: the two modification orders are those of no one interleaving.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{self, Relaxed, Release, SeqCst};

use crate::support::both;

fn run(store: Ordering) {
    let (x, y) = (AtomicU32::new(0), AtomicU32::new(0));
    let write = |first: &AtomicU32, second: &AtomicU32| {
        first.store(1, store);
        second.store(2, store);
    };
    both(|| write(&x, &y), || write(&y, &x));
    assert_ne!((x.load(Relaxed), y.load(Relaxed)), (1, 1));
}

#[test]
fn panic() {
    run(Release);
}

#[test]
fn clean() {
    run(SeqCst);
}
