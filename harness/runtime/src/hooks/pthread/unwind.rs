//! Ending a thread from within, by `pthread_exit` or cancellation.
//!
//! The unwinder runs C++ destructors by itself. C's cleanup handlers are jump buffers, each of which
//! is entered when the unwinder gets to its frame, and comes back through `__pthread_unwind_next`.
//! libc would keep those in the donor's descriptor, which no snapshot covers, and would unwind into
//! the donor's stack.

use std::arch::{asm, naked_asm};
use std::ffi::{c_int, c_void};

use super::cancel::set_asynchronous;
use super::thread::finish;
use crate::layout::same_slot;
use crate::state::with;
use crate::step::{Place, abandon, crash};
use crate::stub::{Frame, Registers};
use crate::sys;

/// A handler of `pthread_cleanup_push`.
#[derive(Clone, Copy)]
pub struct Cleanup {
    jump_buffer: usize,
    /// The stack pointer of the function that has pushed it.
    stack_pointer: usize,
    /// Whether pushing it made cancellation deferred, which popping it must undo.
    was_asynchronous: bool,
}

/// An `_Unwind_Exception`.
#[repr(C, align(16))]
struct Exception {
    class: u64,
    /// Called if the program catches it and does not throw it again.
    caught: extern "C" fn() -> !,
    private: [usize; 2],
}

unsafe extern "C" {
    fn _Unwind_ForcedUnwind();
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
    // SAFETY: the place is that of the call which the running thread is in.
    let registers = unsafe { Registers::at(place.state) };
    // SAFETY: the block is the run's, and is large and aligned enough. The registers are those of
    // the program's innermost frame, and nothing in the frames below it needs to be dropped.
    unsafe {
        let exception = libc::malloc(size_of::<Exception>()).cast::<Exception>();
        exception.write(Exception { class: 0, caught, private: [0; 2] });
        asm!(
            "mov rbx, [rax]",
            "mov rbp, [rax + 8]",
            "mov rsp, rcx",
            "push rdx",
            "jmp {begin}",
            begin = sym begin,
            in("rax") &[registers.rbx, registers.rbp],
            in("rcx") registers.stack_pointer,
            in("rdx") registers.address,
            in("rdi") exception,
            in("r12") registers.r12_to_r15[0],
            in("r13") registers.r12_to_r15[1],
            in("r14") registers.r12_to_r15[2],
            in("r15") registers.r12_to_r15[3],
            options(noreturn),
        )
    }
}

/// Starts the unwinder as if the program had called it, with no Rust frame in between.
#[unsafe(naked)]
unsafe extern "C" fn begin() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "and rsp, -16",
        "lea rsi, [rip + {visit}]",
        "call {unwind}@PLT",
        // It returns if it meets a frame that cannot be unwound, as this library's own may be.
        "call {end}",
        ".cfi_endproc",
        visit = sym visit,
        unwind = sym _Unwind_ForcedUnwind,
        end = sym end,
    )
}

/// The unwinder calls this before each frame.
unsafe extern "C" fn visit(
    _version: c_int,
    actions: c_int,
    _class: u64,
    _exception: *mut Exception,
    context: *mut c_void,
) -> c_int {
    const END_OF_STACK: c_int = 16;
    // SAFETY: the unwinder has passed this context.
    let reached = unsafe { _Unwind_GetCFA(context) };
    if actions & END_OF_STACK != 0 || !same_slot(reached, sys::stack_pointer()) {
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
