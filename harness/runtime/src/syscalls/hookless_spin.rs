//! Threads that spin without calling a hook, as in a C library or after a load has been hoisted.
//!
//! Loops that do call hooks are the core's to recognise. Here a thread's registers and stack repeat
//! from one tick of the watchdog to another, so only a change of memory can get it any further.
//! The thread is parked until no other thread can run, and then tries again if memory is
//! not as it was at its last try. Where in its loop it was stopped makes no difference to the run.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use racefuzz_core::engine::{OpKind, Reason};
use rustc_hash::FxBuildHasher;

use crate::arch::SignalContext;
use crate::fiber::Place;
use crate::os::sys;
use crate::state::{LEAVE_OUT, with};
use crate::step::{block, refuse};

/// Noticing a spin takes a few ticks of real time, so a run may have only this many spins.
const MOST_IN_A_RUN: u32 = 100;

/// Hashes of the thread's state at the latest ticks between which it has passed no hook.
static STATES: [AtomicU64; 16] = [const { AtomicU64::new(0) }; 16];

/// Forgets the states that have been seen, because the thread has passed a hook.
pub fn forget_states() {
    STATES.iter().for_each(|state| state.store(0, Relaxed));
}

/// Whether the running thread, which has this `stack`, has the same registers and stack as at an
/// earlier tick. `ticks` counts the ticks since its last hook.
pub fn state_repeats(context: &SignalContext, stack: Range<usize>, ticks: u32) -> bool {
    if !stack.contains(&context.stack_in_use()) {
        return false;
    }
    // SAFETY: that part of the stack is mapped.
    let stack = unsafe { sys::bytes(context.stack_in_use()..stack.end) };
    let state = FxBuildHasher.hash_one((context.registers(), stack));
    let seen = STATES.iter().any(|earlier| earlier.load(Relaxed) == state);
    STATES[ticks as usize % STATES.len()].store(state, Relaxed);
    seen
}

/// Has the running thread [park] as soon as the watchdog's handler returns. That handler is on the
/// stack that all signals share, and cannot be switched from. The handler of `SIGSYS` can.
pub fn ask_to_park() {
    let real = sys::process_id() as usize;
    // SAFETY: this call takes no pointers.
    unsafe { syscall!(SYS_tgkill, real, real, libc::SIGSYS) };
}

/// Stops the thread that a signal has found at `context`, until it is to try again.
pub fn park(context: &SignalContext) {
    let (statement, count) = with(|runtime| {
        runtime.now.hookless_spins += 1;
        (runtime.interrupted_at(context), runtime.now.hookless_spins)
    });
    if count > MOST_IN_A_RUN {
        let what = format!(
            "spins in code without hooks, as threads have {MOST_IN_A_RUN} times in this run; {LEAVE_OUT}"
        );
        refuse(statement, what);
    }
    // The saved registers are left out of its state, since they differ from one stop to the next.
    let place = Place { statement, state: context.stack_in_use() };
    with(|runtime| runtime.fiber().hookless_spin.is_parked = true);
    block(place, place.op(OpKind::Preempt, 0, 0), Reason::Time, None);
    with(|runtime| runtime.fiber().hookless_spin.is_parked = false);
}
