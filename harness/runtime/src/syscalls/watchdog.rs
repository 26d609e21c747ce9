//! A timer that notices a thread which never comes back for its next step.
//!
//! Such a thread may be in a system call that waits for the outside world, or in a loop that calls
//! no hook: the compiler hoists a plain load out of `while !flag {}`. Real time decides only when
//! this is noticed. The outcome follows from the thread's state alone.

use std::ffi::c_int;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};

use libc::siginfo_t;
use racefuzz_core::engine::Nanos;
use racefuzz_core::run::End;

use super::call::{Call, IN_KERNEL};
use super::hookless_spin::{ask_to_park, forget_states, state_repeats};
use crate::arch::SignalContext;
use crate::hot::HOT;
use crate::mode::Mode;
use crate::os::clock::{CALL_SECONDS, read_real};
use crate::os::interception::is_own;
use crate::os::signals::{self, TICK, TICK_SIGNAL, TICKS_PER_SECOND, bit};
use crate::os::sys;
use crate::state::{LEAVE_OUT, Runtime, with};

/// How long a thread may compute without a hook. The handler needs this while the runtime is lent.
static SILENCE_SECONDS: AtomicU32 = AtomicU32::new(0);

const STUCK_IN_LIBRARY: &str =
    "a thread has not come back from a shared library in the time that `--watchdog` allows";

/// What the step count and the budget were at the last tick, and the ticks since they last changed.
static HEARTBEAT: AtomicU64 = AtomicU64::new(0);
static SILENT_TICKS: AtomicU32 = AtomicU32::new(0);

/// The ticks since the heartbeat last changed that have found the thread in a shared library.
static LIBRARY_TICKS: AtomicU32 = AtomicU32::new(0);

/// The [`processor_time`] at the end of the last silent tick.
static EXAMINED_AT: AtomicU64 = AtomicU64::new(0);

static TICKS: AtomicU64 = AtomicU64::new(0);

/// How often the timer has fired.
pub fn ticks() -> u64 {
    TICKS.load(Relaxed)
}

/// For how long the fibers have really run.
fn processor_time() -> Nanos {
    read_real(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// Installs the handler, and starts the timer.
pub fn start() {
    SILENCE_SECONDS.store(with(|runtime| runtime.process.limits.watchdog), Relaxed);
    // The handler may raise `SIGSYS`, which must wait until the handler has returned.
    signals::handle(TICK_SIGNAL, on_tick, libc::SA_ONSTACK | libc::SA_RESTART, bit(libc::SIGSYS));
    signals::start_ticking();
}

extern "C" fn on_tick(_: c_int, _: &siginfo_t, context: &mut SignalContext) {
    TICKS.fetch_add(1, Relaxed);
    // SAFETY: `Call::perform` keeps the call alive while the pointer is set.
    let call = unsafe { IN_KERNEL.load(SeqCst).as_ref() };
    let address = context.address();
    if !Mode::in_fiber() {
        return;
    }
    let heartbeat = HOT.steps.load(Relaxed) << 32 | u64::from(HOT.budget.load(Relaxed) as u32);
    if HEARTBEAT.swap(heartbeat, Relaxed) != heartbeat {
        SILENT_TICKS.store(0, Relaxed);
        LIBRARY_TICKS.store(0, Relaxed);
        forget_states();
    }
    // Anywhere else in this library, the runtime may be borrowed. It may also be borrowed while
    // libc's `memcpy` runs, so a thread that stays in a library can only be ended with its process.
    if call.is_some() || HOT.in_executable(address) {
        with(|runtime| runtime.examine(call, context));
    } else if !is_own(address)
        && LIBRARY_TICKS.fetch_add(1, Relaxed) / TICKS_PER_SECOND >= SILENCE_SECONDS.load(Relaxed)
    {
        sys::die(STUCK_IN_LIBRARY);
    }
}

impl Runtime {
    /// Looks at a thread that a tick has found in `call`, or else in the executable. Parks the
    /// thread if it spins, and ends the run if it has passed no hook for too long.
    fn examine(&mut self, call: Option<&Call>, context: &mut SignalContext) {
        // On a busy machine, two ticks can come with not one instruction between them.
        let is_working = || processor_time().abs_diff(EXAMINED_AT.load(Relaxed)) >= TICK / 4;
        if call.is_none() && SILENT_TICKS.load(Relaxed) > 0 && !is_working() {
            return;
        }
        let ticks = SILENT_TICKS.fetch_add(1, Relaxed);
        let seconds = ticks / TICKS_PER_SECOND;
        let statement =
            call.map_or_else(|| self.interrupted_at(context), |call| call.place.statement);
        let stack = self.fiber().lease.stack.0.clone();
        let what = match call {
            Some(call) if seconds >= CALL_SECONDS.min(SILENCE_SECONDS.load(Relaxed)) => {
                IN_KERNEL.store(std::ptr::null_mut(), SeqCst);
                format!(
                    "has blocked for {seconds} s in the system call {}, which is not controlled; \
                     {LEAVE_OUT}",
                    name(call)
                )
            }
            None if state_repeats(context, stack, ticks) => return ask_to_park(),
            None if seconds >= SILENCE_SECONDS.load(Relaxed) => format!(
                "has run for {seconds} s without touching memory that others could see; \
                 `--watchdog` allows more"
            ),
            _ => return EXAMINED_AT.store(processor_time(), Relaxed),
        };
        let at = self.fault(statement);
        self.end_run_from_handler(End::Uncontrolled { what, at }, context);
    }
}

fn name(call: &Call) -> String {
    let name = match call.number {
        libc::SYS_openat => "open",
        libc::SYS_connect => "connect",
        number => return format!("number {number}"),
    };
    format!("`{name}`")
}
