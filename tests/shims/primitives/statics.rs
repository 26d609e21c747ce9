//! What one run leaves to the next, and to other tests.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use racefuzz::sync::{LazyLock, Mutex, Once, OnceLock, RwLock};
use racefuzz::{Kind, parking_lot, thread};

use super::{both, finds, passes};

#[test]
fn once_statics_start_fresh_in_each_run_of_each_test() {
    static ONCE: Once = Once::new();
    static PARKING_ONCE: parking_lot::Once = parking_lot::Once::new();
    static CELL: OnceLock<u8> = OnceLock::new();
    static LOG: LazyLock<Mutex<Vec<u8>>> = LazyLock::new(Mutex::default);
    let body = || {
        assert!(!ONCE.is_completed() && !PARKING_ONCE.state().done() && CELL.get().is_none());
        let initialise = || {
            ONCE.call_once(|| LOG.lock().unwrap().push(1));
            PARKING_ONCE.call_once(|| LOG.lock().unwrap().push(2));
            CELL.get_or_init(|| 3);
        };
        both(initialise, initialise);
        assert_eq!(*LOG.lock().unwrap(), [1, 2]);
    };
    std::thread::scope(|scope| (0..2).for_each(|_| _ = scope.spawn(|| passes(body))));
    assert!(!ONCE.is_completed() && CELL.get().is_none() && LOG.lock().unwrap().is_empty());
}

#[test]
fn a_campaign_sees_what_was_set_before_it_and_not_during_it() {
    static BEFORE: OnceLock<u8> = OnceLock::new();
    static DURING: OnceLock<u8> = OnceLock::new();
    BEFORE.set(1).unwrap();
    passes(|| {
        assert_eq!((BEFORE.get(), DURING.get()), (Some(&1), None));
        std::thread::spawn(|| DURING.set(2)).join().unwrap().ok();
        both(|| (), || ());
    });
}

#[test]
fn a_once_lock_that_outlives_runs_drops_all_their_values() {
    let value = std::sync::Arc::new(());
    let mut cell = std::sync::Arc::new(OnceLock::new());
    let captured = (cell.clone(), value.clone());
    passes(move || both(|| captured.0.set(captured.1.clone()).unwrap(), || ()));
    // The campaign's thread may be the last to let go of the closure.
    while std::sync::Arc::get_mut(&mut cell).is_none() {
        std::thread::yield_now();
    }
    assert!(std::sync::Arc::strong_count(&value) > 2);
    drop(cell);
    assert!(std::sync::Arc::strong_count(&value) <= 2);
}

#[test]
fn poison_ends_with_its_run() {
    static MUTEX: Mutex<()> = Mutex::new(());
    static LOCK: RwLock<()> = RwLock::new(());
    passes(|| {
        let failing = thread::spawn(|| {
            let _guards = (MUTEX.lock().unwrap(), LOCK.write().unwrap());
            panic!("on purpose");
        });
        assert!(failing.join().unwrap_err().downcast_ref() == Some(&"on purpose"));
        assert!(MUTEX.is_poisoned() && LOCK.is_poisoned());
    });
    assert!(!MUTEX.is_poisoned() && !LOCK.is_poisoned());
}

#[test]
fn one_threads_unwinding_poisons_no_other_threads_lock() {
    passes(|| {
        let (own, other) = (Mutex::new(()), Mutex::new(()));
        thread::scope(|scope| {
            let failing = scope.spawn(|| {
                let _guard = other.lock();
                panic!("on purpose");
            });
            (0..3).for_each(|_| drop(own.lock().unwrap()));
            assert!(failing.join().is_err());
        });
        assert!(!own.is_poisoned() && other.is_poisoned());
    });
}

#[test]
fn a_deadlock_leaves_static_locks_free() {
    static FIRST: Mutex<()> = Mutex::new(());
    static SECOND: RwLock<()> = RwLock::new(());
    static THIRD: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    finds(Kind::Deadlock, || {
        thread::spawn(|| parking_lot::Condvar::new().wait(&mut THIRD.lock()));
        both(|| drop((FIRST.lock(), SECOND.write())), || drop((SECOND.read(), FIRST.lock())));
    });
    assert!(FIRST.try_lock().is_ok() && SECOND.try_write().is_ok() && !THIRD.is_locked());
}

#[test]
fn a_guard_that_is_lent_has_its_lock_back_before_it_is_dropped() {
    static MUTEX: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    struct Holding;
    impl Drop for Holding {
        fn drop(&mut self) {
            assert!(MUTEX.is_locked());
        }
    }
    passes(|| {
        thread::spawn(|| {
            let mut guard = MUTEX.lock();
            let _holding = Holding;
            loop {
                parking_lot::MutexGuard::bump(&mut guard);
                thread::yield_now();
            }
        });
        drop(MUTEX.lock());
    });
    assert!(!MUTEX.is_locked());
}

#[test]
fn a_static_mutex_excludes_across_campaigns_and_real_threads() {
    static MUTEX: Mutex<()> = Mutex::new(());
    static INSIDE: AtomicUsize = AtomicUsize::new(0);
    fn visit() {
        let _guard = MUTEX.lock().unwrap();
        assert_eq!(INSIDE.fetch_add(1, SeqCst), 0);
        thread::yield_now();
        INSIDE.fetch_sub(1, SeqCst);
    }
    std::thread::scope(|scope| {
        (0..2).for_each(|_| _ = scope.spawn(|| passes(|| both(visit, visit))));
        (0..300).for_each(|_| visit());
    });
}
