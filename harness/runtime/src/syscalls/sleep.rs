//! Sleeps, in virtual time.

use racefuzz_core::engine::{OpKind, Reason};

use super::call::Call;
use super::time::{self, Clock};
use crate::os::clock;
use crate::os::sys::{error, pointer};
use crate::step::cancellation;
use crate::step::delivery::{Wake, interruptibly};

/// Serves `nanosleep`.
pub fn sleep(call: &Call) -> isize {
    let [duration, left, ..] = call.args;
    sleep_on_clock(&call.other(call.number, [libc::CLOCK_MONOTONIC as usize, 0, duration, left]))
}

/// Serves `clock_nanosleep`.
pub fn sleep_on_clock(call: &Call) -> isize {
    use libc::{CLOCK_BOOTTIME, CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_TAI};
    let clock = call.int(0);
    if ![CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_BOOTTIME, CLOCK_TAI].contains(&clock) {
        // The kernel says whether it would sleep on this clock at all.
        match call.with(1, 0).with(2, pointer(&mut clock::spec(0))).perform() {
            0 if matches!(Clock::of(clock), Clock::Elapsed(_)) => {}
            0 => call.refuse("sleeps for an amount of processor time, which is not controlled"),
            failure => return failure,
        }
    }
    let Some(time) = call.pointee(2) else { return error(libc::EFAULT) };
    let Some(duration) = clock::checked(time) else { return error(libc::EINVAL) };
    let is_absolute = call.int(1) & libc::TIMER_ABSTIME != 0;
    let deadline = if is_absolute { time::at(clock, time) } else { time::after(duration) };
    let sleep =
        |alarm| cancellation::block_or_end(call.place, call.op(OpKind::Sleep), Reason::Time, alarm);
    loop {
        match interruptibly(call.place, Some(deadline), sleep) {
            Wake::Woken => {}
            Wake::Interrupted { .. } if time::until(deadline) > 0 => break,
            Wake::Interrupted { .. } | Wake::TimedOut => return 0,
        }
    }
    if !is_absolute {
        call.answer(3, clock::spec(time::until(deadline)));
    }
    error(libc::EINTR)
}
