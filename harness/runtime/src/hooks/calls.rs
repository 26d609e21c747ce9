//! libc's wrappers of system calls.
//!
//! Every system call is caught anyway; see [`crate::kernel`]. These are replaced because they are
//! frequent and catching is slow, or because libc answers them without entering the kernel.

use std::ffi::{c_int, c_long};

use crate::kernel::{self, Call};
use crate::state::{Mode, with};
use crate::step::{Place, spend};
use crate::stub::Frame;
use crate::sys::{self, Original};

/// What a call that is no step counts for, so that a loop of them soon takes one.
const CALL_COST: i64 = 64;

/// Makes a call for the program. An error is a negated `errno`.
#[inline(always)]
fn call(frame: &Frame, number: c_long, args: [usize; 6]) -> isize {
    if !Mode::in_fiber() {
        // SAFETY: the program asked for this call.
        return unsafe { sys::syscall(number, args) };
    }
    spend(frame, 0, CALL_COST);
    kernel::serve(Call { number, args, place: Place::of(frame) })
}

/// A result as libc gives it.
fn with_errno(result: isize) -> isize {
    if !(-4095..0).contains(&result) {
        return result;
    }
    // SAFETY: every thread has an `errno`.
    unsafe { *libc::__errno_location() = -result as c_int };
    -1
}

extern "C" fn syscall(f: &Frame, number: c_long, a: usize, b: usize, c: usize, d: usize) -> isize {
    with_errno(call(f, number, [a, b, c, d, f.sixth_argument, f.seventh_argument()]))
}

extern "C" fn wrapper<const NUMBER: c_long>(frame: &Frame, a: usize, b: usize, c: usize) -> isize {
    with_errno(call(frame, NUMBER, [a, b, c, 0, 0, 0]))
}

extern "C" fn clock_nanosleep(frame: &Frame, a: usize, b: usize, c: usize, d: usize) -> isize {
    -call(frame, libc::SYS_clock_nanosleep, [a, b, c, d, 0, 0])
}

extern "C" fn sysconf(_: &Frame, name: c_int) -> usize {
    static ORIGINAL: Original = Original::named(c"sysconf");
    if Mode::in_fiber() && matches!(name, libc::_SC_NPROCESSORS_ONLN | libc::_SC_NPROCESSORS_CONF) {
        return with(|runtime| runtime.now.run.world().cpus.into());
    }
    // SAFETY: this function has no preconditions.
    unsafe { ORIGINAL.call([name as usize]) }
}

/// Programs use this as a hint, to pick a shard. The truth would differ from run to run.
extern "C" fn sched_getcpu(_: &Frame) -> usize {
    0
}

export! {
    "syscall" => syscall;
    "sched_yield" => wrapper::<{ libc::SYS_sched_yield }>;
    "clock_gettime" => wrapper::<{ libc::SYS_clock_gettime }>;
    "gettimeofday" => wrapper::<{ libc::SYS_gettimeofday }>;
    "time" => wrapper::<{ libc::SYS_time }>;
    "getrandom" => wrapper::<{ libc::SYS_getrandom }>;
    "gettid" => wrapper::<{ libc::SYS_gettid }>;
    "sysconf" => sysconf;
    "sched_getcpu" => sched_getcpu;
}

// On real threads these are points of cancellation, which only libc's own can be.
replace! {
    harness:
    write => wrapper::<{ libc::SYS_write }>;
    nanosleep => wrapper::<{ libc::SYS_nanosleep }>;
    clock_nanosleep => clock_nanosleep;
}
