//! How virtual time passes in a run.

use super::Run;
use super::livelock::LivelockDetector;
use crate::engine::{ActorId, LONG_STEP, Nanos};
use crate::footprint::{Access, CLOCK};
use crate::scheduler::{Caveat, Observation};

/// The virtual time that a step takes. It is about what real code takes, so that a test with a
/// generous timeout does not meet it here either.
pub(super) const STEP_TIME: Nanos = 100;

/// The virtual time that a poll takes, from one await to the next.
const AWAIT_TIME: Nanos = 1_000;

/// The least that it takes to read the clock.
const READING_TIME: Nanos = STEP_TIME / 4;

/// After this much spinning, time passes even though the scheduler has stopped it.
const SPIN_BEFORE_TIME_PASSES: u64 = 1 << 16;

impl Run {
    /// The time, for an executor to read. It does so at every turn, and so can be said to wait for the
    /// clock only if the program has set a timer.
    pub fn read_clock_for_executor(&mut self) -> Nanos {
        let now = self.take_reading();
        self.fast_forward.readings -= u64::from(!self.tasks.timers.is_any_set);
        now
    }

    /// The time, for the program to read.
    pub fn read_clock(&mut self) -> Nanos {
        self.offer_stall();
        self.take_reading()
    }

    fn take_reading(&mut self) -> Nanos {
        self.outside_input();
        self.note_access(Access::read(CLOCK));
        self.observe(Observation::Caveat(Caveat::Clock));
        self.fast_forward.readings += 1;
        let soon = self.engine.now().saturating_add(READING_TIME);
        if !(self.is_exhaustive() && self.engine.is_time_stopped) {
            // The longer all actors have only spun, the likelier it is that they wait for the clock.
            self.pass_time(READING_TIME + 4 * self.idleness.spinning);
        } else if self.engine.next_deadline().is_none_or(|deadline| deadline > soon) {
            // Time stands still, but a program may count on two readings to differ.
            self.engine.advance_to(soon);
        }
        self.engine.now()
    }

    /// Lets the time pass that a task takes from one await to the next, little of which is steps. A
    /// program may count on that even while time stands still, but it then fires no timeout.
    pub(super) fn take_time_for_await(&mut self) {
        let soon = self.engine.now().saturating_add(AWAIT_TIME);
        if !self.is_time_stopped()
            || self.engine.next_deadline().is_none_or(|deadline| deadline > soon)
        {
            self.engine.advance_to(soon);
        }
    }

    /// The processor time that the steps of `actor` have taken.
    pub fn time_in_steps(&self, actor: ActorId) -> Nanos {
        Nanos::from(self.engine.actor(actor).steps) * STEP_TIME
    }

    /// Time stands still while an actor is postponed, so postponing never fires a timeout.
    #[inline]
    pub(super) fn is_time_stopped(&self) -> bool {
        self.engine.any_postponed()
            || self.engine.is_time_stopped && self.idleness.spinning < SPIN_BEFORE_TIME_PASSES
    }

    /// Lets `time` pass, unless it stands still.
    #[inline]
    pub(super) fn pass_time(&mut self, time: Nanos) {
        if !self.is_time_stopped() {
            self.engine.advance_to(self.engine.now().saturating_add(time));
        }
    }

    /// Moves time to the next deadline, or to `timer` if that comes first. False if there is neither.
    #[cold]
    pub(super) fn jump(&mut self, timer: Option<Nanos>) -> bool {
        let timer = timer.filter(|&due| due > self.engine.now());
        let Some(moment) = self.engine.next_deadline().into_iter().chain(timer).min() else {
            return false;
        };
        self.engine.advance_to(moment);
        self.engine.work += LONG_STEP;
        self.hang.jumps += 1;
        self.livelock = LivelockDetector::new();
        true
    }
}
