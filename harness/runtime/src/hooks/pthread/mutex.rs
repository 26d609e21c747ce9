//! Mutexes of every kind. Priority protocols mean nothing here, and are ignored.

use std::cell::Cell;
use std::ffi::c_int;

use libc::{clockid_t, pthread_mutexattr_t, timespec};
use racefuzz::engine::OpKind;
use racefuzz::symbols::LockMode::Exclusive;

use super::operation::{Object, Patience, owner_id};
use super::{BUSY, DEADLOCK};
use crate::hooks::plain::access;
use crate::state::with;
use crate::stub::Frame;

/// In [`Mutex::kind`]: the bits of the type, and the flag of a robust mutex.
const TYPE: c_int = 3;
const ROBUST: c_int = 16;

/// Values of [`Mutex::word`] besides 0.
const LOCKED: u32 = 1;
const LOCKED_WITH_WAITERS: u32 = 2;

/// Values of [`Mutex::health`] besides 0.
const INCONSISTENT: u32 = 1;
const UNRECOVERABLE: u32 = 2;

/// A `pthread_mutex_t`.
#[derive(Default)]
#[repr(C)]
pub struct Mutex {
    word: Cell<u32>,
    /// How often the owner of a recursive mutex has locked it.
    depth: Cell<u32>,
    owner: Cell<u32>,
    _users: u32,
    kind: c_int,
    /// What the death of an owner has done to a robust mutex.
    health: Cell<u32>,
    _list: [usize; 2],
}

unsafe extern "C" {
    fn pthread_mutexattr_gettype(attributes: &pthread_mutexattr_t, out: &mut c_int) -> c_int;
}

impl Mutex {
    fn is_robust(&self) -> bool {
        self.kind & ROBUST != 0
    }

    fn is_own(&self) -> bool {
        self.word.get() != 0 && self.owner.get() == owner_id()
    }

    pub fn lock(&self, object: Object, patience: Patience) -> usize {
        let request = patience.request(Exclusive);
        object.check_live(request);
        match self.kind & TYPE {
            libc::PTHREAD_MUTEX_RECURSIVE if self.is_own() => {
                self.depth.update(|depth| depth + 1);
                return 0;
            }
            libc::PTHREAD_MUTEX_ERRORCHECK if self.is_own() && patience != Patience::None => {
                return DEADLOCK;
            }
            _ if patience == Patience::Endless => object.pass_gate(self.word.get() != 0),
            _ => object.step(request),
        }
        while self.word.get() != 0 {
            self.word.set(LOCKED_WITH_WAITERS);
            if let Err(error) = object.await_release(request, patience) {
                return error;
            }
        }
        if self.health.get() == UNRECOVERABLE {
            return libc::ENOTRECOVERABLE as usize;
        }
        self.word.set(LOCKED);
        self.depth.set(1);
        self.owner.set(owner_id());
        object.acquired(Exclusive);
        if self.is_robust() {
            with(|runtime| runtime.fiber().posix.robust.push(object.address));
        }
        if self.health.get() == INCONSISTENT { libc::EOWNERDEAD as usize } else { 0 }
    }

    /// Undoes one `lock`. If that frees the mutex, `announce` is called first.
    pub fn unlock(&self, object: Object, announce: impl FnOnce()) -> usize {
        object.check_live(OpKind::Unlock);
        let kind = self.kind & TYPE;
        let checks = matches!(kind, libc::PTHREAD_MUTEX_RECURSIVE | libc::PTHREAD_MUTEX_ERRORCHECK);
        if (checks || self.is_robust()) && !self.is_own() {
            return libc::EPERM as usize;
        }
        if self.depth.get() > 1 {
            self.depth.update(|depth| depth - 1);
            return 0;
        }
        announce();
        if self.is_robust() {
            with(|runtime| runtime.fiber().posix.robust.retain(|&held| held != object.address));
            if self.health.get() == INCONSISTENT {
                self.health.set(UNRECOVERABLE);
            }
        }
        self.free(object);
        0
    }

    fn free(&self, object: Object) {
        self.depth.set(0);
        self.owner.set(0);
        object.released();
        if self.word.take() == LOCKED_WITH_WAITERS {
            object.wake(usize::MAX);
        }
    }
}

/// Frees the robust mutexes of the running thread, which is ending.
pub fn abandon_robust() {
    while let Some(address) = with(|runtime| runtime.fiber().posix.robust.pop()) {
        // SAFETY: the thread has locked this mutex, and the program may not destroy a locked one.
        let mutex = unsafe { &*(address as *const Mutex) };
        let object = Object::unplaced(mutex);
        mutex.health.set(INCONSISTENT);
        object.record_quietly(OpKind::Unlock);
        mutex.free(object);
    }
}

unsafe extern "C" fn initialise(
    frame: &Frame,
    mutex: *mut Mutex,
    attributes: Option<&pthread_mutexattr_t>,
) -> usize {
    let (mut kind, mut robustness) = (0, 0);
    access(frame, OpKind::Write, mutex as usize, size_of::<Mutex>());
    // SAFETY: the caller vouches for the attributes, and gave this place for the mutex.
    unsafe {
        if let Some(attributes) = attributes {
            pthread_mutexattr_gettype(attributes, &mut kind);
            libc::pthread_mutexattr_getrobust(attributes, &mut robustness);
        }
        let robust = if robustness == libc::PTHREAD_MUTEX_ROBUST { ROBUST } else { 0 };
        mutex.write(Mutex { kind: kind | robust, ..Mutex::default() });
    }
    0
}

extern "C" fn destroy(frame: &Frame, mutex: &Mutex) -> usize {
    if mutex.word.get() != 0 {
        return BUSY;
    }
    access(frame, OpKind::Write, &raw const *mutex as usize, size_of::<Mutex>());
    0
}

pub extern "C" fn lock(frame: &Frame, mutex: &Mutex) -> usize {
    mutex.lock(Object::new(frame, mutex), Patience::Endless)
}

pub extern "C" fn try_lock(frame: &Frame, mutex: &Mutex) -> usize {
    mutex.lock(Object::new(frame, mutex), Patience::None)
}

pub extern "C" fn timed_lock(frame: &Frame, mutex: &Mutex, time: &timespec) -> usize {
    clock_lock(frame, mutex, libc::CLOCK_REALTIME, time)
}

extern "C" fn clock_lock(frame: &Frame, mutex: &Mutex, clock: clockid_t, time: &timespec) -> usize {
    mutex.lock(Object::new(frame, mutex), Patience::until(clock, time))
}

pub extern "C" fn unlock(frame: &Frame, mutex: &Mutex) -> usize {
    let object = Object::new(frame, mutex);
    mutex.unlock(object, || object.minor_step(OpKind::Unlock))
}

extern "C" fn make_consistent(_: &Frame, mutex: &Mutex) -> usize {
    if mutex.health.get() != INCONSISTENT {
        return super::INVALID;
    }
    mutex.health.set(0);
    0
}

replace! {
    pthread_mutex_init => initialise;
    pthread_mutex_destroy => destroy;
    pthread_mutex_lock => lock;
    pthread_mutex_trylock => try_lock;
    pthread_mutex_timedlock => timed_lock;
    pthread_mutex_clocklock => clock_lock;
    pthread_mutex_unlock => unlock;
    pthread_mutex_consistent => make_consistent;
}
