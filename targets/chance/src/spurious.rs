//! Waits and weak exchanges, with and without a loop that outlasts any spurious ending.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU16, AtomicU32, AtomicU64};
use std::sync::{Condvar, Mutex};
use std::time::Duration;
use std::{ptr, thread};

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
fn insufficient_one_weak_exchange() {
    exchange(1);
}

#[test]
fn insufficient_a_few_weak_exchanges() {
    let word = AtomicU32::new(0);
    let set = || (0..5).any(|_| word.compare_exchange_weak(0, 1, SeqCst, SeqCst).is_ok());
    assert!(both(set, || ()).0);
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

/// A failure gives the true value and writes nothing, at each width.
#[test]
fn verified_weak_exchanges_that_may_fail() {
    macro_rules! check {
        ($atomic:ty, $old:expr, $new:expr) => {{
            let word = <$atomic>::new($old);
            let result = word.compare_exchange_weak($old, $new, SeqCst, SeqCst);
            let after = word.load(SeqCst);
            assert!([(Ok($old), $new), (Err($old), $old)].contains(&(result, after)));
        }};
    }
    let narrow = || {
        check!(AtomicBool, false, true);
        check!(AtomicU16, u16::MAX, 1);
    };
    both(narrow, || {
        check!(AtomicU64, 1 << 40, 1);
        check!(AtomicPtr<u8>, ptr::null_mut(), ptr::dangling_mut());
    });
}

#[test]
fn verified_strong_exchange_made_of_weak_ones() {
    let leader = AtomicU32::new(0);
    let claim = || loop {
        match leader.compare_exchange_weak(0, 1, SeqCst, SeqCst) {
            Err(0) => {}
            result => return result.is_ok(),
        }
    };
    let (first, second) = both(claim, claim);
    assert!(first != second);
}

/// Either failure alone is harmless, so only the search of both together finds this.
#[test]
fn insufficient_two_exchanges_that_fail_together() {
    let set = || AtomicBool::new(false).compare_exchange_weak(false, true, SeqCst, SeqCst).is_ok();
    assert_ne!(both(set, set), (false, false));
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
fn insufficient_condvar() {
    condvar(1);
}

#[test]
fn verified_condvar() {
    condvar(ENDLESS);
}

#[test]
fn verified_condvar_that_loops_by_itself() {
    let (is_ready, changed) = (Mutex::new(false), Condvar::new());
    let signal = || {
        *is_ready.lock().unwrap() = true;
        changed.notify_one();
    };
    both(signal, || assert!(*changed.wait_while(is_ready.lock().unwrap(), |it| !*it).unwrap()));
}

#[test]
fn insufficient_timed_wait_that_is_taken_to_time_out() {
    let (lock, never) = (Mutex::new(()), Condvar::new());
    let wait = || never.wait_timeout(lock.lock().unwrap(), Duration::from_secs(1)).unwrap().1;
    assert!(both(wait, || ()).0.timed_out());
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
fn insufficient_park() {
    park(1);
}

#[test]
fn verified_park() {
    park(ENDLESS);
}
