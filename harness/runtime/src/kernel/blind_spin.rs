//! Threads that spin without calling a hook, as in a C library or after a load has been hoisted.
//!
//! The watchdog has seen such a thread's registers and stack repeat, so only a change of memory can
//! get it any further. It is parked until no other thread can run, and then tries again if memory is
//! not as it was at its last try. Where in its loop it was stopped makes no difference to the run.

use libc::ucontext_t;
use racefuzz_core::engine::{OpKind, Reason};

use super::LEAVE_OUT;
use super::traps::register;
use crate::state::with;
use crate::step::{Place, block, refuse};
use crate::sys;

/// Noticing a spin takes a few ticks of real time, so a run cannot have many.
const MOST_IN_A_RUN: u32 = 100;

/// What a function may use below its stack pointer.
pub(super) const RED_ZONE: usize = 128;

/// Where a thread stands with such spins.
#[derive(Clone, Copy, Default)]
pub struct BlindSpin {
    pub is_parked: bool,
    /// The fingerprint of memory at its last try.
    tried_under: Option<u64>,
}

impl BlindSpin {
    /// Whether the thread should try again, now that memory has this `fingerprint`.
    pub fn tries_under(&mut self, fingerprint: u64) -> bool {
        self.is_parked && self.tried_under.replace(fingerprint) != Some(fingerprint)
    }
}

/// Has the running thread [park] as soon as the watchdog's handler returns. That one is on the stack
/// that all signals share, and cannot be switched from. The handler of `SIGSYS` can.
pub(super) fn ask_to_park() {
    let real = sys::process_id() as usize;
    // SAFETY: this call takes no pointers.
    unsafe { sys::syscall(libc::SYS_tgkill, [real, real, libc::SIGSYS as usize]) };
}

/// Stops the thread that a signal has found at `context`, until it is to try again.
pub(super) fn park(context: &ucontext_t) {
    let (statement, count) = with(|runtime| {
        runtime.now.blind_spins += 1;
        (runtime.interrupted_at(context), runtime.now.blind_spins)
    });
    if count > MOST_IN_A_RUN {
        let what = format!(
            "spins in code without hooks, as threads have {MOST_IN_A_RUN} times in this run; {LEAVE_OUT}"
        );
        refuse(statement, what);
    }
    // The saved registers are left out of its state, since they differ from one stop to the next.
    let place = Place { statement, state: register(context, libc::REG_RSP) - RED_ZONE };
    with(|runtime| runtime.fiber().blind_spin.is_parked = true);
    block(place, place.op(OpKind::Preempt, 0, 0), Reason::Time, None);
    with(|runtime| runtime.fiber().blind_spin.is_parked = false);
}
