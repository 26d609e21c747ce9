//! The calls on timers: those of `timer_create`, `setitimer` and `alarm`, and what `timerfd`
//! shares.

use std::ffi::c_int;

use libc::{itimerspec, itimerval};
use racefuzz_core::engine::Nanos;

use super::call::Call;
use super::ids::Target;
use super::signal_calls::expect_signals;
use super::time::{self, Clock};
use crate::os::clock::{self, SECOND};
use crate::os::model::timers::{ALARM, Expiry, Timer, overrun};
use crate::os::signals;
use crate::os::sys::{error, pointer};
use crate::state::with;

/// The setting of the timer `id`: the time that is left, and the interval.
pub fn setting(id: c_int) -> Option<itimerspec> {
    let timer = with(|runtime| runtime.process.run.timers.get(id).copied())?;
    let left = timer.due.map_or(0, |due| time::until(due).max(1));
    Some(itimerspec { it_interval: clock::spec(timer.interval), it_value: clock::spec(left) })
}

/// Sets the timer `id`, and gives its setting before that. None if either is not valid.
pub fn set(id: c_int, new: itimerspec, is_absolute: bool) -> Option<itimerspec> {
    let (old, interval) = (setting(id)?, clock::checked(&new.it_interval)?);
    let clock = with(|runtime| runtime.process.run.timers.get(id).map(|timer| timer.clock))?;
    let due = match clock::checked(&new.it_value)? {
        0 => None,
        _ if is_absolute => Some(time::at(clock, &new.it_value)),
        duration => Some(time::after(duration)),
    };
    with(|runtime| {
        let process = &mut runtime.process;
        let before = process.run.timers.next(|_| true);
        let timer = process.run.timers.get(id)?;
        (timer.due, timer.interval, timer.expirations) = (due, interval, 0);
        // Waiting threads have chosen when to wake by the old settings, so they must choose again.
        let expiry = timer.expiry;
        match expiry {
            Expiry::Signal(..) => runtime.now.run.interrupt(process.listeners()),
            _ if process.run.timers.next(|_| true) != before => {
                runtime.now.run.interrupt(process.run.waits.threads())
            }
            _ => {}
        }
        Some(old)
    })
}

/// Serves `timer_settime` or `timerfd_settime` for the timer `id`.
pub fn serve_set(call: &Call, id: c_int) -> isize {
    let Some(&mut new) = call.pointee(2) else {
        let is_descriptor = call.number == libc::SYS_timerfd_settime;
        return error(if is_descriptor { libc::EFAULT } else { libc::EINVAL });
    };
    set(id, new, call.int(1) & libc::TIMER_ABSTIME != 0).map_or(error(libc::EINVAL), |old| {
        call.answer(3, old);
        0
    })
}

/// Serves `timer_gettime` or `timerfd_gettime` for the timer `id`.
pub fn serve_get(call: &Call, id: c_int) -> isize {
    setting(id).map_or(error(libc::EINVAL), |setting| call.answer(1, setting))
}

/// Serves `timer_create`.
pub fn create(call: &Call) -> isize {
    // The kernel says whether it has timers for this clock. A real timer that is never set does
    // nothing.
    let mut real: c_int = 0;
    let result = call.with(1, 0).with(2, pointer(&mut real)).perform();
    match Clock::of(call.int(0)) {
        Clock::Elapsed(_) | Clock::Other if result < 0 => return result,
        Clock::Elapsed(_) => call.other(libc::SYS_timer_delete, [real as usize]).perform(),
        Clock::Processor(_) | Clock::Other => refuse_processor_time(call),
    };
    let event = call.pointee::<libc::sigevent>(1).copied();
    let thread = match event.map(|event| (event.sigev_notify, event.sigev_notify_thread_id)) {
        None | Some((libc::SIGEV_NONE | libc::SIGEV_SIGNAL, _)) => None,
        Some((libc::SIGEV_THREAD_ID, id @ 1..)) if let Target::Thread(thread) = Target::of(id) => {
            Some(thread)
        }
        Some(_) => return error(libc::EINVAL),
    };
    if event
        .is_some_and(|it| it.sigev_notify != libc::SIGEV_NONE && !signals::is_valid(it.sigev_signo))
    {
        return error(libc::EINVAL);
    }
    let expiry = |id| match event {
        None => Expiry::Signal(libc::SIGALRM, id as usize, None),
        Some(event) if event.sigev_notify == libc::SIGEV_NONE => Expiry::Nothing,
        Some(event) => {
            Expiry::Signal(event.sigev_signo, event.sigev_value.sival_ptr as usize, thread)
        }
    };
    expect_signals();
    call.answer(2, with(|runtime| runtime.process.run.timers.add(call.int(0), expiry)))
}

fn refuse_processor_time(call: &Call) -> ! {
    call.refuse("sets a timer for an amount of processor time, which is not controlled")
}

/// Serves a call about a timer of `timer_create`, whose id is argument 0.
pub fn serve_created(call: &Call) -> isize {
    let id = call.int(0);
    let timer = with(|runtime| runtime.process.run.timers.get(id).copied());
    let Some(timer) = timer.filter(|it| id != ALARM && !matches!(it.expiry, Expiry::Descriptor(_)))
    else {
        return error(libc::EINVAL);
    };
    match call.number {
        libc::SYS_timer_settime => serve_set(call, id),
        libc::SYS_timer_gettime => serve_get(call, id),
        libc::SYS_timer_getoverrun => overrun(timer.expirations) as isize,
        _ => {
            with(|runtime| runtime.process.run.timers.all.retain(|timer| timer.id != id));
            0
        }
    }
}

fn set_alarm(new: itimerspec) -> Option<itimerspec> {
    expect_signals();
    with(|runtime| {
        let timers = &mut runtime.process.run.timers;
        if timers.get(ALARM).is_none() {
            let expiry = Expiry::Signal(libc::SIGALRM, 0, None);
            timers.all.push(Timer::new(ALARM, libc::CLOCK_MONOTONIC, expiry));
        }
    });
    set(ALARM, new, false)
}

/// Serves `alarm`, which gives the seconds that were left, rounded, and 0 only if it was not set.
pub fn alarm(call: &Call) -> isize {
    let it_value = clock::spec(Nanos::from(call.args[0] as u32) * SECOND);
    let old = set_alarm(itimerspec { it_interval: clock::spec(0), it_value });
    match old.map_or(0, |old| clock::nanos(&old.it_value)) {
        0 => 0,
        left => (left.saturating_add(SECOND / 2) / SECOND).max(1) as isize,
    }
}

fn in_microseconds(setting: itimerspec) -> itimerval {
    let [it_interval, it_value] =
        [setting.it_interval, setting.it_value].map(|time| clock::val(clock::nanos(&time)));
    itimerval { it_interval, it_value }
}

/// Serves `setitimer`.
pub fn set_interval(call: &Call) -> isize {
    let given = call.pointee::<itimerval>(1).map(|given| [given.it_interval, given.it_value]);
    let [it_interval, it_value] =
        given.unwrap_or([clock::val(0); 2]).map(|it| clock::spec_of_val(&it));
    match call.int(0) {
        libc::ITIMER_REAL => {}
        libc::ITIMER_VIRTUAL | libc::ITIMER_PROF if clock::nanos(&it_value) > 0 => {
            refuse_processor_time(call)
        }
        _ => return call.perform(),
    }
    let Some(old) = set_alarm(itimerspec { it_interval, it_value }) else {
        return error(libc::EINVAL);
    };
    call.answer(2, in_microseconds(old));
    0
}

/// Serves `getitimer`. The kernel's own timers are never set.
pub fn interval(call: &Call) -> isize {
    match setting(ALARM).filter(|_| call.int(0) == libc::ITIMER_REAL) {
        Some(setting) => call.answer(1, in_microseconds(setting)),
        None => call.perform(),
    }
}
