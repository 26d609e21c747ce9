use std::sync::atomic::Ordering::{self, *};
use std::sync::atomic::{AtomicBool, AtomicU32, fence};

use crate::{Plain, both};

#[test]
fn store_buffering() {
    let (x, y) = (AtomicU32::new(0), AtomicU32::new(0));
    let announce = |own: &AtomicU32, other: &AtomicU32| {
        own.store(1, Release); // Needs SeqCst.
        other.load(Acquire) // Needs SeqCst.
    };
    assert_ne!(both(|| announce(&x, &y), || announce(&y, &x)), (0, 0));
}

#[test]
fn store_buffering_with_fences() {
    let (x, y) = (AtomicU32::new(0), AtomicU32::new(0));
    let announce = |own: &AtomicU32, other: &AtomicU32| {
        own.store(1, Relaxed);
        fence(AcqRel); // Needs SeqCst.
        other.load(Relaxed)
    };
    assert_ne!(both(|| announce(&x, &y), || announce(&y, &x)), (0, 0));
}

#[test]
fn message_passing() {
    let (data, ready) = (AtomicU32::new(0), AtomicBool::new(false));
    let write = || {
        data.store(7, Relaxed);
        ready.store(true, Relaxed); // Needs Release.
    };
    let read = || {
        let is_ready = ready.load(Relaxed); // Needs Acquire.
        assert!(!is_ready || data.load(Relaxed) == 7, "the data is missing");
    };
    both(write, read);
}

#[test]
fn plain_payload() {
    let (data, ready) = (Plain::new(), AtomicBool::new(false));
    let write = || {
        data.add_one();
        ready.store(true, Relaxed); // Needs Release.
    };
    let read = || {
        let is_ready = ready.load(Relaxed); // Needs Acquire.
        is_ready.then(|| data.add_one());
    };
    both(write, read);
}

#[test]
fn dekker() {
    let (wants, count) = ([false; 2].map(AtomicBool::new), Plain::new());
    let enter = |me: usize| {
        wants[me].store(true, Release); // Needs SeqCst.
        let is_contended = wants[1 - me].load(Acquire); // Needs SeqCst.
        (!is_contended).then(|| count.add_one());
        wants[me].store(false, Relaxed); // Needs Release.
    };
    both(|| enter(0), || enter(1));
}

#[test]
fn failed_exchange() {
    let (state, data) = (AtomicU32::new(0), Plain::new());
    let write = || {
        data.add_one();
        state.store(2, Release);
    };
    let read = || {
        let found = state.compare_exchange(0, 1, Acquire, Relaxed); // Needs Acquire.
        (found == Err(2)).then(|| data.add_one());
    };
    both(write, read);
}

#[test]
fn stores_out_of_order() {
    let (x, y) = (AtomicU32::new(0), AtomicU32::new(0));
    let write = |first: &AtomicU32, second: &AtomicU32| {
        first.store(1, Relaxed); // Needs SeqCst.
        second.store(2, Relaxed); // Needs SeqCst.
    };
    both(|| write(&x, &y), || write(&y, &x));
    assert_ne!((x.into_inner(), y.into_inner()), (1, 1));
}

#[test]
fn ordering_as_a_parameter() {
    #[inline(never)]
    fn publish(flag: &AtomicBool, ordering: Ordering) {
        flag.store(true, ordering); // Needs Release.
    }
    let (data, ready) = (AtomicU32::new(0), AtomicBool::new(false));
    let write = || {
        data.store(7, Relaxed);
        publish(&ready, std::hint::black_box(Relaxed));
    };
    both(write, || assert!(!ready.load(Acquire) || data.load(Relaxed) == 7));
}

/// A stale read can lose the update too, but a pre-emption does that whatever the orderings.
#[test]
fn lost_update() {
    let count = AtomicU32::new(0);
    let add_one = || count.store(count.load(Relaxed) + 1, Relaxed);
    both(add_one, add_one);
    assert_eq!(count.into_inner(), 2);
}
