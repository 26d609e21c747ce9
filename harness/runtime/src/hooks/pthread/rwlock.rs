//! Read/write locks. As in glibc, readers pass a waiting writer unless the lock's kind says not.

use std::cell::Cell;

use libc::{clockid_t, timespec};
use racefuzz_core::engine::OpKind;
use racefuzz_core::symbols::LockMode::{Exclusive, Shared};

use super::timeout::Timeout;
use super::{DEADLOCK, INVALID};
use crate::arch::Frame;
use crate::hooks::object::{Object, destroy, owner_id};

/// `PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP`, the only kind that changes anything.
const PREFERS_WRITERS: u32 = 2;

const READ: bool = false;
const WRITE: bool = true;

/// A `pthread_rwlock_t`. The counts lie in its padding, since glibc's own do not return to zero
/// after a use before `main`.
#[repr(C)]
struct RwLock {
    _unused: [u32; 4],
    readers: Cell<u32>,
    waiting_writers: Cell<u32>,
    writer: Cell<u32>,
    shared: u32,
    _unused_too: [u32; 4],
    kind: u32,
}

impl RwLock {
    fn admits(&self, writes: bool) -> bool {
        let is_reserved = self.kind == PREFERS_WRITERS && self.waiting_writers.get() > 0;
        self.writer.get() == 0 && if writes { self.readers.get() == 0 } else { !is_reserved }
    }

    fn lock(&self, frame: &Frame, writes: bool, timeout: Timeout) -> usize {
        let mode = if writes { Exclusive } else { Shared };
        let (object, request) = (Object::new(frame, self), timeout.request(mode));
        if timeout == Timeout::Invalid {
            return INVALID;
        }
        object.check_private(self.shared != 0);
        if self.writer.get() == owner_id() && timeout != Timeout::Zero {
            return DEADLOCK;
        }
        object.step(request);
        let mut waited = Ok(());
        self.waiting_writers.update(|count| count + u32::from(writes));
        while waited.is_ok() && !self.admits(writes) {
            waited = object.await_release(request, timeout);
        }
        self.waiting_writers.update(|count| count - u32::from(writes));
        if let Err(error) = waited {
            if writes && self.kind == PREFERS_WRITERS {
                // Readers may have queued behind this writer.
                object.wake(usize::MAX);
            }
            return error;
        }
        match writes {
            true => self.writer.set(owner_id()),
            false => self.readers.update(|count| count + 1),
        }
        object.acquired(mode);
        0
    }
}

extern "C" fn lock<const WRITES: bool>(frame: &Frame, lock: &RwLock) -> usize {
    lock.lock(frame, WRITES, Timeout::Never)
}

extern "C" fn try_lock<const WRITES: bool>(frame: &Frame, lock: &RwLock) -> usize {
    lock.lock(frame, WRITES, Timeout::Zero)
}

extern "C" fn timed_lock<const WRITES: bool>(
    frame: &Frame,
    lock: &RwLock,
    time: &timespec,
) -> usize {
    clock_lock::<WRITES>(frame, lock, libc::CLOCK_REALTIME, time)
}

extern "C" fn clock_lock<const WRITES: bool>(
    frame: &Frame,
    lock: &RwLock,
    clock: clockid_t,
    time: &timespec,
) -> usize {
    lock.lock(frame, WRITES, Timeout::until(clock, time))
}

extern "C" fn unlock(frame: &Frame, lock: &RwLock) -> usize {
    let object = Object::new(frame, lock);
    object.optional_step(OpKind::Unlock);
    if lock.writer.take() == 0 {
        lock.readers.update(|count| count.saturating_sub(1));
    }
    object.released();
    if lock.readers.get() == 0 {
        object.wake(usize::MAX);
    }
    0
}

replace! {
    pthread_rwlock_destroy => destroy::<RwLock>;
    pthread_rwlock_rdlock => lock::<READ>;
    pthread_rwlock_wrlock => lock::<WRITE>;
    pthread_rwlock_tryrdlock => try_lock::<READ>;
    pthread_rwlock_trywrlock => try_lock::<WRITE>;
    pthread_rwlock_timedrdlock => timed_lock::<READ>;
    pthread_rwlock_timedwrlock => timed_lock::<WRITE>;
    pthread_rwlock_clockrdlock => clock_lock::<READ>;
    pthread_rwlock_clockwrlock => clock_lock::<WRITE>;
    pthread_rwlock_unlock => unlock;
}
