//! `parking_lot`'s primitives.

use super::lib::time::Instant;
use super::parking_lot::{
    Condvar, Mutex, MutexGuard, Once, ReentrantMutex, RwLock,
    RwLockUpgradableReadGuard as Upgradable, RwLockWriteGuard as Writer,
};
use super::{BRIEF, LENGTH, Script, elsewhere, fail, fail_with};

pub fn parking_mutex(script: &mut Script) {
    let mutex = Mutex::new(0);
    let mut held = None;
    for value in 0..LENGTH {
        let is_free = held.is_none();
        one_of! { script;
            held.replace(mutex.lock()) => if is_free,
            held.as_mut().map(|guard| **guard = value),
            held.as_mut().map(MutexGuard::bump),
            held.as_mut().map(|guard| MutexGuard::unlocked(guard, || mutex.is_locked())),
            held.as_mut().map(|guard| MutexGuard::unlocked_fair(guard, fail::<()>)),
            held.take().map(MutexGuard::unlock_fair),
            held.take().map(|guard| MutexGuard::map(guard, |value| value)),
            fail_with(held.take()),
            mutex.try_lock(),
            mutex.try_lock_for(BRIEF),
            elsewhere(|| mutex.try_lock_until(Instant::now()).is_some()),
            (mutex.is_locked(), &mutex),
        }
    }
}

pub fn parking_reentrant_mutex(script: &mut Script) {
    let mutex = ReentrantMutex::new(7);
    let mut held = Vec::new();
    for _ in 0..LENGTH {
        one_of! { script;
            held.push(mutex.lock()),
            held.extend(mutex.try_lock_for(BRIEF)),
            held.pop(),
            fail_with(held.pop()),
            held.clear(),
            elsewhere(|| (mutex.try_lock().is_some(), mutex.is_owned_by_current_thread())),
            elsewhere(|| format!("{mutex:?}")),
            (mutex.is_locked(), mutex.is_owned_by_current_thread(), &mutex),
        }
    }
}

pub fn parking_rw_lock(script: &mut Script) {
    let lock = RwLock::new(0);
    let (mut readers, mut upgradable, mut writer) = (Vec::new(), Vec::new(), Vec::new());
    for value in 0..2 * LENGTH {
        let is_alone = readers.is_empty();
        one_of! { script;
            lock.try_read().map(|guard| readers.push(guard)),
            lock.try_read_recursive_for(BRIEF).map(|guard| readers.push(guard)),
            lock.try_upgradable_read().map(|guard| upgradable.push(guard)),
            lock.try_write().map(|guard| writer.push(guard)),
            (lock.try_read_for(BRIEF).is_some(), lock.try_upgradable_read_for(BRIEF).is_some()),
            elsewhere(|| lock.try_write_for(BRIEF).map(|mut guard| *guard = value)),
            writer.extend(upgradable.pop().map(Upgradable::upgrade)) => if is_alone,
            upgradable.pop().map(|it| Upgradable::try_upgrade(it).map_err(|it| upgradable.push(it))),
            upgradable.pop().map(|it| Upgradable::try_upgrade_for(it, BRIEF).map(|it| writer.push(it))),
            upgradable.last_mut().map(|it| it.try_with_upgraded(|held| *held = value)),
            upgradable.last_mut().map(Upgradable::bump),
            readers.extend(upgradable.pop().map(Upgradable::downgrade)),
            readers.extend(writer.pop().map(Writer::downgrade)),
            upgradable.extend(writer.pop().map(Writer::downgrade_to_upgradable)),
            writer.pop().map(Writer::unlock_fair),
            readers.pop(),
            readers.clear(),
            fail_with((upgradable.pop(), writer.pop())),
            (lock.is_locked(), lock.is_locked_exclusive(), &lock),
        }
    }
}

pub fn parking_condvar(script: &mut Script) {
    let (mutexes, condvar) = ([Mutex::new(false), Mutex::new(false)], Condvar::new());
    for _ in 0..LENGTH / 8 {
        // One thread waits, for as long as a few calls take.
        let theirs = &mutexes[script.below(2)];
        super::lib::thread::scope(|scope| {
            scope.spawn(|| {
                let mut is_waiting = theirs.lock();
                *is_waiting = true;
                condvar.wait(&mut is_waiting);
                *is_waiting = false;
            });
            while !*theirs.lock() {
                super::lib::thread::yield_now();
            }
            for _ in 0..3 {
                call_beside(script, &condvar, &mutexes);
            }
            one_of! { script; condvar.notify_one(), condvar.notify_all(), }
            // A thread that has been notified no longer counts, even before it has woken.
            script.note("any mutex", || condvar.wait_for(&mut Mutex::new(()).lock(), BRIEF));
        });
        call_beside(script, &condvar, &mutexes);
        one_of! { script; condvar.notify_one(), condvar.notify_all(), }
    }
}

fn call_beside(script: &mut Script, condvar: &Condvar, mutexes: &[Mutex<bool>; 2]) {
    let mut guard = mutexes[script.below(2)].lock();
    one_of! { script;
        condvar.wait_for(&mut guard, BRIEF),
        condvar.wait_until(&mut guard, Instant::now()),
        condvar.wait_while_for(&mut guard, |_| true, BRIEF),
        condvar.wait_while_until(&mut guard, |_| false, Instant::now()),
        condvar.wait_while(&mut guard, |_| false),
        condvar,
    }
    script.note("the guard has its lock", || MutexGuard::mutex(&guard).is_locked());
}

pub fn parking_once(script: &mut Script) {
    for _ in 0..LENGTH / 4 {
        let (once, mut seen) = (Once::new(), Vec::new());
        for _ in 0..4 {
            one_of! { script;
                once.call_once(|| seen.push(once.state())),
                once.call_once(fail),
                once.call_once_force(|state| seen.extend([state, once.state()])),
                once.call_once_force(|_| fail()),
                &once,
            }
        }
        script.note("the states", || seen);
    }
}
