//! Two accesses in the wrong order, or in none.

use std::cell::UnsafeCell;
use std::hint::black_box;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};

use crate::together;

#[derive(Default)]
struct Plain(UnsafeCell<u32>);

// SAFETY: none; racing on the value is the point.
unsafe impl Sync for Plain {}

impl Plain {
    fn get(&self) -> *mut u32 {
        self.0.get()
    }
}

#[test]
fn unguarded() {
    let data = Plain::default();
    // SAFETY: none; this is the race.
    let write = || unsafe { *data.get() = 1 };
    // SAFETY: none; this is the race.
    let read = || _ = black_box(unsafe { *data.get() });
    together(("writer", write), ("reader", read));
}

#[test]
fn relaxed_flag() {
    let (data, ready) = (Plain::default(), AtomicBool::new(false));
    let publish = || {
        // SAFETY: nobody reads until the flag is set.
        unsafe { *data.get() = 1 };
        ready.store(true, Relaxed);
    };
    let consume = || {
        if ready.load(Acquire) {
            // SAFETY: none, since the store does not release.
            black_box(unsafe { *data.get() });
        }
    };
    together(("writer", publish), ("reader", consume));
}

/// The porter has so much to do first that only a directed run lets it win.
#[test]
fn late_store() {
    let (chores, closed) = (AtomicU32::new(0), AtomicBool::new(false));
    let close = || {
        (0..5000).for_each(|_| _ = chores.fetch_add(1, SeqCst));
        closed.store(true, SeqCst);
    };
    let enter = || {
        println!("trying the door");
        assert!(!closed.load(SeqCst), "the door is closed");
    };
    together(("porter", close), ("guest", enter));
}
