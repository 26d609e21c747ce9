//! libc's wrappers of system calls.
//!
//! Every system call is caught anyway; see [`crate::syscalls`]. These are replaced because they are
//! frequent and catching is slow, because libc answers them without entering the kernel, or because
//! it involves its other threads.

use std::ffi::{c_int, c_long};

use crate::arch::{self, Frame, legacy};
use crate::fiber::Place;
use crate::mode::Mode;
use crate::os::tls_host::thread_id_in;
use crate::state::with;
use crate::syscalls::call::Call;
use crate::syscalls::{cpus, dispatch};

/// Makes a call for the program. An error is a negated `errno`.
#[inline(always)]
fn call(frame: &Frame, number: c_long, args: [usize; 6]) -> isize {
    if !Mode::in_fiber() {
        // SAFETY: the program asked for this call.
        return unsafe { arch::syscall(number, args) };
    }
    dispatch::serve(Call { number, args, place: Place::of(frame) })
}

/// A result as libc gives it.
pub fn with_errno(result: isize) -> isize {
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
    if a as libc::clockid_t == libc::CLOCK_THREAD_CPUTIME_ID {
        return libc::EINVAL as isize;
    }
    -call(frame, libc::SYS_clock_nanosleep, [a, b, c, d, 0, 0])
}

extern "C" fn sysconf(_: &Frame, name: c_int) -> usize {
    if Mode::in_fiber() && matches!(name, libc::_SC_NPROCESSORS_ONLN | libc::_SC_NPROCESSORS_CONF) {
        return with(|runtime| runtime.now.run.config().cpus.into());
    }
    // SAFETY: this function has no preconditions.
    unsafe { original!(sysconf).call([name as usize]) }
}

extern "C" fn sched_getcpu(_: &Frame) -> usize {
    cpus::current()
}

/// libc would ask the kernel about a thread that has ended, since it has not seen that happen.
extern "C" fn pthread_kill(frame: &Frame, handle: usize, signal: c_int) -> isize {
    /// libc keeps these two for itself.
    const RESERVED: [c_int; 2] = [32, 33];
    if RESERVED.contains(&signal) {
        return libc::EINVAL as isize;
    }
    // SAFETY: the caller passes the handle of a thread.
    let id = unsafe { thread_id_in(handle).read() };
    match -call(frame, libc::SYS_tkill, [id as usize, signal as usize, 0, 0, 0, 0]) {
        failure if failure == libc::ESRCH as isize => 0,
        status => status,
    }
}

/// `seteuid` or `setegid`, given the call that sets all three ids.
extern "C" fn set_effective<const NUMBER: c_long>(frame: &Frame, id: usize) -> isize {
    const UNCHANGED: usize = usize::MAX;
    wrapper::<NUMBER>(frame, UNCHANGED, id, UNCHANGED)
}

/// `std::random_device`, which would ask the processor.
extern "C" fn random_device(frame: &Frame) -> usize {
    let mut value = 0_u32;
    call(frame, libc::SYS_getrandom, [&raw mut value as usize, size_of::<u32>(), 0, 0, 0, 0]);
    value as usize
}

export! {
    "syscall" => syscall;
    "sched_yield" => wrapper::<{ libc::SYS_sched_yield }>;
    "clock_gettime" => wrapper::<{ libc::SYS_clock_gettime }>;
    "gettimeofday" => wrapper::<{ libc::SYS_gettimeofday }>;
    "time" => wrapper::<{ legacy::SYS_time }>;
    "getrandom" => wrapper::<{ libc::SYS_getrandom }>;
    "gettid" => wrapper::<{ libc::SYS_gettid }>;
    "sysconf" => sysconf;
}

replace! {
    harness:
    sched_getcpu => sched_getcpu;
    pthread_kill => pthread_kill;
}

// On real threads these are points of cancellation, which only libc's own can be.
replace! {
    harness:
    write => wrapper::<{ libc::SYS_write }>;
    nanosleep => wrapper::<{ libc::SYS_nanosleep }>;
    clock_nanosleep => clock_nanosleep;
}

// libc would have each thread that it knows make the call too, and wait for that. The fibers share
// one real thread.
replace! {
    harness:
    setuid => wrapper::<{ libc::SYS_setuid }>;
    setgid => wrapper::<{ libc::SYS_setgid }>;
    seteuid => set_effective::<{ libc::SYS_setresuid }>;
    setegid => set_effective::<{ libc::SYS_setresgid }>;
    setreuid => wrapper::<{ libc::SYS_setreuid }>;
    setregid => wrapper::<{ libc::SYS_setregid }>;
    setresuid => wrapper::<{ libc::SYS_setresuid }>;
    setresgid => wrapper::<{ libc::SYS_setresgid }>;
    setgroups => wrapper::<{ libc::SYS_setgroups }>;
}

replace! {
    _ZNSt13random_device9_M_getvalEv => random_device;
}
