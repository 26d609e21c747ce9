//! TLS host threads: real threads that exist only to have libc set up a block of thread-locals.
//!
//! A host leaves the kernel as soon as it has started. libc does not notice, and keeps the block up
//! to date. In a fiber that borrows the block, `thread_local!`, `errno`, `pthread_self` and
//! unwinding therefore work as they always do.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

use super::{interception, signals, sys};
use crate::arch::THREAD_ID_OFFSET;

/// Whether libc is at work for this library, so that what it allocates must outlive the run.
pub static STARTING_TLS_HOST: AtomicBool = AtomicBool::new(false);

/// The id that libc passes to the kernel for the thread with this `handle`.
pub fn thread_id_in(handle: usize) -> *mut libc::pid_t {
    (handle + THREAD_ID_OFFSET) as _
}

/// Has a real thread start on `stack` and end without libc's knowledge. Gives the thread's handle.
pub fn start(stack: Range<usize>) -> Option<usize> {
    extern "C" fn leave_unseen(_: *mut c_void) -> ! {
        // SAFETY: the descriptor is this thread's, and nothing of the thread needs to be cleaned
        // up.
        unsafe {
            let id = thread_id_in(libc::pthread_self() as usize).read();
            if id as isize != syscall!(SYS_gettid) {
                sys::die("this version of glibc keeps a thread's id in an unknown place");
            }
            loop {
                syscall!(SYS_exit, 0);
            }
        }
    }

    let (mut attributes, mut handle) = (MaybeUninit::uninit(), 0);
    STARTING_TLS_HOST.store(true, Ordering::Relaxed);
    // SAFETY: the attributes are initialised before use, and the stack is mapped for good.
    let create = || unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_setstack(attributes.as_mut_ptr(), stack.start as _, stack.len());
        let routine = leave_unseen as *const () as usize;
        original!(pthread_create).call([
            &raw mut handle as usize,
            attributes.as_ptr() as usize,
            routine,
            0,
        ])
    };
    // The host must take no signal.
    let failure = signals::with_all_blocked(|| interception::unintercepted(create));
    if failure as i32 == 0 {
        // SAFETY: the descriptor is mapped. The kernel clears the id, and wakes those who wait for
        // that, once the thread has ended.
        unsafe {
            let word = AtomicI32::from_ptr(thread_id_in(handle));
            while let id @ 1.. = word.load(Ordering::Acquire) {
                syscall!(SYS_futex, word.as_ptr(), libc::FUTEX_WAIT, id);
            }
        }
    }
    STARTING_TLS_HOST.store(false, Ordering::Relaxed);
    (failure as i32 == 0).then_some(handle)
}
