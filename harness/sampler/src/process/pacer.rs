//! The sampler's own thread, which starts each round. A timer's signal would interrupt the
//! program's system calls.

use core::ffi::{c_int, c_void};
use core::sync::atomic::Ordering::SeqCst;
use core::{mem, ptr};

use libc::{pthread_attr_t, pthread_t};

use super::state::Process;
use super::sys::{self, Errno};
use super::trap::WAS_REENTERED;
use crate::budget::Class;
use crate::log::reason;

/// A round lasts until this many nanoseconds are earned, so that waking up is a small part of them.
const INCOME_OF_A_ROUND: u64 = 100_000;
const SHORTEST_ROUND: u64 = 2_000_000;
const LONGEST_ROUND: u64 = 200_000_000;

/// How often the pacer checks whether the program's threads have all ended.
const EXIT_CHECK_INTERVAL: u64 = 200_000_000;

/// The function that a thread starts in.
pub type Start = extern "C" fn(*mut c_void) -> *mut c_void;

/// libc's own `pthread_create`.
pub type Create = fn(*mut pthread_t, *const pthread_attr_t, Start, *mut c_void) -> c_int;

/// Starts the thread, which inherits the caller's blocked signals.
pub fn spawn(create: Create) -> Result<(), Errno> {
    let mut thread = 0;
    // SAFETY: `pace` ignores its argument, and the thread is detached only if it exists.
    unsafe {
        match create(&mut thread, ptr::null(), pace, ptr::null_mut()) {
            0 => _ = libc::pthread_detach(thread),
            errno => return Err(Errno(errno)),
        }
    }
    Ok(())
}

extern "C" fn pace(_: *mut c_void) -> *mut c_void {
    let Some(process) = Process::get() else { return ptr::null_mut() };
    let name = [libc::PR_SET_NAME as usize, sys::input(c"racefuzz")];
    // SAFETY: the name ends with a NUL.
    let _ = unsafe { sys::call(libc::SYS_prctl, name) };
    let busy_round =
        INCOME_OF_A_ROUND * 1_000_000 / u64::from(process.program.settings.rate.per_million);
    let (mut round, mut spent, mut next_exit_check) = (busy_round, sys::cpu_time(), 0);
    loop {
        round = round.clamp(SHORTEST_ROUND, LONGEST_ROUND);
        sys::sleep(round);
        let now = sys::moment();
        let income = process.with_sampler(|sampler| {
            let before = mem::replace(&mut spent, sys::cpu_time());
            sampler.budget.spend(Class::Hot, spent - before);
            let income = sampler.budget.earn(now);
            sampler.round(now.wall);
            income
        });
        // Other threads' time is counted in ticks, so one round's income is only a hint.
        let fitting = round * INCOME_OF_A_ROUND / income.unwrap_or(0).max(1);
        round = fitting.min(2 * round).max(busy_round);
        if WAS_REENTERED.load(SeqCst) {
            process.stop(Some(reason::REENTERED));
            return ptr::null_mut();
        }
        if now.wall >= next_exit_check {
            next_exit_check = now.wall + EXIT_CHECK_INTERVAL;
            if is_last_thread() {
                process.stop(None);
                return ptr::null_mut();
            }
        }
    }
}

/// A program whose main thread calls `pthread_exit` ends with its last thread, so this one must not
/// outstay the others. It asks without opening anything, which would take a descriptor's number.
fn is_last_thread() -> bool {
    // A folder has two links and one for each folder in it. The main thread's stays to the end.
    const LINKS_WITH_TWO_THREADS: u64 = 4;
    // SAFETY: the structure is all numbers, and is what the call fills.
    unsafe {
        let mut status: libc::stat = mem::zeroed();
        let mut stat =
            |path| sys::call(libc::SYS_stat, [sys::input(path), sys::output(&mut status)]);
        // The link to the executable goes with the main thread.
        stat(c"/proc/self/exe") == Err(Errno(libc::ENOENT))
            && stat(c"/proc/self/task").is_ok()
            && status.st_nlink == LINKS_WITH_TWO_THREADS
    }
}
