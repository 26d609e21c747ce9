use std::panic::{RefUnwindSafe, UnwindSafe};
use std::time::Duration;

use super::lib::sync::{Barrier, Condvar, Mutex, RwLock, RwLockWriteGuard, TryLockError};
use super::lib::thread;
use super::lib::time::Instant;
use super::{AGES, BRIEF, case, elsewhere, lib, panics, together};

#[test]
fn the_auto_traits_are_there() {
    fn shareable<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
    use lib::sync::{Arc, LazyLock, Once, OnceLock, Weak, atomic, mpsc};
    shareable::<(Mutex<std::cell::Cell<u8>>, RwLock<u8>, Condvar, Barrier)>();
    shareable::<(Arc<u8>, Weak<u8>, Once, OnceLock<u8>, LazyLock<u8>)>();
    shareable::<(atomic::AtomicPtr<u8>, mpsc::Sender<u8>, mpsc::SyncSender<u8>)>();
}

#[test]
fn a_mutex_excludes() {
    case(|| {
        let count = Mutex::new(0);
        together(3, || {
            let mut count = count.lock().unwrap();
            let seen = *count;
            thread::yield_now();
            *count = seen + 1;
        });
        let guard = count.try_lock().unwrap();
        assert!(elsewhere(|| matches!(count.try_lock(), Err(TryLockError::WouldBlock))).unwrap());
        assert_eq!(format!("{guard} {guard:?}"), "3 3");
    });
}

#[test]
fn locks_print_their_data_if_they_are_free() {
    case(|| {
        let (mutex, lock) = (Mutex::new([1]), RwLock::new(2));
        let mutex: &Mutex<[u8]> = &mutex;
        assert_eq!(format!("{mutex:?}"), "Mutex { data: [1], poisoned: false, .. }");
        assert_eq!(format!("{lock:?}"), "RwLock { data: 2, poisoned: false, .. }");
        let _guards = (mutex.lock(), lock.write());
        assert!(format!("{mutex:?}").contains("<locked>"));
        assert!(format!("{lock:?}").contains("<locked>"));
    });
}

#[test]
fn a_panic_poisons_a_mutex_until_that_is_cleared() {
    case(|| {
        let mut mutex = Mutex::new(1);
        let fail = |mutex: &Mutex<u8>| {
            let _guard = mutex.lock();
            panic!("on purpose");
        };
        assert!(elsewhere(|| fail(&mutex)).is_err());
        assert!(mutex.is_poisoned() && mutex.get_mut().is_err());
        assert!(matches!(mutex.try_lock(), Err(TryLockError::Poisoned(_))));
        assert_eq!(*mutex.lock().unwrap_err().into_inner(), 1);
        mutex.clear_poison();
        assert!(mutex.lock().is_ok());
        assert!(panics(|| fail(&mutex)));
        assert_eq!(mutex.into_inner().unwrap_err().into_inner(), 1);
    });
}

#[test]
fn a_lock_taken_while_unwinding_is_not_poisoned() {
    struct Counts<'a>(&'a Mutex<u8>);
    impl Drop for Counts<'_> {
        fn drop(&mut self) {
            *self.0.lock().unwrap() += 1;
        }
    }
    case(|| {
        let mutex = Mutex::new(0);
        assert!(panics(|| {
            let _counts = Counts(&mutex);
            panic!("on purpose");
        }));
        assert_eq!(mutex.into_inner().unwrap(), 1);
    });
}

#[test]
fn readers_share_and_a_writer_does_not() {
    case(|| {
        let (lock, all_reading) = (RwLock::new(0), Barrier::new(2));
        together(2, || {
            let _guard = lock.read().unwrap();
            all_reading.wait();
            assert!(matches!(lock.try_write(), Err(TryLockError::WouldBlock)));
        });
        together(2, || *lock.write().unwrap() += 1);
        let writing = lock.try_write().unwrap();
        assert!(matches!(lock.try_read(), Err(TryLockError::WouldBlock)));
        let reading = RwLockWriteGuard::downgrade(writing);
        assert_eq!((*reading, elsewhere(|| *lock.read().unwrap()).unwrap()), (2, 2));
    });
}

#[test]
fn only_a_writer_poisons() {
    case(|| {
        let lock = RwLock::new(0);
        assert!(panics(|| (lock.read(), [0][std::hint::black_box(1)])));
        assert!(!lock.is_poisoned());
        assert!(panics(|| (lock.write(), [0][std::hint::black_box(1)])));
        assert!(lock.read().is_err() && lock.write().is_err());
        lock.clear_poison();
        assert!(lock.into_inner().is_ok());
    });
}

#[test]
fn notifications_reach_waiters() {
    case(|| {
        let (turn, changed) = (Mutex::new(0), Condvar::new());
        thread::scope(|scope| {
            for own in 0..3 {
                let (turn, changed) = (&turn, &changed);
                scope.spawn(move || {
                    *changed.wait_while(turn.lock().unwrap(), |turn| *turn != own).unwrap() += 1;
                    changed.notify_all();
                });
            }
            let waited = changed.wait_timeout_while(turn.lock().unwrap(), AGES, |turn| *turn < 3);
            assert!(!waited.unwrap().1.timed_out());
        });
    });
}

#[test]
fn a_wait_times_out_no_sooner_than_it_should() {
    case(|| {
        let (mutex, never) = (Mutex::new(()), Condvar::new());
        let start = Instant::now();
        let waited = never.wait_timeout_while(mutex.lock().unwrap(), BRIEF, |()| true).unwrap();
        assert!(waited.1.timed_out() && start.elapsed() >= BRIEF);
        let mut waited = never.wait_timeout(waited.0, Duration::ZERO).unwrap();
        while !waited.1.timed_out() {
            waited = never.wait_timeout(waited.0, Duration::ZERO).unwrap();
        }
    });
}

#[test]
fn a_waiter_learns_of_poison() {
    case(|| {
        let (mutex, changed) = (Mutex::new(()), Condvar::new());
        thread::scope(|scope| {
            let guard = mutex.lock().unwrap();
            let poisoner = scope.spawn(|| {
                let _guard = mutex.lock();
                changed.notify_one();
                panic!("on purpose");
            });
            assert!(changed.wait_timeout_while(guard, Duration::MAX, |()| true).is_err());
            assert!(poisoner.join().is_err());
        });
    });
}

#[test]
fn a_barrier_has_one_leader_a_round() {
    case(|| {
        let (barrier, arrived) = (Barrier::new(3), Mutex::new(0));
        let round = |number: u8| {
            *arrived.lock().unwrap() += 1;
            let leads = barrier.wait().is_leader();
            assert!(*arrived.lock().unwrap() >= 3 * number);
            leads
        };
        let leads = together(3, || [1, 2].map(round));
        assert_eq!([0, 1].map(|round| leads.iter().filter(|own| own[round]).count()), [1, 1]);
        assert!(Barrier::new(0).wait().is_leader() && Barrier::new(1).wait().is_leader());
    });
}
