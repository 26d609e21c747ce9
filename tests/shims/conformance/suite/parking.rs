use std::cell::Cell;

use super::lib::thread;
use super::lib::time::Instant;
use super::parking_lot::{
    Condvar, FairMutex, Mutex, MutexGuard, Once, OnceState, ReentrantMutex, RwLock,
    RwLockUpgradableReadGuard as Upgradable, RwLockWriteGuard, const_mutex,
};
use super::{AGES, BRIEF, case, elsewhere, panics, together};

#[test]
fn mutexes_exclude_and_are_never_poisoned() {
    case(|| {
        let (mutex, fair) = (const_mutex(0), FairMutex::new(0));
        together(3, || {
            *mutex.lock() += 1;
            *fair.try_lock_for(AGES).unwrap() += 1;
        });
        assert!(panics(|| (mutex.lock(), [0][std::hint::black_box(1)])));
        assert_eq!((mutex.into_inner(), fair.into_inner()), (3, 3));
    });
}

#[test]
fn requests_for_a_held_mutex_give_up() {
    case(|| {
        let mutex = Mutex::new(());
        let _guard = mutex.lock();
        let refused = elsewhere(|| {
            let deadline = Instant::now() + BRIEF;
            assert!(mutex.try_lock_until(deadline).is_none() && Instant::now() >= deadline);
            mutex.is_locked() && mutex.try_lock().is_none() && mutex.try_lock_for(BRIEF).is_none()
        });
        assert!(refused.unwrap());
    });
}

#[test]
fn a_guard_can_be_lent_and_mapped() {
    case(|| {
        let mutex = Mutex::new((0, 0));
        let mut guard = mutex.lock();
        MutexGuard::unlocked(&mut guard, || elsewhere(|| mutex.lock().0 = 1)).unwrap();
        MutexGuard::bump(&mut guard);
        *MutexGuard::map(guard, |pair| &mut pair.1) = 2;
        MutexGuard::unlock_fair(mutex.lock());
        assert_eq!(format!("{mutex:?}"), "Mutex { data: (1, 2) }");
    });
}

#[test]
fn bumping_lets_a_waiter_in() {
    case(|| {
        let done = Mutex::new(false);
        thread::scope(|scope| {
            let mut guard = done.lock();
            scope.spawn(|| *done.lock() = true);
            while !*guard {
                MutexGuard::bump(&mut guard);
            }
        });
    });
}

#[test]
fn only_its_holder_enters_a_reentrant_mutex_again() {
    case(|| {
        let mutex = ReentrantMutex::new(Cell::new(0));
        together(2, || {
            let outer = mutex.lock();
            let seen = outer.get();
            assert!(elsewhere(|| mutex.try_lock().is_none()).unwrap());
            mutex.lock().set(seen + 1);
        });
        assert_eq!(mutex.into_inner().get(), 2);
    });
}

#[test]
fn an_upgradable_read_admits_only_readers() {
    case(|| {
        let lock = RwLock::new(0);
        let upgradable = lock.upgradable_read();
        let reading = lock.try_read().unwrap();
        assert!(lock.try_upgradable_read().is_none() && lock.try_write_for(BRIEF).is_none());
        let upgradable = Upgradable::try_upgrade(upgradable).unwrap_err();
        let upgradable = Upgradable::try_upgrade_for(upgradable, BRIEF).unwrap_err();
        drop((reading, lock.read()));
        let writing = Upgradable::upgrade(upgradable);
        assert!(lock.is_locked_exclusive() && lock.try_read_for(BRIEF).is_none());
        let _reading = Upgradable::downgrade(RwLockWriteGuard::downgrade_to_upgradable(writing));
        assert!(lock.try_upgradable_read().is_some() && lock.try_write().is_none());
    });
}

#[test]
fn upgrades_lose_no_update() {
    case(|| {
        let lock = RwLock::new(0);
        together(3, || {
            let mut guard = lock.upgradable_read();
            let seen = *guard;
            guard.with_upgraded(|count| *count = seen + 1);
            drop(guard);
            assert!(*lock.read() > seen);
        });
        assert_eq!(lock.into_inner(), 3);
    });
}

#[test]
fn a_waiting_writer_keeps_out_all_but_recursive_readers() {
    case(|| {
        let lock = RwLock::new(0);
        thread::scope(|scope| {
            let _reading = lock.read();
            scope.spawn(|| *lock.write() = 1);
            while lock.try_read().is_some() {
                thread::yield_now();
            }
            assert_eq!(*lock.read_recursive(), 0);
        });
    });
}

#[test]
fn a_wait_ends_only_by_a_notification_or_its_timeout() {
    case(|| {
        let (ready, changed) = (Mutex::new(false), Condvar::new());
        assert_eq!((changed.notify_one(), changed.notify_all()), (false, 0));
        thread::scope(|scope| {
            let mut guard = ready.lock();
            assert!(changed.wait_for(&mut guard, BRIEF).timed_out());
            assert!(changed.wait_while_for(&mut guard, |_| true, BRIEF).timed_out());
            scope.spawn(|| {
                *ready.lock() = true;
                assert!(changed.notify_one());
            });
            changed.wait(&mut guard);
            assert!(*guard);
        });
    });
}

#[test]
fn a_once_tells_its_state() {
    case(|| {
        let once = Once::new();
        assert_eq!(once.state(), OnceState::New);
        assert!(panics(|| once.call_once(|| panic!("on purpose"))));
        assert_eq!(once.state(), OnceState::Poisoned);
        once.call_once_force(|before| {
            assert!(before.poisoned());
            assert_eq!(once.state(), OnceState::InProgress);
        });
        assert_eq!(format!("{once:?}"), "Once { state: Done }");
    });
}
