//! The machine's own clocks, and the kernel's types for time.

use libc::{clockid_t, timespec, timeval};
use racefuzz_core::engine::Nanos;

use super::sys::pointer;

pub const SECOND: Nanos = 1_000_000_000;

/// How long a system call may block, unless the limit on silence is shorter.
pub const CALL_SECONDS: u32 = 5;

/// `time` in nanoseconds. A negative part counts as 0.
pub fn nanos(time: &timespec) -> Nanos {
    let [seconds, nanos] = [time.tv_sec, time.tv_nsec].map(|part| part.max(0) as Nanos);
    seconds.saturating_mul(SECOND).saturating_add(nanos)
}

/// [`nanos`] of `time`, unless the kernel would refuse it.
pub fn checked(time: &timespec) -> Option<Nanos> {
    (time.tv_sec >= 0 && (0..SECOND as i64).contains(&time.tv_nsec)).then(|| nanos(time))
}

pub fn spec(nanos: Nanos) -> timespec {
    timespec { tv_sec: (nanos / SECOND) as i64, tv_nsec: (nanos % SECOND) as i64 }
}

pub fn spec_of_val(time: &timeval) -> timespec {
    timespec { tv_sec: time.tv_sec, tv_nsec: time.tv_usec.saturating_mul(1000) }
}

pub fn val(nanos: Nanos) -> timeval {
    timeval { tv_sec: spec(nanos).tv_sec, tv_usec: spec(nanos).tv_nsec / 1000 }
}

/// What the machine's own `clock` reads.
pub fn read_real(clock: clockid_t) -> Nanos {
    let mut now = spec(0);
    // SAFETY: `now` outlives the call.
    unsafe { syscall!(SYS_clock_gettime, clock, &raw mut now) };
    nanos(&now)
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
        spec(self.elapsed()).tv_sec as u32
    }
}

/// Lets other processes run for a moment.
pub fn pause() {
    // SAFETY: the duration outlives the call.
    unsafe { syscall!(SYS_nanosleep, pointer(&mut spec(100_000))) };
}
