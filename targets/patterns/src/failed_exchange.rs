//! A `compare_exchange` beside a plain access. One that fails only reads.

use std::hint::black_box;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::thread;

use crate::support::concurrently;

fn exchange_beside(expected: u32, access: fn(*mut u32)) {
    let word = AtomicU32::new(0);
    concurrently(
        || _ = word.compare_exchange(expected, 7, Relaxed, Relaxed),
        || access(word.as_ptr()),
    );
}

fn read(word: *mut u32) {
    // SAFETY: only if no other thread writes.
    black_box(unsafe { *word });
}

#[test]
fn clean() {
    exchange_beside(1, read);
}

/// The two can never be adjacent, so only the trace could accuse them.
#[test]
fn clean_far_apart() {
    let (word, has_read) = (AtomicU32::new(0), AtomicBool::new(false));
    let exchange = || {
        while !has_read.load(Relaxed) {
            thread::yield_now();
        }
        word.compare_exchange(1, 7, Relaxed, Relaxed).unwrap_err();
    };
    concurrently(exchange, || {
        read(word.as_ptr());
        has_read.store(true, Relaxed);
    });
}

#[test]
fn data_race_when_it_succeeds() {
    exchange_beside(0, read);
}

#[test]
fn data_race_with_a_write() {
    // SAFETY: none; this is the race.
    exchange_beside(1, |word| unsafe { *word = black_box(2) });
}
