//! `std`'s locks, and their poison.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::lib::sync::{Barrier, Condvar, Mutex, PoisonError, RwLock, RwLockWriteGuard};
use super::{BRIEF, LENGTH, Script, elsewhere, fail, fail_with};
use crate::runs::OnDrop;

pub fn mutex(script: &mut Script) {
    let mut mutex = Mutex::new(0);
    let mut held = None;
    for value in 0..LENGTH {
        let is_free = held.is_none();
        one_of! { script;
            mutex.lock().map(|mut guard| *guard = value) => if is_free,
            held.replace(mutex.lock().unwrap_or_else(PoisonError::into_inner)) => if is_free,
            held.take().map(|guard| format!("{guard:?} {guard:03}")),
            fail_with(held.take()),
            elsewhere(|| fail_with(mutex.lock())) => if is_free,
            fail_with(OnDrop(|| drop(mutex.lock()))) => if is_free,
            catch_unwind(AssertUnwindSafe(fail::<()>)).is_err(),
            mutex.try_lock(),
            elsewhere(|| mutex.try_lock().map(drop).map_err(|error| error.to_string())),
            mutex.is_poisoned(),
            mutex.clear_poison(),
            format!("{mutex:?} {mutex:#?}"),
        }
    }
    drop(held);
    script.note("get_mut", || mutex.get_mut().map(|value| *value).map_err(|it| *it.into_inner()));
    script.note("into_inner", || mutex.into_inner().map_err(PoisonError::into_inner));
}

pub fn rw_lock(script: &mut Script) {
    let mut lock = RwLock::new(0);
    let (mut readers, mut writer) = (Vec::new(), None);
    for value in 0..LENGTH {
        let can_read = writer.is_none();
        let can_write = can_read && readers.is_empty();
        one_of! { script;
            readers.push(lock.read().unwrap_or_else(PoisonError::into_inner)) => if can_read,
            writer.replace(lock.write().unwrap_or_else(PoisonError::into_inner)) => if can_write,
            lock.write().map(|mut guard| *guard = value) => if can_write,
            lock.read() => if can_read,
            readers.extend(writer.take().map(RwLockWriteGuard::downgrade)),
            readers.pop().map(|guard| format!("{guard:?} {guard:03}")),
            writer.take().map(|guard| format!("{guard:?} {guard:03}")),
            fail_with(readers.pop()),
            fail_with(writer.take()),
            fail_with(OnDrop(|| drop(writer.take().map(RwLockWriteGuard::downgrade)))),
            elsewhere(|| fail_with(lock.try_write())),
            lock.try_read(),
            lock.try_write(),
            lock.is_poisoned(),
            lock.clear_poison(),
            format!("{lock:?} {lock:#?}"),
        }
    }
    drop((readers, writer));
    script.note("get_mut", || lock.get_mut().map(|value| *value).map_err(|it| *it.into_inner()));
    script.note("into_inner", || lock.into_inner().map_err(PoisonError::into_inner));
}

pub fn condvar(script: &mut Script) {
    let (mutex, condvar) = (Mutex::new(0), Condvar::new());
    let lock = || mutex.lock().unwrap_or_else(PoisonError::into_inner);
    for value in 0..LENGTH {
        let handshake = || {
            super::lib::thread::scope(|scope| {
                let guard = lock();
                scope.spawn(|| (*lock() = value + 1, condvar.notify_one()));
                condvar.wait_while(guard, |now| *now != value + 1).map(|guard| *guard).ok()
            })
        };
        one_of! { script;
            handshake(),
            condvar.wait_while(lock(), |_| false),
            condvar.wait_while(lock(), |_| fail()),
            condvar.wait_timeout(lock(), BRIEF).map(|(guard, _)| guard),
            condvar.wait_timeout_while(lock(), BRIEF, |_| true),
            condvar.wait_timeout_while(lock(), BRIEF, |_| false),
            condvar.wait_timeout_while(lock(), std::time::Duration::MAX, |_| false),
            (condvar.notify_one(), condvar.notify_all()),
            mutex.clear_poison(),
            mutex.is_poisoned(),
            &condvar,
        }
    }
}

pub fn barrier(script: &mut Script) {
    let count = script.below(4);
    let barrier = Barrier::new(count);
    for _ in 0..3 {
        script.note("a round", || {
            let mut results: Vec<_> = super::lib::thread::scope(|scope| {
                let threads: Vec<_> =
                    (0..count.max(1)).map(|_| scope.spawn(|| barrier.wait())).collect();
                threads.into_iter().map(|thread| thread.join().unwrap()).collect()
            });
            results.sort_by_key(|result| result.is_leader());
            (results, &barrier)
        });
    }
}
