//! A sequence lock. The reader sees one half of the new value and the other of the old, and its
//! second look at the version misses the store that began the write.

use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, fence};

use crate::support::both;

fn run(store: Ordering, load: Ordering, has_fences: bool) {
    let (version, halves) = (AtomicU32::new(0), [0, 0].map(AtomicU32::new));
    let write = || {
        version.store(1, Relaxed);
        if has_fences {
            fence(Release);
        }
        halves.iter().for_each(|half| half.store(7, store));
        version.store(2, Release);
    };
    let read = || {
        let before = version.load(Acquire);
        let seen = halves.each_ref().map(|half| half.load(load));
        if has_fences {
            fence(Acquire);
        }
        if before != 1 && version.load(Relaxed) == before {
            assert_eq!(seen[0], seen[1]);
        }
    };
    both(write, read);
}

#[test]
fn panic() {
    run(Relaxed, Relaxed, false);
}

#[test]
fn clean() {
    run(Release, Acquire, false);
}

#[test]
fn clean_fences() {
    run(Relaxed, Relaxed, true);
}
