//! Real signals: their sets, actions and masks, and the few that this library takes for itself.

use std::ffi::c_int;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use libc::{pid_t, siginfo_t};
use racefuzz_core::engine::Nanos;

use super::clock;
use crate::arch::{self, SignalContext};

/// Signals as the kernel's mask has them.
pub type Set = u64;

/// Whether there is such a signal.
pub fn is_valid(signal: c_int) -> bool {
    (1..=Set::BITS as c_int).contains(&signal)
}

/// The set of one valid `signal`.
pub const fn bit(signal: c_int) -> Set {
    1 << (signal - 1)
}

/// The signals in `set`, the lowest first.
pub fn members(set: Set) -> impl Iterator<Item = c_int> {
    (1..=Set::BITS as c_int).filter(move |&signal| set & bit(signal) != 0)
}

/// The signals that end a run as a crash, each with what reports call it.
pub const CRASHES: [(c_int, &str); 6] = [
    (libc::SIGSEGV, "segmentation fault"),
    (libc::SIGBUS, "bus error"),
    (libc::SIGILL, "illegal instruction"),
    (libc::SIGFPE, "arithmetic fault"),
    (libc::SIGTRAP, "breakpoint trap"),
    (libc::SIGABRT, "the program aborted"),
];

/// The signal of the watchdog's timer, which is the last real-time signal.
pub const TICK_SIGNAL: c_int = 64;

/// How often that timer fires, and its period.
pub const TICKS_PER_SECOND: u32 = 50;
pub const TICK: Nanos = 1_000_000_000 / TICKS_PER_SECOND as Nanos;

/// The real signals that are blocked while no handler of this library runs.
static MASK: AtomicU64 = AtomicU64::new(0);

/// What reports call `signal`, if it is a crash.
pub fn crash_by(signal: c_int) -> Option<&'static str> {
    CRASHES.iter().find(|crash| crash.0 == signal).map(|crash| crash.1)
}

/// The real signals that this library handles.
pub fn taken() -> Set {
    CRASHES.iter().fold(bit(libc::SIGSYS) | bit(TICK_SIGNAL), |set, crash| set | bit(crash.0))
}

/// The kernel's `siginfo_t`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Info {
    pub signal: c_int,
    error: c_int,
    code: c_int,
    padding: c_int,
    /// A process and its user, or a timer and its overruns.
    source: [c_int; 2],
    value: usize,
    rest: [usize; 12],
}

const _: () = assert!(size_of::<Info>() == size_of::<libc::siginfo_t>());

impl Info {
    pub fn from_kernel(signal: c_int) -> Self {
        Self { signal, code: libc::SI_KERNEL, ..Self::default() }
    }

    pub fn from_timer(signal: c_int, timer: c_int, overruns: c_int, value: usize) -> Self {
        Self { signal, code: libc::SI_TIMER, source: [timer, overruns], value, ..Self::default() }
    }

    pub fn from_process(signal: c_int, code: c_int, sender: pid_t) -> Self {
        // SAFETY: this call has no arguments.
        let user = unsafe { syscall!(SYS_getuid) } as c_int;
        Self { signal, code, source: [sender, user], ..Self::default() }
    }
}

/// The kernel's `struct sigaction`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Action {
    pub handler: usize,
    pub flags: usize,
    pub restorer: usize,
    pub mask: Set,
}

impl Action {
    pub fn has(&self, flag: c_int) -> bool {
        self.flags & flag as u32 as usize != 0
    }
}

/// The kernel's action for `signal`.
pub fn real_action(signal: c_int) -> Action {
    let mut action = Action::default();
    // SAFETY: the action outlives the call.
    unsafe { syscall!(SYS_rt_sigaction, signal, 0, &raw mut action, 8) };
    action
}

/// Gives the kernel `action` for `signal`.
///
/// # Safety
/// The handler must be fit to run whenever the signal is not blocked.
pub unsafe fn set_real_action(signal: c_int, action: Action) {
    // SAFETY: the action outlives the call, and the caller vouches for its handler.
    unsafe { syscall!(SYS_rt_sigaction, signal, &raw const action, 0, 8) };
}

/// Has one of this library's handlers take `signal`, with the signals of `mask` blocked meanwhile.
pub fn handle(
    signal: c_int,
    handler: extern "C" fn(c_int, &siginfo_t, &mut SignalContext),
    flags: c_int,
    mask: Set,
) {
    const SA_RESTORER: c_int = 0x0400_0000;
    let flags = (flags | libc::SA_SIGINFO | SA_RESTORER) as usize;
    let restorer = arch::return_from_handler as *const () as usize;
    // SAFETY: the handler has the signature that `SA_SIGINFO` asks for.
    unsafe { set_real_action(signal, Action { handler: handler as usize, flags, restorer, mask }) };
}

/// Starts the timer that sends [`TICK_SIGNAL`]. A child does not inherit it.
pub fn start_ticking() {
    let period = libc::itimerspec { it_interval: clock::spec(TICK), it_value: clock::spec(TICK) };
    let mut timer: c_int = 0;
    // SAFETY: all zeros is a valid `sigevent`, and each pointer outlives its call.
    unsafe {
        let mut event: libc::sigevent = std::mem::zeroed();
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_SIGNAL, TICK_SIGNAL);
        syscall!(SYS_timer_create, libc::CLOCK_MONOTONIC, &raw const event, &raw mut timer);
        syscall!(SYS_timer_settime, timer, 0, &raw const period);
    }
}

/// Has the kernel queue every signal but this library's own.
pub fn hold_back() {
    set_mask(!taken());
}

/// Lets signals from outside end the worker again. `SIGPIPE` is always caused by the program, which
/// has its own action for it.
pub fn stop_holding_back() {
    // Children must keep their ids until they are waited for, even if the program ignores
    // `SIGCHLD`.
    // SAFETY: the default action has no handler.
    unsafe { set_real_action(libc::SIGCHLD, Action::default()) };
    set_mask(bit(libc::SIGPIPE));
}

/// Blocks these real signals from now on.
pub fn set_mask(mask: Set) {
    MASK.store(mask, Relaxed);
    block_only(mask);
}

/// The set that [`set_mask`] was last given.
pub fn mask() -> Set {
    MASK.load(Relaxed)
}

/// Does `action` with every real signal blocked. A thread that is started meanwhile inherits that.
pub fn with_all_blocked<T>(action: impl FnOnce() -> T) -> T {
    let old = block_only(!0);
    let result = action();
    block_only(old);
    result
}

/// Sets the signal mask, and gives the one before.
fn block_only(mask: u64) -> u64 {
    let mut old = 0_u64;
    // SAFETY: the masks outlive the call.
    unsafe { syscall!(SYS_rt_sigprocmask, libc::SIG_SETMASK, &raw const mask, &raw mut old, 8) };
    old
}

/// Takes one of `set` from the kernel's queue.
pub fn take_real(mut set: Set) -> Option<Info> {
    let (mut info, mut at_once) = (Info::default(), clock::spec(0));
    // SAFETY: each pointer outlives the call.
    (unsafe { syscall!(SYS_rt_sigtimedwait, &raw mut set, &raw mut info, &raw mut at_once, 8) } > 0)
        .then_some(info)
}
