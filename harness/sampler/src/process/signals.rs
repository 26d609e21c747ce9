//! Keeps `SIGTRAP` ours and unblocked, while the program sees its signals as it has set them.
//!
//! The kernel kills a process whose thread meets a breakpoint with `SIGTRAP` blocked.

use core::ffi::{c_int, c_void};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize};
use core::{mem, ptr};

use libc::{SIG_BLOCK, SIG_DFL, SIG_IGN, SIG_SETMASK, SIG_UNBLOCK, SIGTRAP};
use libc::{sigaction, sighandler_t, siginfo_t, sigset_t};

use super::original::Original;
use super::{sys, thread};

type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// `SIGTRAP` in the kernel's form of a set, which is the first word of libc's.
const TRAP: u64 = 1 << (SIGTRAP - 1);

/// The program's handlers, by signal. For `SIGTRAP` it may also be `SIG_DFL` or `SIG_IGN`.
static HANDLERS: [AtomicUsize; 65] = [const { AtomicUsize::new(SIG_DFL) }; 65];

/// The rest of the program's action for `SIGTRAP`.
static TRAP_FLAGS: AtomicI32 = AtomicI32::new(0);
static TRAP_MASK: AtomicU64 = AtomicU64::new(0);

/// libc's own `sigaction`.
pub fn set_action(signal: c_int, new: *const sigaction, old: &mut sigaction) -> c_int {
    static REAL: Original<extern "C" fn(c_int, *const sigaction, *mut sigaction) -> c_int> =
        Original::new("sigaction\0");
    // SAFETY: every libc has it, with this signature.
    unsafe { REAL.get()(signal, new, old) }
}

/// Installs `handler` for `SIGTRAP`, and notes the action and mask that the program has inherited.
/// This is the first call of [`set_action`], so that a signal handler need not look it up.
pub fn take_over_traps(handler: Handler) {
    let flags = libc::SA_SIGINFO | libc::SA_NODEFER | libc::SA_RESTART;
    let ours = action(handler as sighandler_t, flags, !TRAP);
    let mut inherited = action(SIG_DFL, 0, 0);
    set_action(SIGTRAP, &ours, &mut inherited);
    exchange_trap_action(Some(&inherited));
    thread::current().blocks_traps.set(change_mask(SIG_UNBLOCK, TRAP) & TRAP != 0);
}

/// Runs `work` where none of the program's handlers can interrupt it.
pub fn blocked<T>(work: impl FnOnce() -> T) -> T {
    // These two are glibc's, by which every thread takes part in `setuid` and is cancelled.
    const LIBC_SIGNALS: u64 = 0b11 << 31;
    let before = change_mask(SIG_SETMASK, !(TRAP | LIBC_SIGNALS));
    let result = work();
    change_mask(SIG_SETMASK, before);
    result
}

fn change_mask(how: c_int, set: u64) -> u64 {
    let mut before = 0_u64;
    let arguments = [how as usize, sys::input(&set), sys::output(&mut before), size_of::<u64>()];
    // SAFETY: the kernel reads one word and writes the other.
    let _ = unsafe { sys::call(libc::SYS_rt_sigprocmask, arguments) };
    before
}

fn first_word(set: &mut sigset_t) -> &mut u64 {
    // SAFETY: a set is an array of such words.
    unsafe { &mut *ptr::from_mut(set).cast() }
}

pub fn action(handler: sighandler_t, flags: c_int, mask: u64) -> sigaction {
    // SAFETY: zeroes are an action with an empty mask and no restorer.
    let mut action =
        sigaction { sa_sigaction: handler, sa_flags: flags, ..unsafe { mem::zeroed() } };
    *first_word(&mut action.sa_mask) = mask;
    action
}

pub fn without_traps(mut set: sigset_t) -> sigset_t {
    *first_word(&mut set) &= !TRAP;
    set
}

/// Lets `real` change the mask as the program asks, but for `SIGTRAP`, which is only noted.
pub fn set_mask(
    how: c_int,
    new: Option<sigset_t>,
    old: Option<&mut sigset_t>,
    real: impl FnOnce(Option<&sigset_t>, &mut sigset_t) -> c_int,
) -> c_int {
    let mut before = action(SIG_DFL, 0, 0).sa_mask;
    let result = real(new.map(without_traps).as_ref(), &mut before);
    if result == 0 {
        let blocks_traps = &thread::current().blocks_traps;
        if let Some(old) = old {
            *first_word(old) = *first_word(&mut before) | if blocks_traps.get() { TRAP } else { 0 };
        }
        match (how, new.map(|mut new| *first_word(&mut new) & TRAP != 0)) {
            (SIG_BLOCK | SIG_UNBLOCK, Some(true)) => blocks_traps.set(how == SIG_BLOCK),
            (SIG_SETMASK, Some(has_trap)) => blocks_traps.set(has_trap),
            _ => {}
        }
    }
    result
}

/// Notes the program's action for `SIGTRAP`, if it gives one, and returns the one before.
pub fn exchange_trap_action(new: Option<&sigaction>) -> sigaction {
    let handler = &HANDLERS[SIGTRAP as usize];
    let old = action(handler.load(Acquire), TRAP_FLAGS.load(Relaxed), TRAP_MASK.load(Relaxed));
    if let Some(&(mut new)) = new {
        TRAP_FLAGS.store(new.sa_flags, Relaxed);
        TRAP_MASK.store(*first_word(&mut new.sa_mask), Relaxed);
        handler.store(new.sa_sigaction, Release);
    }
    old
}

/// Lets `real` install a handler for another signal, inside our wrapper. `real` gets what to
/// install in place of `new`, and returns what was installed. The result is the program's old handler.
pub fn exchange_handler(
    signal: c_int,
    new: sighandler_t,
    real: impl FnOnce(sighandler_t) -> sighandler_t,
) -> sighandler_t {
    let Some(slot) = HANDLERS.get(signal as usize) else { return real(new) };
    let wrapper = (deliver as Handler) as sighandler_t;
    let (given, before) = if [SIG_DFL, SIG_IGN, libc::SIG_ERR, wrapper].contains(&new) {
        (new, slot.load(Acquire))
    } else {
        (wrapper, slot.swap(new, Release))
    };
    Some(real(given)).filter(|&old| old != wrapper).unwrap_or(before)
}

/// The handler's own mask may have blocked `SIGTRAP`, and so may that of a call like `sigsuspend`.
extern "C" fn deliver(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    change_mask(SIG_UNBLOCK, TRAP);
    call(HANDLERS[signal as usize].load(Acquire), signal, info, context);
}

fn call(handler: sighandler_t, signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let blocks_traps = thread::current().blocks_traps.get();
    // SAFETY: the program gave it as a handler. One that takes a single argument ignores the others.
    let handler = unsafe { mem::transmute::<sighandler_t, Handler>(handler) };
    handler(signal, info, context);
    thread::current().blocks_traps.set(blocks_traps);
    // The thread may return into a library that is just about to release.
    thread::tick();
}

/// Does with a `SIGTRAP` that is not ours what the program has asked for.
pub fn pass_on_trap(info: *mut siginfo_t, context: *mut c_void) {
    let mut wanted = exchange_trap_action(None);
    // SAFETY: the kernel has passed both to our handler.
    let (code, interrupted) =
        unsafe { ((*info).si_code, &mut (*context.cast::<libc::ucontext_t>()).uc_sigmask) };
    match wanted.sa_sigaction {
        // Only a signal that was sent can be ignored, and not an instruction's.
        SIG_IGN if code <= 0 => {}
        SIG_DFL | SIG_IGN => {
            set_action(SIGTRAP, &action(SIG_DFL, 0, 0), &mut wanted);
            // SAFETY: it ends the process, as the signal would have.
            unsafe { libc::raise(SIGTRAP) };
        }
        handler => {
            if wanted.sa_flags & libc::SA_RESETHAND != 0 {
                HANDLERS[SIGTRAP as usize].store(SIG_DFL, Release);
            }
            let mask = *first_word(interrupted) | *first_word(&mut wanted.sa_mask);
            change_mask(SIG_SETMASK, mask & !TRAP);
            call(handler, SIGTRAP, info, context);
        }
    }
}
