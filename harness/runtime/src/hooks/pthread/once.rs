//! One-time initialisation: `pthread_once`, and the guards of C++'s function statics.
//!
//! A control or guard is a lock while its routine runs, so a deadlock through it names the thread
//! that runs the routine.

use std::ffi::c_int;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use racefuzz_core::engine::{OpKind, Ordering};
use racefuzz_core::symbols::LockMode::Exclusive;

use crate::arch::{Cursor, Frame};
use crate::hooks::object::Object;
use crate::hot::HOT;
use crate::mode::Mode;
use crate::os::sys;
use crate::state::with;

/// What a control word holds while its routine runs, and afterwards. Before, it holds 0.
#[derive(Clone, Copy)]
struct States {
    running: u32,
    done: u32,
}

const ONCE: States = States { running: 1, done: 2 };

/// Compiled code reads the first byte of a guard by itself.
const GUARD: States = States { running: 0x100, done: 1 };

/// True if the running thread is to run the routine, and then call [`leave`].
fn enter(object: Object, caller: usize, word: &AtomicU32, states: States) -> bool {
    let state = word.load(Acquire);
    // Libraries set themselves up this way, the unwinder too. Which thread does that is not left to
    // the scheduler.
    if state == states.running || state == 0 && HOT.in_executable(caller) {
        object.lock_modelled_mutex(state == states.running);
    } else if state == 0 {
        object.record_quietly(OpKind::Lock(Exclusive));
    }
    object.check_live(OpKind::Load(Ordering::Acquire));
    if word.load(Acquire) == states.done {
        // What the routine did comes first in every run, which a lock would not say.
        object.record_quietly(OpKind::Load(Ordering::Acquire));
        return false;
    }
    word.store(states.running, Release);
    object.acquired(Exclusive);
    true
}

fn leave(word: &AtomicU32, state: u32) {
    let object = Object::unplaced(word);
    word.store(state, Release);
    object.changed(state.into());
    object.record_quietly(OpKind::Store(Ordering::Release));
    object.record_quietly(OpKind::Unlock);
    object.released();
}

extern "C" fn begin_once(frame: &Frame, word: &AtomicU32) -> usize {
    // SAFETY: the caller is `once`, which keeps a frame pointer.
    let caller = unsafe { Cursor::above(frame.frame_pointer) }.address;
    let runs = enter(Object::new(frame, word), caller, word, ONCE);
    if runs {
        with(|runtime| runtime.fiber().posix.initialising.push(word.as_ptr() as usize));
    }
    runs.into()
}

fn end_once(state: u32) {
    if let Some(word) = with(|runtime| runtime.fiber().posix.initialising.pop()) {
        // SAFETY: the program's call for this control has not returned yet.
        leave(unsafe { &*(word as *const AtomicU32) }, state);
    }
}

extern "C" fn complete_once() {
    end_once(ONCE.done);
}

/// The unwinder calls this as it passes [`once`]: the routine has thrown, or has been cancelled.
extern "C" fn abort_once(_version: c_int, actions: c_int) -> c_int {
    const CLEANUP_PHASE: c_int = 2;
    const CONTINUE_UNWIND: c_int = 8;
    if actions & CLEANUP_PHASE != 0 {
        end_once(0);
    }
    CONTINUE_UNWIND
}

stub!(begin_once_stub => begin_once);
// No Rust frame may lie between the routine and the program, since the routine may unwind.
once_function!(once, begin_once_stub, complete_once, abort_once);

replace!(@route pthread_once, once, Mode::Program);
replace!(@route call_once, once, Mode::Program);

/// The guards have no original to fall back on if the C++ library is linked statically.
extern "C" fn acquire_guard(frame: &Frame, word: &AtomicU32) -> usize {
    if Mode::now() == Mode::Program {
        return enter(Object::new(frame, word), frame.return_address, word, GUARD).into();
    }
    loop {
        match word.compare_exchange(0, GUARD.running, Acquire, Acquire) {
            Ok(_) => return 1,
            Err(state) if state != GUARD.running => return 0,
            Err(state) => sys::futex(word, libc::FUTEX_WAIT, state),
        }
    }
}

extern "C" fn leave_guard<const STATE: u32>(_: &Frame, word: &AtomicU32) -> usize {
    if Mode::now() == Mode::Program {
        leave(word, STATE);
    } else {
        word.store(STATE, Release);
        sys::futex(word, libc::FUTEX_WAKE, i32::MAX as u32);
    }
    0
}

export! {
    "__cxa_guard_acquire" => acquire_guard;
    "__cxa_guard_release" => leave_guard::<{ GUARD.done }>;
    "__cxa_guard_abort" => leave_guard::<0>;
}
