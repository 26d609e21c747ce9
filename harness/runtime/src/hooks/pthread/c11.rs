//! C11's `<threads.h>`, which glibc implements without going through its POSIX names.

use std::cell::Cell;
use std::ffi::c_int;

use libc::timespec;

use super::condvar::{self, Condvar};
use super::mutex::{self, Mutex};
use super::{BUSY, TIMED_OUT, keys, thread};
use crate::arch::Frame;
use crate::fiber::Destructor;
use crate::state::Start;

/// An error number as `thrd_success`, `thrd_busy`, `thrd_timedout` or `thrd_error`.
fn status(error: usize) -> usize {
    match error {
        0 => 0,
        BUSY => 1,
        TIMED_OUT => 4,
        _ => 2,
    }
}

macro_rules! translate {
    ($($symbol:ident($($argument:ident: $type:ty),*) => $function:path;)*) => {$(
        const _: () = {
            extern "C" fn translated(frame: &Frame, $($argument: $type),*) -> usize {
                status($function(frame, $($argument),*))
            }
            replace!($symbol => translated;);
        };
    )*};
}

translate! {
    mtx_lock(lock: &Mutex) => mutex::lock;
    mtx_trylock(lock: &Mutex) => mutex::try_lock;
    mtx_timedlock(lock: &Mutex, time: &timespec) => mutex::timed_lock;
    mtx_destroy(lock: &Mutex) => mutex::destroy;
    cnd_destroy(signal: &Condvar) => condvar::destroy;
    mtx_unlock(lock: &Mutex) => mutex::unlock;
    cnd_wait(signal: &Condvar, lock: &Mutex) => condvar::wait;
    cnd_timedwait(signal: &Condvar, lock: &Mutex, time: &timespec) => condvar::timed_wait;
    cnd_signal(signal: *const Condvar) => condvar::notify::<1>;
    cnd_broadcast(signal: *const Condvar) => condvar::notify::<{ usize::MAX }>;
    thrd_create(out: &Cell<usize>, start: Start, argument: usize) => create;
    thrd_join(handle: usize, out: Option<&Cell<c_int>>) => join;
    thrd_detach(handle: usize) => thread::detach;
}

// A key may be made before the program is under control, and its destructor must be known.
export! {
    "tss_create" => create_key;
}

extern "C" fn create_key(frame: &Frame, out: &mut u32, destroy: Option<Destructor>) -> usize {
    status(keys::create(frame, out, destroy))
}

fn create(frame: &Frame, out: &Cell<usize>, start: Start, argument: usize) -> usize {
    // SAFETY: there are no attributes, and the rest is the caller's own.
    unsafe { thread::create(frame, out.as_ptr(), std::ptr::null(), start, argument) }
}

fn join(frame: &Frame, handle: usize, out: Option<&Cell<c_int>>) -> usize {
    let result = Cell::new(0);
    let error = thread::join(frame, handle, Some(&result));
    if let (0, Some(out)) = (error, out) {
        out.set(result.get() as c_int);
    }
    error
}
