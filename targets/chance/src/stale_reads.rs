//! Tests that pass under every interleaving, and of which some can fail on a stale read.

use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, fence};
use std::sync::{Arc, Barrier, Mutex, OnceLock, mpsc};
use std::thread;

use crate::both;

fn store_buffering(store: Ordering, between: Ordering, load: Ordering) {
    let flags = [0, 0].map(AtomicU32::new);
    let enter = |own: usize| {
        flags[own].store(1, store);
        fence(between);
        flags[1 - own].load(load)
    };
    assert_ne!(both(|| enter(0), || enter(1)), (0, 0));
}

#[test]
fn inconclusive_store_buffering() {
    store_buffering(Release, Release, Acquire);
}

#[test]
fn verified_store_buffering() {
    store_buffering(SeqCst, Release, SeqCst);
    store_buffering(Relaxed, SeqCst, Relaxed);
}

fn seqlock(store: Ordering, load: Ordering) {
    let (version, halves) = (AtomicU32::new(0), [0, 0].map(AtomicU32::new));
    let write = || {
        version.store(1, Relaxed);
        halves.iter().for_each(|half| half.store(7, store));
        version.store(2, Release);
    };
    both(write, || {
        let (before, seen) = (version.load(Acquire), halves.each_ref().map(|half| half.load(load)));
        assert!(before == 1 || version.load(Relaxed) != before || seen[0] == seen[1]);
    });
}

#[test]
fn inconclusive_seqlock() {
    seqlock(Relaxed, Relaxed);
}

#[test]
fn verified_seqlock() {
    seqlock(Release, Acquire);
}

#[test]
fn verified_relaxed_counters_that_a_join_orders() {
    let counts = [0, 0].map(AtomicU32::new);
    let count = || counts.iter().for_each(|count| _ = count.fetch_add(1, Relaxed));
    thread::scope(|scope| (0..2).for_each(|_| _ = scope.spawn(count)));
    assert_eq!(counts.each_ref().map(|count| count.load(Relaxed)), [2, 2]);
}

#[test]
fn verified_relaxed_stores_that_the_primitives_of_std_order() {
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

#[test]
fn inconclusive_message_by_a_reference_count() {
    let data = Arc::new(AtomicU32::new(0));
    let theirs = Arc::clone(&data);
    let receive = || assert!(Arc::strong_count(&data) > 1 || data.load(Relaxed) == 1);
    both(move || theirs.store(1, Relaxed), receive);
}

#[test]
fn inconclusive_store_buffering_with_a_once_lock() {
    let (cell, flag) = (OnceLock::new(), AtomicU32::new(0));
    let look = || {
        flag.store(1, Release);
        cell.get().is_some()
    };
    assert_ne!(both(look, || cell.set(()).is_ok() && flag.load(Acquire) == 1), (false, false));
}

#[test]
fn inconclusive_store_buffering_with_a_lock() {
    let (lock, flag) = (Mutex::new(()), AtomicU32::new(0));
    let held = lock.lock().unwrap();
    thread::scope(|scope| {
        let other = scope.spawn(|| {
            flag.store(1, Release);
            lock.try_lock().is_ok()
        });
        drop(held);
        let has_seen = flag.load(Acquire) == 1;
        assert!(other.join().unwrap() || has_seen);
    });
}
