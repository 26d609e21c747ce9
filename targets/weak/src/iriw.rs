//! Independent reads of independent writes. Two readers disagree on which of two stores came
//! first: each sees one, and then misses the other.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{self, Acquire, Release, SeqCst};
use std::thread;

use crate::support::both;

fn run(store: Ordering, load: Ordering) {
    let (x, y) = (AtomicBool::new(false), AtomicBool::new(false));
    let came_first = |one: &AtomicBool, other: &AtomicBool| one.load(load) && !other.load(load);
    thread::scope(|scope| {
        scope.spawn(|| x.store(true, store));
        scope.spawn(|| y.store(true, store));
        assert_ne!(both(|| came_first(&x, &y), || came_first(&y, &x)), (true, true));
    });
}

#[test]
fn panic() {
    run(Release, Acquire);
}

#[test]
fn clean() {
    run(SeqCst, SeqCst);
}
