//! What the primitives of `std` do order, and what they do not.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, fence};
use std::sync::{Arc, Barrier, Mutex, OnceLock, mpsc};
use std::thread;

use crate::support::both;

#[test]
fn clean_relaxed_counters_that_a_join_orders() {
    let counts = [0, 0].map(AtomicU32::new);
    let count = || counts.iter().for_each(|count| _ = count.fetch_add(1, Relaxed));
    thread::scope(|scope| (0..2).for_each(|_| _ = scope.spawn(count)));
    assert_eq!(counts.each_ref().map(|count| count.load(Relaxed)), [2, 2]);
}

#[test]
fn clean_relaxed_stores_that_a_channel_and_a_lock_order() {
    let shared = Arc::new(([0, 0].map(AtomicU32::new), Barrier::new(2), Mutex::new(())));
    let (theirs, (sender, receiver)) = (shared.clone(), mpsc::channel());
    thread::spawn(move || {
        let (values, barrier, lock) = &*theirs;
        values[0].store(1, Relaxed);
        sender.send(()).unwrap();
        let _guard = lock.lock().unwrap();
        barrier.wait();
        values[1].store(1, Relaxed);
    });
    let (values, barrier, lock) = &*shared;
    receiver.recv().unwrap();
    assert_eq!(values[0].load(Relaxed), 1);
    barrier.wait();
    let _guard = lock.lock().unwrap();
    assert_eq!(values.each_ref().map(|value| value.load(Relaxed)), [1, 1]);
}

/// `strong_count` is a `Relaxed` load, so the reader may see that the writer has dropped its
/// reference, and then miss its store.
fn message_by_a_reference_count(has_fence: bool) {
    let data = Arc::new(AtomicU32::new(0));
    let theirs = Arc::clone(&data);
    let receive = || {
        if Arc::strong_count(&data) == 1 {
            if has_fence {
                fence(Acquire);
            }
            assert_eq!(data.load(Relaxed), 1);
        }
    };
    both(move || theirs.store(1, Relaxed), receive);
}

#[test]
fn panic_reference_count() {
    message_by_a_reference_count(false);
}

#[test]
fn clean_reference_count() {
    message_by_a_reference_count(true);
}

/// Store buffering in which one of the flags is a `OnceLock`.
fn once_lock(between: fn()) {
    let (cell, flag) = (OnceLock::new(), AtomicU32::new(0));
    let look = || {
        flag.store(1, Release);
        between();
        cell.get().is_some()
    };
    let set = || {
        cell.set(()).unwrap();
        between();
        flag.load(Acquire) == 1
    };
    assert_ne!(both(look, set), (false, false));
}

#[test]
fn panic_once_lock() {
    once_lock(|| ());
}

#[test]
fn clean_once_lock() {
    once_lock(|| fence(SeqCst));
}

/// Store buffering in which one of the flags is a lock: a thread that finds it taken leaves its
/// work to the holder, who misses it.
fn try_lock(between: fn()) {
    let (lock, flag) = (Mutex::new(()), AtomicU32::new(0));
    let held = lock.lock().unwrap();
    thread::scope(|scope| {
        let other = scope.spawn(|| {
            flag.store(1, Release);
            between();
            lock.try_lock().is_ok()
        });
        drop(held);
        between();
        let has_seen = flag.load(Acquire) == 1;
        assert!(other.join().unwrap() || has_seen);
    });
}

#[test]
fn panic_try_lock() {
    try_lock(|| ());
}

#[test]
fn clean_try_lock() {
    try_lock(|| fence(SeqCst));
}
