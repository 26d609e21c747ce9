//! Mutexes of every kind. Inheriting a priority changes only which mistakes are errors.

use std::cell::Cell;
use std::ffi::c_int;

use libc::{clockid_t, pthread_mutexattr_t, timespec};
use racefuzz_core::engine::OpKind;
use racefuzz_core::symbols::LockMode::Exclusive;

use super::timeout::{Timeout, is_supported};
use super::{BUSY, DEADLOCK, INVALID};
use crate::arch::Frame;
use crate::fiber::Place;
use crate::hooks::object::{self, Object, owner_id};
use crate::hooks::plain::access;
use crate::state::with;
use crate::step::refuse;

/// In [`Mutex::kind`]: the bits of the type, and the flags.
const TYPE: c_int = 3;
const ROBUST: c_int = 16;
const INHERITS_PRIORITY: c_int = 32;
const SHARED: c_int = 128;

/// The kind of a mutex that has been destroyed.
const DESTROYED: c_int = -1;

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
    /// How many threads wait on a condition variable with this mutex.
    pub waiters: Cell<u32>,
    kind: Cell<c_int>,
    /// What the death of an owner has done to a robust mutex.
    health: Cell<u32>,
    _list: [usize; 2],
}

unsafe extern "C" {
    fn pthread_mutexattr_gettype(attributes: &pthread_mutexattr_t, out: &mut c_int) -> c_int;
}

impl Mutex {
    fn is_robust(&self) -> bool {
        self.kind.get() & ROBUST != 0
    }

    /// Whether the kernel would know the mutex's owner. glibc then checks the owner, whatever the
    /// type.
    fn has_kernel_owner(&self) -> bool {
        self.kind.get() & (ROBUST | INHERITS_PRIORITY) != 0
    }

    fn is_own(&self) -> bool {
        self.word.get() != 0 && self.owner.get() == owner_id()
    }

    pub fn lock(&self, object: Object, timeout: Timeout) -> usize {
        let request = timeout.request(Exclusive);
        object.check_live(request);
        if self.kind.get() == DESTROYED {
            return INVALID;
        }
        object.check_private(self.kind.get() & SHARED != 0);
        let reports_relocking = timeout != Timeout::Zero || self.has_kernel_owner();
        match self.kind.get() & TYPE {
            libc::PTHREAD_MUTEX_RECURSIVE if self.is_own() => {
                self.depth.update(|depth| depth + 1);
                return 0;
            }
            libc::PTHREAD_MUTEX_ERRORCHECK if self.is_own() && reports_relocking => {
                return DEADLOCK;
            }
            _ if timeout == Timeout::Never => object.lock_modelled_mutex(self.word.get() != 0),
            _ => object.step(request),
        }
        while self.word.get() != 0 {
            self.word.set(LOCKED_WITH_WAITERS);
            if let Err(error) = object.await_release(request, timeout) {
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
        if self.kind.get() == DESTROYED {
            return INVALID;
        }
        let kind = self.kind.get() & TYPE;
        let checks = matches!(kind, libc::PTHREAD_MUTEX_RECURSIVE | libc::PTHREAD_MUTEX_ERRORCHECK);
        if (checks || self.has_kernel_owner()) && !self.is_own() {
            return libc::EPERM as usize;
        }
        if self.depth.get() > 1 {
            self.depth.update(|depth| depth - 1);
            let is_inconsistent = self.health.get() == INCONSISTENT;
            return if is_inconsistent { libc::ENOTRECOVERABLE as usize } else { 0 };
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
    let [mut kind, mut robustness, mut protocol, mut sharing] = [0; 4];
    access(frame, OpKind::Write, mutex as usize, size_of::<Mutex>());
    if let Some(attributes) = attributes {
        // SAFETY: the caller vouches for the attributes.
        unsafe {
            pthread_mutexattr_gettype(attributes, &mut kind);
            libc::pthread_mutexattr_getrobust(attributes, &mut robustness);
            libc::pthread_mutexattr_getprotocol(attributes, &mut protocol);
            libc::pthread_mutexattr_getpshared(attributes, &mut sharing);
        }
    }
    let is_robust = robustness == libc::PTHREAD_MUTEX_ROBUST;
    match protocol {
        libc::PTHREAD_PRIO_PROTECT if is_robust => return libc::ENOTSUP as usize,
        libc::PTHREAD_PRIO_PROTECT => {
            let what = "makes a mutex with `PTHREAD_PRIO_PROTECT`, whose priority ceiling cannot be controlled";
            refuse(Place::of(frame).statement, what.into());
        }
        libc::PTHREAD_PRIO_INHERIT => kind |= INHERITS_PRIORITY,
        _ => {}
    }
    kind |= if is_robust { ROBUST } else { 0 };
    kind |= if sharing == libc::PTHREAD_PROCESS_SHARED { SHARED } else { 0 };
    // SAFETY: the caller gave this place for the mutex.
    unsafe { mutex.write(Mutex { kind: kind.into(), ..Mutex::default() }) };
    0
}

pub extern "C" fn destroy(frame: &Frame, mutex: &Mutex) -> usize {
    // The write counts even if the mutex is in use. Few programs look at the error, and the thread
    // that holds the mutex goes on to unlock it after whatever follows.
    object::destroy(frame, mutex);
    if !mutex.is_robust() && (mutex.word.get() != 0 || mutex.waiters.get() != 0) {
        return BUSY;
    }
    with(|runtime| runtime.fiber().posix.robust.retain(|&held| held != &raw const *mutex as usize));
    mutex.kind.set(DESTROYED);
    0
}

pub extern "C" fn lock(frame: &Frame, mutex: &Mutex) -> usize {
    mutex.lock(Object::new(frame, mutex), Timeout::Never)
}

pub extern "C" fn try_lock(frame: &Frame, mutex: &Mutex) -> usize {
    mutex.lock(Object::new(frame, mutex), Timeout::Zero)
}

pub extern "C" fn timed_lock(frame: &Frame, mutex: &Mutex, time: &timespec) -> usize {
    clock_lock(frame, mutex, libc::CLOCK_REALTIME, time)
}

extern "C" fn clock_lock(frame: &Frame, mutex: &Mutex, clock: clockid_t, time: &timespec) -> usize {
    if !is_supported(clock) {
        return INVALID;
    }
    // The kernel times a wait that passes priorities on, and takes no time before 1970.
    let is_refused = mutex.kind.get() & INHERITS_PRIORITY != 0 && time.tv_sec < 0;
    let timeout = if is_refused { Timeout::Invalid } else { Timeout::until(clock, time) };
    mutex.lock(Object::new(frame, mutex), timeout)
}

pub extern "C" fn unlock(frame: &Frame, mutex: &Mutex) -> usize {
    let object = Object::new(frame, mutex);
    mutex.unlock(object, || object.optional_step(OpKind::Unlock))
}

extern "C" fn make_consistent(_: &Frame, mutex: &Mutex) -> usize {
    if mutex.health.get() != INCONSISTENT || mutex.word.get() == 0 {
        return INVALID;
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
