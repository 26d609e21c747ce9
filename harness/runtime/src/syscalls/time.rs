//! Clocks, in virtual time.

use libc::{clockid_t, timespec};
use racefuzz_core::engine::{ActorId, Nanos};

use super::call::Call;
use super::ids::Target;
use crate::os::clock::{self, SECOND};
use crate::os::sys::error;
use crate::state::with;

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
    let Clock::Elapsed(first) = Clock::of(clock) else { return clock::nanos(time) };
    clock::nanos(time).saturating_sub(first)
}

/// The time since the run began, for the program to read. Reading takes time, so a loop that waits
/// for any clock ends.
fn read_elapsed() -> Nanos {
    with(|runtime| {
        let before = runtime.now.run.engine.now();
        let run = &mut runtime.now.run;
        let now =
            if runtime.is_in_executor { run.read_clock_for_executor() } else { run.read_clock() };
        runtime.thread().time_in_clocks += now - before;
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
    call.answer(1, clock::spec(time))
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
    call.answer(0, clock::val(read_elapsed().saturating_add(FIRST_DATE)));
    call.answer(1, UTC);
    0
}

/// Serves `time`.
pub fn read_seconds(call: &Call) -> isize {
    let seconds = clock::spec(read_elapsed().saturating_add(FIRST_DATE)).tv_sec;
    call.answer(0, seconds);
    seconds as isize
}

/// Serves `getrusage`. All processor time is the user's.
pub fn read_usage(call: &Call) -> isize {
    let result = call.perform();
    if result == 0 && call.int(0) != libc::RUSAGE_CHILDREN {
        let thread = (call.int(0) == libc::RUSAGE_THREAD).then(|| with(|runtime| runtime.current));
        call.answer(1, [clock::val(read_processor_time(thread)), clock::val(0)]);
    }
    result
}

/// Serves `times`. All processor time is the user's.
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
