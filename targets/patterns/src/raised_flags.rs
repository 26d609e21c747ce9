//! Mutual exclusion by flags. If both threads raise theirs before either looks, both spin for ever.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

use crate::support::{Plain, concurrently};

#[derive(Default)]
struct Flags {
    raised: [AtomicBool; 2],
    gives_way: AtomicUsize,
}

fn run(wait_for_turn: fn(&Flags, usize)) {
    let (flags, count) = (Flags::default(), Plain::new(0));
    let increment = |me: usize| {
        flags.raised[me].store(true, SeqCst);
        wait_for_turn(&flags, me);
        // SAFETY: both protocols let at most one thread in at a time.
        unsafe { *count.get() += 1 };
        flags.raised[me].store(false, SeqCst);
    };
    concurrently(|| increment(0), || increment(1));
    assert_eq!(count.into_inner(), 2);
}

#[test]
fn livelock() {
    run(|flags, me| {
        while flags.raised[1 - me].load(SeqCst) {
            thread::yield_now();
        }
    });
}

/// Peterson's algorithm: the later thread gives way.
#[test]
fn clean() {
    run(|flags, me| {
        flags.gives_way.store(me, SeqCst);
        while flags.raised[1 - me].load(SeqCst) && flags.gives_way.load(SeqCst) == me {
            thread::yield_now();
        }
    });
}
