//! Clocks and sleeps, in virtual time.

use libc::{clockid_t, timespec, timeval};
use racefuzz_core::engine::{ActorId, Nanos, OpKind, Reason};

use super::Call;
use super::call::pointer;
use super::ids::Target;
use super::signals::{Wake, interruptibly};
use crate::state::with;
use crate::step::wait;
use crate::sys::{self, error};

pub const SECOND: Nanos = 1_000_000_000;

/// The date at which a run begins: the first second of 2026.
pub const FIRST_DATE: Nanos = 1_767_225_600 * SECOND;

/// How long the machine has been up by then. A test can subtract a year from an `Instant`.
const FIRST_UPTIME: Nanos = 100_000_000 * SECOND;

/// What a clock measures.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    /// The time that has passed, counted from this reading at the start of the run.
    Elapsed(Nanos),
    /// The processor time of one of the run's threads, or of all of them.
    Processor(Option<ActorId>),
    /// Something outside the run, or nothing at all. The kernel knows.
    Other,
}

impl Clock {
    #[inline]
    pub fn of(id: clockid_t) -> Self {
        use libc::*;
        match id {
            CLOCK_REALTIME | CLOCK_REALTIME_COARSE | CLOCK_REALTIME_ALARM | CLOCK_TAI => {
                Self::Elapsed(FIRST_DATE)
            }
            CLOCK_MONOTONIC
            | CLOCK_MONOTONIC_COARSE
            | CLOCK_MONOTONIC_RAW
            | CLOCK_BOOTTIME
            | CLOCK_BOOTTIME_ALARM => Self::Elapsed(FIRST_UPTIME),
            CLOCK_PROCESS_CPUTIME_ID => Self::Processor(None),
            CLOCK_THREAD_CPUTIME_ID => Self::Processor(Some(with(|runtime| runtime.current))),
            ..0 => Self::of_owner(id),
            _ => Self::Other,
        }
    }

    /// The id of such a clock holds its owner's id, inverted, above three bits for its kind.
    #[cold]
    fn of_owner(id: clockid_t) -> Self {
        const OF_DEVICE: clockid_t = 3;
        const OF_THREAD: clockid_t = 4;
        match Target::of(!(id >> 3)) {
            Target::Thread(thread) if id & OF_DEVICE != OF_DEVICE => {
                Self::Processor((id & OF_THREAD != 0).then_some(thread))
            }
            _ => Self::Other,
        }
    }
}

pub fn nanos(time: &timespec) -> Nanos {
    let [seconds, nanos] = [time.tv_sec, time.tv_nsec].map(|part| part.max(0) as Nanos);
    seconds.saturating_mul(SECOND).saturating_add(nanos)
}

/// The same, unless the kernel would refuse `time`.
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

/// The time since the run began.
pub fn now() -> Nanos {
    with(|runtime| runtime.now.run.engine.now())
}

/// The present date.
pub fn date() -> Nanos {
    after(FIRST_DATE)
}

/// The moment `duration` from now.
pub fn after(duration: Nanos) -> Nanos {
    now().saturating_add(duration)
}

/// How long it is until `deadline`.
pub fn until(deadline: Nanos) -> Nanos {
    deadline.saturating_sub(now())
}

/// The moment at which `clock` reads `time`.
pub fn at(clock: clockid_t, time: &timespec) -> Nanos {
    let Clock::Elapsed(first) = Clock::of(clock) else { return nanos(time) };
    nanos(time).saturating_sub(first)
}

/// What the machine's own `clock` reads.
pub fn read_real(clock: clockid_t) -> Nanos {
    let mut now = spec(0);
    // SAFETY: `now` outlives the call.
    unsafe { sys::syscall(libc::SYS_clock_gettime, [clock as usize, pointer(&mut now)]) };
    nanos(&now)
}

/// The time since the run began, for the program to read. Reading takes time, so a loop that waits
/// for any clock ends.
fn read_elapsed() -> Nanos {
    with(|runtime| {
        let before = runtime.now.run.engine.now();
        let now = runtime.now.run.read_clock();
        runtime.process.threads[runtime.current].time_in_clocks += now - before;
        now
    })
}

fn read_processor_time(owner: Option<ActorId>) -> Nanos {
    read_elapsed();
    with(|runtime| {
        let threads = &runtime.process.threads;
        let time = |thread| runtime.now.run.time_in_steps(thread) + threads[thread].time_in_clocks;
        owner.map_or_else(|| threads.ids().map(time).sum(), time)
    })
}

/// Serves `clock_gettime`.
pub fn read_clock(call: &Call) -> isize {
    let time = match Clock::of(call.int(0)) {
        Clock::Elapsed(first) => read_elapsed().saturating_add(first),
        Clock::Processor(owner) => read_processor_time(owner),
        Clock::Other => return call.perform(),
    };
    call.answer(1, spec(time))
}

/// Serves `clock_getres`.
pub fn resolution(call: &Call) -> isize {
    match Clock::of(call.int(0)) {
        Clock::Processor(_) => call.with(0, libc::CLOCK_THREAD_CPUTIME_ID as usize).perform(),
        Clock::Elapsed(_) | Clock::Other => call.perform(),
    }
}

/// Serves `gettimeofday`.
pub fn read_date(call: &Call) -> isize {
    const UTC: [i32; 2] = [0; 2];
    call.answer(0, val(read_elapsed().saturating_add(FIRST_DATE)));
    call.answer(1, UTC);
    0
}

/// Serves `time`.
pub fn read_seconds(call: &Call) -> isize {
    let seconds = spec(read_elapsed().saturating_add(FIRST_DATE)).tv_sec;
    call.answer(0, seconds);
    seconds as isize
}

/// Serves `getrusage`. All processor time is the user's.
pub fn read_usage(call: &Call) -> isize {
    let result = call.perform();
    if result == 0 && call.int(0) != libc::RUSAGE_CHILDREN {
        let thread = (call.int(0) == libc::RUSAGE_THREAD).then(|| with(|runtime| runtime.current));
        call.answer(1, [val(read_processor_time(thread)), val(0)]);
    }
    result
}

/// Serves `times`, likewise.
pub fn read_ticks(call: &Call) -> isize {
    const TICK: Nanos = SECOND / 100;
    let result = call.perform();
    if result == error(libc::EFAULT) {
        return result;
    }
    call.answer(0, [read_processor_time(None) / TICK, 0]);
    (after(FIRST_UPTIME) / TICK) as isize
}

/// Serves `adjtimex` and `clock_adjtime`, whose request is argument `index`.
pub fn adjust(call: &Call, index: usize) -> isize {
    if call.pointee::<libc::timex>(index).is_some_and(|request| request.modes != 0) {
        refuse_to_set(call);
    }
    call.perform()
}

/// The program knows only the virtual date, which the machine must not get.
pub fn refuse_to_set(call: &Call) -> ! {
    call.refuse("sets the machine's clock, which is not the one that a run reads")
}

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
        match call.with(1, 0).with(2, pointer(&mut spec(0))).perform() {
            0 if matches!(Clock::of(clock), Clock::Elapsed(_)) => {}
            0 => call.refuse("sleeps for an amount of processor time, which is not controlled"),
            failure => return failure,
        }
    }
    let Some(time) = call.pointee(2) else { return error(libc::EFAULT) };
    let Some(duration) = checked(time) else { return error(libc::EINVAL) };
    let is_absolute = call.int(1) & libc::TIMER_ABSTIME != 0;
    let deadline = if is_absolute { at(clock, time) } else { after(duration) };
    let sleep = |alarm| wait(call.place, call.op(OpKind::Sleep), Reason::Time, alarm);
    loop {
        match interruptibly(call.place, Some(deadline), sleep) {
            Wake::Woken => {}
            Wake::Interrupted { .. } if until(deadline) > 0 => break,
            Wake::Interrupted { .. } | Wake::TimedOut => return 0,
        }
    }
    if !is_absolute {
        call.answer(3, spec(until(deadline)));
    }
    error(libc::EINTR)
}
