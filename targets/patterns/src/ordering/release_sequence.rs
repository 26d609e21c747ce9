//! A third thread advances the state between the `Release` store and the `Acquire` load. Its
//! read-modify-write continues the release sequence; its separate store ends it.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread;

use crate::support::Plain;

const EMPTY: u8 = 0;
const WRITTEN: u8 = 1;
const FORWARDED: u8 = 2;

fn run(forward: fn(&AtomicU8)) {
    let (data, state) = (Plain::new(0), AtomicU8::new(EMPTY));
    let wait_for = |wanted, ordering| {
        while state.load(ordering) != wanted {
            thread::yield_now();
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            // SAFETY: nobody reads while the state is `EMPTY`.
            unsafe { *data.get() = 42 };
            state.store(WRITTEN, Release);
        });
        scope.spawn(|| {
            wait_for(WRITTEN, Relaxed);
            forward(&state);
        });
        scope.spawn(|| {
            // Polling with `Acquire` could read `WRITTEN`, and synchronise without the sequence.
            wait_for(FORWARDED, Relaxed);
            assert_eq!(state.load(Acquire), FORWARDED);
            // SAFETY: only if `forward` continues the release sequence.
            let seen = unsafe { *data.get() };
            assert_eq!(seen, 42);
        });
    });
}

#[test]
fn data_race() {
    run(|state| state.store(FORWARDED, Relaxed));
}

#[test]
fn clean() {
    run(|state| assert_eq!(state.swap(FORWARDED, Relaxed), WRITTEN));
}
