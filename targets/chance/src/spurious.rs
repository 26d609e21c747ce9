//! Waits and weak exchanges, with and without a loop that outlasts any spurious ending.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Condvar, Mutex};
use std::thread;

use crate::both;

const ENDLESS: usize = usize::MAX;

fn exchange(tries: usize) {
    let is_taken = AtomicBool::new(false);
    let take = || {
        let mut wanted = (0..tries).take_while(|_| !is_taken.load(SeqCst));
        wanted.any(|_| is_taken.compare_exchange_weak(false, true, SeqCst, SeqCst).is_ok())
    };
    let (first, second) = both(take, take);
    assert!(first != second);
}

#[test]
fn inconclusive_one_weak_exchange() {
    exchange(1);
}

#[test]
fn inconclusive_a_few_weak_exchanges() {
    exchange(3);
}

#[test]
fn verified_weak_exchange() {
    exchange(ENDLESS);
}

#[test]
fn verified_weak_exchange_from_the_value_that_it_found() {
    let count = AtomicU32::new(0);
    let add = || {
        let mut seen = count.load(SeqCst);
        while let Err(found) = count.compare_exchange_weak(seen, seen + 1, SeqCst, SeqCst) {
            seen = found;
        }
    };
    both(add, add);
    assert_eq!(count.into_inner(), 2);
}

fn condvar(tries: usize) {
    let (is_ready, changed) = (Mutex::new(false), Condvar::new());
    let signal = || {
        *is_ready.lock().unwrap() = true;
        changed.notify_one();
    };
    both(signal, || {
        let (mut is_ready, mut tries) = (is_ready.lock().unwrap(), 0..tries);
        while !*is_ready && tries.next().is_some() {
            is_ready = changed.wait(is_ready).unwrap();
        }
        assert!(*is_ready);
    });
}

#[test]
fn inconclusive_condvar() {
    condvar(1);
}

#[test]
fn verified_condvar() {
    condvar(ENDLESS);
}

fn park(tries: usize) {
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        let waiter = scope.spawn(|| {
            (0..tries).take_while(|_| !is_done.load(SeqCst)).for_each(|_| thread::park());
            assert!(is_done.load(SeqCst));
        });
        is_done.store(true, SeqCst);
        waiter.thread().unpark();
    });
}

#[test]
fn inconclusive_park() {
    park(1);
}

#[test]
fn verified_park() {
    park(ENDLESS);
}
