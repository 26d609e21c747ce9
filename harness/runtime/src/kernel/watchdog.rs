//! A timer that notices a thread which never comes back to the scheduler.
//!
//! It may be in a system call that waits for the outside world, or in a loop that calls no hook:
//! the compiler hoists a plain load out of `while !flag {}`. Real time decides only when this is
//! noticed. What is made of it follows from the thread's state alone.

use std::ffi::c_int;
use std::hash::BuildHasher;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64};

use libc::{siginfo_t, ucontext_t};
use racefuzz_core::engine::Nanos;
use racefuzz_core::run::End;
use rustc_hash::FxBuildHasher;

use super::blind_spin::{RED_ZONE, ask_to_park};
use super::call::pointer;
use super::time::{self, read_real};
use super::traps::{is_own, register};
use super::{Call, LEAVE_OUT};
use crate::fast_path::HOT;
use crate::state::{Interruption, Mode, Runtime, with};
use crate::sys;

/// The last real-time signal.
pub const SIGNAL: c_int = 64;

const TICKS_PER_SECOND: u32 = 50;
const TICK: Nanos = 1_000_000_000 / TICKS_PER_SECOND as Nanos;

/// How long a system call may block, unless the limit on silence is shorter.
pub const CALL_SECONDS: u32 = 5;

/// How long a thread may compute without a hook.
static SILENCE_SECONDS: AtomicU32 = AtomicU32::new(0);

const STUCK_IN_LIBRARY: &str =
    "a thread has not come back from a shared library in the time that `--watchdog` allows";

/// The system call that the running thread is really in.
static CALL: AtomicPtr<Call> = AtomicPtr::new(std::ptr::null_mut());

/// The last sign of life, and the ticks since.
static PULSE: AtomicU64 = AtomicU64::new(0);
static SILENT_TICKS: AtomicU32 = AtomicU32::new(0);

/// Further ticks since, which have found the thread in a shared library.
static LIBRARY_TICKS: AtomicU32 = AtomicU32::new(0);

/// The [`processor_time`] at the end of the last silent tick.
static EXAMINED_AT: AtomicU64 = AtomicU64::new(0);

/// Hashes of the thread's state at the latest of those ticks.
static STATES: [AtomicU64; 16] = [const { AtomicU64::new(0) }; 16];

static TICKS: AtomicU64 = AtomicU64::new(0);

/// How often the timer has fired.
pub fn ticks() -> u64 {
    TICKS.load(Relaxed)
}

/// For how long the fibers have really run.
fn processor_time() -> Nanos {
    read_real(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// Measures real time.
pub struct Stopwatch(Nanos);

impl Stopwatch {
    pub fn start() -> Self {
        Self(read_real(libc::CLOCK_MONOTONIC))
    }

    pub fn elapsed(&self) -> Nanos {
        Self::start().0 - self.0
    }

    pub fn seconds(&self) -> u32 {
        time::spec(self.elapsed()).tv_sec as u32
    }
}

/// Lets other processes run for a moment.
pub fn pause() {
    // SAFETY: the duration outlives the call.
    unsafe { sys::syscall(libc::SYS_nanosleep, [pointer(&mut time::spec(100_000))]) };
}

pub fn start() {
    SILENCE_SECONDS.store(with(|runtime| runtime.process.limits.watchdog), Relaxed);
    // SAFETY: all zeros is a valid `sigevent`, and each pointer outlives its call.
    unsafe {
        let mut event: libc::sigevent = std::mem::zeroed();
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_SIGNAL, SIGNAL);
        let mut timer: c_int = 0;
        let clock = libc::CLOCK_MONOTONIC as usize;
        sys::syscall(
            libc::SYS_timer_create,
            [clock, &raw mut event as usize, &raw mut timer as usize],
        );
        let period = libc::itimerspec { it_interval: time::spec(TICK), it_value: time::spec(TICK) };
        sys::syscall(libc::SYS_timer_settime, [timer as usize, 0, &raw const period as usize]);
    }
}

/// Makes a real system call under watch. A tick must not show as an interruption.
pub fn during(call: &Call, perform: impl Fn() -> isize) -> isize {
    CALL.store(std::ptr::from_ref(call).cast_mut(), SeqCst);
    let result = std::iter::repeat_with(perform).find(|&result| result != sys::error(libc::EINTR));
    CALL.store(std::ptr::null_mut(), SeqCst);
    result.unwrap_or_default()
}

pub extern "C" fn on_tick(_: c_int, _: &siginfo_t, context: &mut ucontext_t) {
    TICKS.fetch_add(1, Relaxed);
    // SAFETY: `during` keeps the call alive while the pointer is set.
    let call = unsafe { CALL.load(SeqCst).as_ref() };
    let address = register(context, libc::REG_RIP);
    if !Mode::in_fiber() {
        return;
    }
    let pulse = HOT.steps.load(Relaxed) << 32 | u64::from(HOT.budget.load(Relaxed) as u32);
    if PULSE.swap(pulse, Relaxed) != pulse {
        SILENT_TICKS.store(0, Relaxed);
        LIBRARY_TICKS.store(0, Relaxed);
        STATES.iter().for_each(|state| state.store(0, Relaxed));
    }
    // Anywhere else in this library, the runtime may be borrowed. So it may in libc's `memcpy`, and
    // a thread that stays in a library can only be ended with its process.
    if call.is_some() || HOT.in_executable(address) {
        with(|runtime| runtime.examine(call, context));
    } else if !is_own(address)
        && LIBRARY_TICKS.fetch_add(1, Relaxed) / TICKS_PER_SECOND >= SILENCE_SECONDS.load(Relaxed)
    {
        sys::die(STUCK_IN_LIBRARY);
    }
}

impl Runtime {
    fn examine(&mut self, call: Option<&Call>, context: &mut ucontext_t) {
        // On a busy machine, two ticks can come with not one instruction between them.
        let is_working = || processor_time().abs_diff(EXAMINED_AT.load(Relaxed)) >= TICK / 4;
        if call.is_none() && SILENT_TICKS.load(Relaxed) > 0 && !is_working() {
            return;
        }
        let ticks = SILENT_TICKS.fetch_add(1, Relaxed);
        let seconds = ticks / TICKS_PER_SECOND;
        let statement =
            call.map_or_else(|| self.interrupted_at(context), |call| call.place.statement);
        let what = match call {
            Some(call) if seconds >= CALL_SECONDS.min(SILENCE_SECONDS.load(Relaxed)) => {
                CALL.store(std::ptr::null_mut(), SeqCst);
                format!(
                    "has blocked for {seconds} s in the system call {}, which is not controlled; \
                     {LEAVE_OUT}",
                    name(call)
                )
            }
            None if self.state_repeats(context, ticks) => return ask_to_park(),
            None if seconds >= SILENCE_SECONDS.load(Relaxed) => format!(
                "has run for {seconds} s without touching memory that others could see; \
                 `--watchdog` allows more"
            ),
            _ => return EXAMINED_AT.store(processor_time(), Relaxed),
        };
        let end = End::Uncontrolled { what, at: self.act(statement) };
        self.now.interrupt(Interruption::End(end));
        self.end_fiber(context);
    }

    /// Whether the registers and the stack are as at an earlier tick, with no hook in between.
    fn state_repeats(&mut self, context: &ucontext_t, ticks: u32) -> bool {
        let stack = self.fiber().lease.stack.0.clone();
        let in_use = register(context, libc::REG_RSP).wrapping_sub(RED_ZONE);
        if !stack.contains(&in_use) {
            return false;
        }
        // SAFETY: that part of the stack is mapped, and the kernel has saved the vector registers.
        let (stack, vectors) =
            unsafe { (sys::bytes(in_use..stack.end), &*context.uc_mcontext.fpregs) };
        let registers = &context.uc_mcontext.gregs[..=libc::REG_RIP as usize];
        let state = FxBuildHasher.hash_one((registers, stack, vectors._xmm.map(|xmm| xmm.element)));
        let seen = STATES.iter().any(|earlier| earlier.load(Relaxed) == state);
        STATES[ticks as usize % STATES.len()].store(state, Relaxed);
        seen
    }
}

fn name(call: &Call) -> String {
    let name = match call.number {
        libc::SYS_open | libc::SYS_openat => "open",
        libc::SYS_connect => "connect",
        number => return format!("number {number}"),
    };
    format!("`{name}`")
}
