//! One-time initialisation: `pthread_once`, and the guards of C++'s function statics.
//!
//! Each is a lock while its routine runs, so a deadlock through one names the thread inside.

use std::arch::naked_asm;
use std::ffi::c_int;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use racefuzz_core::engine::{OpKind, Ordering};
use racefuzz_core::symbols::LockMode::Exclusive;

use super::operation::Object;
use crate::fast_path::HOT;
use crate::state::{Mode, with};
use crate::stub::Frame;
use crate::sys;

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
    // Libraries set themselves up this way, the unwinder too. Which thread does that is no choice.
    if state == states.running || state == 0 && HOT.in_executable(caller) {
        object.pass_gate(state == states.running);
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
    // SAFETY: `once` has made a frame, above which is its own return address.
    let caller = unsafe { (frame.frame_pointer as *const usize).add(1).read() };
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

/// `pthread_once`. No Rust frame may lie between the routine and the program, since it may unwind.
#[unsafe(naked)]
unsafe extern "C" fn once() {
    naked_asm!(
        ".cfi_startproc",
        // The address is relative, in four bytes.
        ".cfi_personality 0x1b, {abort}",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rsi",
        "push rdi",
        "call {begin}",
        "test eax, eax",
        "jz 2f",
        "call [rbp - 8]",
        "call {complete}",
        "2: xor eax, eax",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        abort = sym abort_once,
        begin = sym begin_once_stub,
        complete = sym complete_once,
    )
}

replace!(@route pthread_once, once, false);
replace!(@route call_once, once, false);

/// The guards have no original to fall back on if the C++ library is linked statically.
extern "C" fn acquire_guard(frame: &Frame, word: &AtomicU32) -> usize {
    if Mode::now() == Mode::Program {
        return enter(Object::new(frame, word), frame.return_address, word, GUARD).into();
    }
    loop {
        match word.compare_exchange(0, GUARD.running, Acquire, Acquire) {
            Ok(_) => return 1,
            Err(state) if state != GUARD.running => return 0,
            Err(state) => futex(word, libc::FUTEX_WAIT, state),
        }
    }
}

extern "C" fn leave_guard<const STATE: u32>(_: &Frame, word: &AtomicU32) -> usize {
    if Mode::now() == Mode::Program {
        leave(word, STATE);
    } else {
        word.store(STATE, Release);
        futex(word, libc::FUTEX_WAKE, i32::MAX as u32);
    }
    0
}

fn futex(word: &AtomicU32, command: c_int, value: u32) {
    let command = (command | libc::FUTEX_PRIVATE_FLAG) as usize;
    // SAFETY: the word outlives the call, which has no timeout.
    unsafe { sys::syscall(libc::SYS_futex, [word.as_ptr() as usize, command, value as usize, 0]) };
}

export! {
    "__cxa_guard_acquire" => acquire_guard;
    "__cxa_guard_release" => leave_guard::<{ GUARD.done }>;
    "__cxa_guard_abort" => leave_guard::<0>;
}
