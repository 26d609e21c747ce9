//! Ending a thread from within, by `pthread_exit` or cancellation.
//!
//! The unwinder runs C++ destructors by itself. C's cleanup handlers are jump buffers, each of
//! which is entered when the unwinder gets to its frame, and comes back through
//! `__pthread_unwind_next`. libc would keep those in the TLS host thread's descriptor, which no
//! snapshot covers, and would unwind into the TLS host thread's stack.

use std::ffi::{c_int, c_void};

use super::thread::finish;
use crate::arch::layout::same_slot;
use crate::arch::{self, Frame};
use crate::fiber::{Cleanup, Place};
use crate::state::with;
use crate::step::cancellation::set_asynchronous;
use crate::step::{abandon, crash};

/// An `_Unwind_Exception`.
#[repr(C, align(16))]
struct Exception {
    class: u64,
    /// Called if the program catches it and does not throw it again.
    caught: extern "C" fn() -> !,
    private: [usize; 2],
}

unsafe extern "C" {
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    fn _longjmp(buffer: usize, value: c_int) -> !;
}

/// Unwinds the running thread from `place`, and ends it with `result`.
pub fn unwind(place: Place, result: usize) -> ! {
    extern "C" fn caught() -> ! {
        let what = "the unwinding of a cancelled or exiting thread was caught and not thrown again";
        crash(Default::default(), what.into())
    }

    with(|runtime| {
        runtime.fiber().result = result;
        runtime.fiber().posix.cancellation.is_exiting = true;
    });
    // SAFETY: the block is the run's, and is large and aligned enough. The place is that of the
    // call which the running thread is in, and nothing in this library's frames needs to be
    // dropped.
    unsafe {
        let exception = libc::malloc(size_of::<Exception>());
        exception.cast::<Exception>().write(Exception { class: 0, caught, private: [0; 2] });
        arch::unwind_from(place.state, exception, visit, end)
    }
}

/// The unwinder calls this before each frame.
unsafe extern "C" fn visit(
    _version: c_int,
    actions: c_int,
    _class: u64,
    _exception: *mut c_void,
    context: *mut c_void,
) -> c_int {
    const END_OF_STACK: c_int = 16;
    // SAFETY: the unwinder has passed this context.
    let reached = unsafe { _Unwind_GetCFA(context) };
    if actions & END_OF_STACK != 0 || !same_slot(reached, arch::stack_pointer()) {
        end();
    }
    run_cleanup(reached);
    0
}

/// Enters the innermost cleanup handler, if there is one in the frames up to `reached`.
fn run_cleanup(reached: usize) {
    let is_due = |cleanup: &mut Cleanup| cleanup.stack_pointer <= reached;
    if let Some(cleanup) = with(|runtime| runtime.fiber().posix.cleanups.pop_if(is_due)) {
        // SAFETY: the buffer was set in a frame that is still on the stack.
        unsafe { _longjmp(cleanup.jump_buffer, 1) }
    }
}

extern "C" fn end() -> ! {
    run_cleanup(usize::MAX);
    finish(with(|runtime| runtime.fiber().result));
    abandon()
}

extern "C" fn exit(frame: &Frame, result: usize) -> usize {
    unwind(Place::of(frame), result)
}

extern "C" fn unwind_next(frame: &Frame) -> usize {
    unwind(Place::of(frame), with(|runtime| runtime.fiber().result))
}

extern "C" fn push_cleanup<const DEFERS: bool>(frame: &Frame, jump_buffer: usize) -> usize {
    let was_asynchronous = DEFERS && set_asynchronous(Place::of(frame), false);
    let cleanup = Cleanup { jump_buffer, stack_pointer: frame.stack_pointer(), was_asynchronous };
    with(|runtime| runtime.fiber().posix.cleanups.push(cleanup));
    0
}

extern "C" fn pop_cleanup(frame: &Frame) -> usize {
    if with(|runtime| runtime.fiber().posix.cleanups.pop()).is_some_and(|it| it.was_asynchronous) {
        set_asynchronous(Place::of(frame), true);
    }
    0
}

replace! {
    pthread_exit => exit;
    thrd_exit => exit;
    __pthread_unwind_next => unwind_next;
    __pthread_register_cancel => push_cleanup::<false>;
    __pthread_register_cancel_defer => push_cleanup::<true>;
    __pthread_unregister_cancel => pop_cleanup;
    __pthread_unregister_cancel_restore => pop_cleanup;
}
