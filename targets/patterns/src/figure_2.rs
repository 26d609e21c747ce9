//! Figure 2 of Sen, "Race Directed Random Testing of Concurrent Programs" (PLDI 2008).
//!
//! Statement 8, at the end of a long thread, races with statement 10, at the start of a short one.
//! ERROR follows if 8 goes first.

use std::hint::black_box;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use crate::support::{Plain, concurrently};

#[test]
fn data_race_10() {
    race_after(10);
}

#[test]
fn data_race_10000() {
    race_after(10_000);
}

/// A join puts the write before the read.
#[test]
fn clean() {
    let (x, lock) = (Plain::new(0), Mutex::new(()));
    thread::scope(|scope| {
        scope.spawn(|| thread_2(&x, &lock)).join().unwrap();
        scope.spawn(|| thread_1(&x, &lock, 10));
    });
}

fn race_after(statements: usize) {
    let (x, lock) = (Plain::new(0), Mutex::new(()));
    concurrently(|| thread_1(&x, &lock, statements), || thread_2(&x, &lock));
}

fn thread_1(x: &Plain<i32>, lock: &Mutex<()>, statements: usize) {
    let guard = lock.lock().unwrap(); // 1
    work(statements); // 2 to 6
    drop(guard); // 7

    // SAFETY: only if `thread_2` has been joined; otherwise this is the race.
    let seen = unsafe { *x.get() }; // 8
    assert!(seen != 0, "ERROR"); // 9
}

fn thread_2(x: &Plain<i32>, lock: &Mutex<()>) {
    // SAFETY: only if `thread_1` has not started; otherwise this is the race.
    unsafe { *x.get() = 1 }; // 10
    let guard = lock.lock().unwrap(); // 11
    work(1); // 12
    drop(guard); // 13
}

/// Atomic operations that have nothing to do with the race, and that the optimiser must keep.
fn work(statements: usize) {
    let done = AtomicUsize::new(0);
    let done = black_box(&done);
    for _ in 0..statements {
        done.fetch_add(1, SeqCst);
    }
}
