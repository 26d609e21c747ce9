//! Every way of taking parking_lot's locks.

use std::thread;
use std::time::Duration;

const MOMENT: Duration = Duration::from_millis(10);
const HOUR: Duration = Duration::from_secs(3600);

/// Runs `work` on `count` threads, which it tells apart by number, and waits for them all.
fn on_threads(count: usize, work: impl Fn(usize) + Sync) {
    let work = &work;
    thread::scope(|scope| {
        for number in 0..count {
            scope.spawn(move || work(number));
        }
    });
}

/// Three threads count under a mutex.
mod mutex {
    use parking_lot::{Mutex, MutexGuard};

    use super::*;

    fn count(increment: fn(&Mutex<u32>)) {
        let counter = Mutex::new(0);
        on_threads(3, |_| increment(&counter));
        assert_eq!(counter.into_inner(), 3, "an update was lost");
    }

    #[test]
    fn clean() {
        count(|counter| *counter.lock() += 1);
    }

    #[test]
    fn panic_lost_update() {
        count(|counter| {
            let seen = *counter.lock();
            *counter.lock() = seen + 1;
        });
    }

    #[test]
    fn clean_try() {
        count(|counter| *counter.try_lock().unwrap_or_else(|| counter.lock()) += 1);
    }

    #[test]
    fn clean_timed() {
        count(|counter| *counter.try_lock_for(HOUR).unwrap() += 1);
    }

    #[test]
    fn clean_timed_out() {
        let lock = Mutex::new(());
        let _held = lock.lock();
        on_threads(2, |_| assert!(lock.try_lock_for(MOMENT).is_none()));
    }

    #[test]
    fn clean_fair() {
        count(|counter| {
            let mut guard = counter.lock();
            MutexGuard::bump(&mut guard);
            *guard += 1;
            MutexGuard::unlock_fair(guard);
        });
    }
}

/// Two threads count under a read/write lock while a third reads.
mod rw_lock {
    use parking_lot::{RwLock, RwLockUpgradableReadGuard, RwLockWriteGuard};

    use super::*;

    fn count(increment: fn(&RwLock<u32>)) {
        let counter = RwLock::new(0);
        on_threads(3, |number| match number {
            0 => assert!(*counter.read() <= 2),
            _ => increment(&counter),
        });
        assert_eq!(counter.into_inner(), 2, "an update was lost");
    }

    #[test]
    fn clean() {
        count(|counter| *counter.write() += 1);
    }

    #[test]
    fn panic_lost_update() {
        count(|counter| {
            let seen = *counter.read();
            *counter.write() = seen + 1;
        });
    }

    #[test]
    fn clean_try() {
        count(|counter| {
            assert!(counter.try_read().is_none_or(|seen| *seen < 2));
            *counter.try_write().unwrap_or_else(|| counter.write()) += 1;
        });
    }

    #[test]
    fn clean_timed() {
        count(|counter| {
            assert!(*counter.try_read_for(HOUR).unwrap() < 2);
            *counter.try_write_for(HOUR).unwrap() += 1;
        });
    }

    #[test]
    fn clean_timed_out() {
        let lock = RwLock::new(());
        let _held = lock.read();
        on_threads(2, |_| assert!(lock.try_write_for(MOMENT).is_none()));
    }

    #[test]
    fn clean_upgradable() {
        count(|counter| {
            let guard = counter.upgradable_read();
            let next = *guard + 1;
            let mut guard = RwLockUpgradableReadGuard::upgrade(guard);
            *guard = next;
            assert_eq!(*RwLockWriteGuard::downgrade(guard), next);
        });
    }

    #[test]
    fn clean_fair() {
        count(|counter| {
            let mut guard = counter.write();
            *guard += 1;
            RwLockWriteGuard::unlock_fair(guard);
        });
    }
}

/// Waits on a condition variable, whose notifications move waiters to the mutex's queue.
mod condvar {
    use parking_lot::{Condvar, Mutex};

    use super::*;

    /// Notifies with the lock held, so that the waiters are requeued rather than woken.
    #[test]
    fn clean_notify_all() {
        let (turn, changed) = (Mutex::new(0), Condvar::new());
        on_threads(3, |number| {
            let mut turn = turn.lock();
            changed.wait_while(&mut turn, |turn| *turn != number);
            *turn += 1;
            changed.notify_all();
        });
        assert_eq!(turn.into_inner(), 3);
    }

    #[test]
    fn clean_notify_one() {
        let (ready, changed) = (Mutex::new(false), Condvar::new());
        on_threads(2, |number| {
            if number == 0 {
                let wait = changed.wait_while_for(&mut ready.lock(), |ready| !*ready, HOUR);
                assert!(!wait.timed_out());
            } else {
                *ready.lock() = true;
                changed.notify_one();
            }
        });
    }

    #[test]
    fn clean_timed_out() {
        let (lock, never) = (Mutex::new(()), Condvar::new());
        on_threads(2, |_| assert!(never.wait_for(&mut lock.lock(), MOMENT).timed_out()));
    }
}

/// Each thread takes its first lock before the other takes its second.
mod lock_cycle {
    use parking_lot::Mutex;

    use super::*;

    fn run(orders: [[usize; 2]; 2]) {
        let locks = [Mutex::new(()), Mutex::new(())];
        on_threads(2, |number| {
            let [first, second] = orders[number];
            let _first = locks[first].lock();
            let _second = locks[second].lock();
        });
    }

    #[test]
    fn deadlock() {
        run([[0, 1], [1, 0]]);
    }

    #[test]
    fn clean() {
        run([[0, 1], [0, 1]]);
    }
}
