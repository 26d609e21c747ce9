//! Figure 1 of Sen, "Race Directed Random Testing of Concurrent Programs" (PLDI 2008).
//!
//! Statements 5 and 7 race on `z`, and ERROR1 follows if 7 goes first. Statements 1 and 10 look
//! like a race on `x`, since no lock covers both, but `y` orders them: ERROR2 cannot be reached.

use std::sync::Mutex;

use crate::support::{Plain, concurrently};

#[test]
fn data_race() {
    let (x, y, z) = (Plain::new(0), Mutex::new(0), Plain::new(0));
    concurrently(
        || {
            publish(&x, &y);
            // SAFETY: none; this is the race.
            let seen = unsafe { *z.get() }; // 5
            assert!(seen != 1, "ERROR1"); // 6
        },
        || {
            // SAFETY: none; this is the race.
            unsafe { *z.get() = 1 }; // 7
            consume(&x, &y);
        },
    );
}

/// Without `z`, only the false candidate is left.
#[test]
fn clean() {
    let (x, y) = (Plain::new(0), Mutex::new(0));
    concurrently(|| publish(&x, &y), || consume(&x, &y));
}

fn publish(x: &Plain<i32>, y: &Mutex<i32>) {
    // SAFETY: nobody reads `x` until `y` is 1.
    unsafe { *x.get() = 1 }; // 1
    let mut y = y.lock().unwrap(); // 2
    *y = 1; // 3
    drop(y); // 4
}

fn consume(x: &Plain<i32>, y: &Mutex<i32>) {
    let y = y.lock().unwrap(); // 8
    let published = *y == 1; // 9
    if published {
        // SAFETY: the only write to `x` came before `y` was set.
        let seen = unsafe { *x.get() }; // 10
        assert!(seen == 1, "ERROR2"); // 11
    }
    drop(y); // 14
}
