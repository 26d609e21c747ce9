//! Timers, in virtual time: `timerfd`, `timer_create`, `setitimer` and `alarm`.

use std::ffi::c_int;

use libc::{clockid_t, itimerspec, itimerval};
use racefuzz_core::engine::{ActorId, Nanos};

use super::call::pointer;
use super::ids::Target;
use super::signals::{self, Info};
use super::time::{self, Clock, SECOND};
use super::timerfd::Carrier;
use super::{Call, Process};
use crate::state::with;
use crate::sys::error;

/// The id of the timer that `alarm` and `setitimer` share. Those of `timer_create` count from 0.
const ALARM: c_int = -1;

/// What a timer does when it expires.
#[derive(Clone, Copy)]
pub enum Expiry {
    /// It makes its descriptor ready.
    Descriptor(Carrier),
    /// It sends a signal, to one thread or to the process.
    Signal(c_int, usize, Option<ActorId>),
    Nothing,
}

#[derive(Clone, Copy)]
pub struct Timer {
    id: c_int,
    clock: clockid_t,
    pub expiry: Expiry,
    due: Option<Nanos>,
    interval: Nanos,
    /// For a descriptor, the expirations that have not been read. For a signal, those that the latest
    /// one stands for.
    pub expirations: u64,
}

#[derive(Default)]
pub struct Timers {
    pub all: Vec<Timer>,
    created: c_int,
}

impl Timers {
    /// Adds a timer that is not set, with what `expiry` gives for its id.
    pub fn add(&mut self, clock: clockid_t, expiry: impl FnOnce(c_int) -> Expiry) -> c_int {
        self.created += 1;
        self.all.push(Timer::new(self.created - 1, clock, expiry(self.created - 1)));
        self.created - 1
    }

    pub fn get(&mut self, id: c_int) -> Option<&mut Timer> {
        self.all.iter_mut().find(|timer| timer.id == id)
    }

    /// When the next one expires, of those whose expiry `matters`.
    pub fn next(&self, matters: impl Fn(Expiry) -> bool) -> Option<Nanos> {
        self.all.iter().filter(|timer| matters(timer.expiry)).filter_map(|timer| timer.due).min()
    }
}

impl Timer {
    fn new(id: c_int, clock: clockid_t, expiry: Expiry) -> Self {
        Self { id, clock, expiry, due: None, interval: 0, expirations: 0 }
    }

    /// How often it has expired by `now`, since this was last asked.
    fn expire(&mut self, now: Nanos) -> u64 {
        let Some(due) = self.due.filter(|&due| due <= now) else { return 0 };
        let count = 1 + (now - due).checked_div(self.interval).unwrap_or(0);
        self.due =
            (self.interval > 0).then(|| due.saturating_add(count.saturating_mul(self.interval)));
        count
    }
}

impl Process {
    /// Has the timers that have expired by `now` take effect.
    pub(super) fn fire_timers(&mut self, now: Nanos) {
        let mut timers = std::mem::take(&mut self.run.timers.all);
        timers.retain_mut(|timer| match (timer.expire(now), &mut timer.expiry) {
            (0, _) | (_, Expiry::Nothing) => true,
            (count, Expiry::Descriptor(carrier)) => {
                timer.expirations += count;
                timer.expirations > count && carrier.is_open() || carrier.make_ready()
            }
            (count, &mut Expiry::Signal(signal, value, thread)) => {
                // A timer has one signal queued at most, and counts the rest as overruns.
                if timer.expirations > 0
                    && self.pending(thread.unwrap_or(self.threads.main)) & signals::bit(signal) != 0
                {
                    timer.expirations += count;
                    return true;
                }
                timer.expirations = count;
                let info = match timer.id {
                    ALARM => Info::from_kernel(signal),
                    id => Info::from_timer(signal, id, overrun(count), value),
                };
                self.post(info, thread);
                true
            }
        });
        self.run.timers.all = timers;
    }
}

fn overrun(expirations: u64) -> c_int {
    expirations.saturating_sub(1).try_into().unwrap_or(c_int::MAX)
}

/// The setting of the timer `id`: the time that is left, and the interval.
pub fn setting(id: c_int) -> Option<itimerspec> {
    let timer = with(|runtime| runtime.process.run.timers.get(id).copied())?;
    let left = timer.due.map_or(0, |due| time::until(due).max(1));
    Some(itimerspec { it_interval: time::spec(timer.interval), it_value: time::spec(left) })
}

/// Sets the timer `id`, and gives its setting before that. None if either is not valid.
pub fn set(id: c_int, new: itimerspec, is_absolute: bool) -> Option<itimerspec> {
    let (old, interval) = (setting(id)?, time::checked(&new.it_interval)?);
    let clock = with(|runtime| runtime.process.run.timers.get(id).map(|timer| timer.clock))?;
    let due = match time::checked(&new.it_value)? {
        0 => None,
        _ if is_absolute => Some(time::at(clock, &new.it_value)),
        duration => Some(time::after(duration)),
    };
    with(|runtime| {
        let process = &mut runtime.process;
        let before = process.run.timers.next(|_| true);
        let timer = process.run.timers.get(id)?;
        (timer.due, timer.interval, timer.expirations) = (due, interval, 0);
        // Those who wait have set their alarms by the timers as they were.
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
        return error(if call.number == libc::SYS_timer_settime {
            libc::EINVAL
        } else {
            libc::EFAULT
        });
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
    // The kernel says whether it has timers for this clock. One that is never set does nothing.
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
    signals::expect();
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
    signals::expect();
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
    let it_value = time::spec(Nanos::from(call.args[0] as u32) * SECOND);
    let old = set_alarm(itimerspec { it_interval: time::spec(0), it_value });
    match old.map_or(0, |old| time::nanos(&old.it_value)) {
        0 => 0,
        left => (left.saturating_add(SECOND / 2) / SECOND).max(1) as isize,
    }
}

fn in_microseconds(setting: itimerspec) -> itimerval {
    let [it_interval, it_value] =
        [setting.it_interval, setting.it_value].map(|time| time::val(time::nanos(&time)));
    itimerval { it_interval, it_value }
}

/// Serves `setitimer`.
pub fn set_interval(call: &Call) -> isize {
    let given = call.pointee::<itimerval>(1).map(|given| [given.it_interval, given.it_value]);
    let [it_interval, it_value] =
        given.unwrap_or([time::val(0); 2]).map(|it| time::spec_of_val(&it));
    match call.int(0) {
        libc::ITIMER_REAL => {}
        libc::ITIMER_VIRTUAL | libc::ITIMER_PROF if time::nanos(&it_value) > 0 => {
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
