//! The reader sees a `Relaxed` flag. That publishes the data only with a fence on each side.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, fence};

use crate::support::{Plain, concurrently};

fn run(set: fn(&AtomicBool), is_set: fn(&AtomicBool) -> bool) {
    let (data, ready) = (Plain::new(0), AtomicBool::new(false));
    concurrently(
        || {
            // SAFETY: nobody reads until the flag is set.
            unsafe { *data.get() = 42 };
            set(&ready);
        },
        || {
            if is_set(&ready) {
                // SAFETY: only if `set` releases and `is_set` acquires.
                let seen = unsafe { *data.get() };
                assert_eq!(seen, 42);
            }
        },
    );
}

fn fence_then_store(flag: &AtomicBool) {
    fence(Release);
    flag.store(true, Relaxed);
}

fn load_then_fence(flag: &AtomicBool) -> bool {
    let is_set = flag.load(Relaxed);
    fence(Acquire);
    is_set
}

#[test]
fn data_race_fence_too_late() {
    fn store_then_fence(flag: &AtomicBool) {
        flag.store(true, Relaxed);
        fence(Release);
    }
    run(store_then_fence, load_then_fence);
}

#[test]
fn clean_fence_to_fence() {
    run(fence_then_store, load_then_fence);
}

#[test]
fn clean_fence_to_load() {
    run(fence_then_store, |flag| flag.load(Acquire));
}

#[test]
fn clean_store_to_fence() {
    run(|flag| flag.store(true, Release), load_then_fence);
}
