//! Who goes next, and how a run ends when nobody can.

use super::time::STEP_TIME;
use super::{End, Favour, Machine, Outside, Run, Waiter, waiting};
use crate::engine::{OpKind, ThreadId};

/// How many ordinary steps a system call counts as, or the stretch before a [`OpKind::Preempt`].
const LONG_STEP: u64 = 64;

/// However small the budget, less spinning than this is no cause for a warning.
const SHORTEST_SUSPECT_SPIN: u64 = 1024;

/// The most steps between the yields of a loop that counts as waiting.
const YIELD_LOOP: u64 = 32;

/// After a panic, a run gets one timeout for this many steps of its budget, or else the fewest.
const STEPS_PER_TIMEOUT: u64 = 1 << 12;
const FEWEST_TIMEOUTS: u64 = 128;

/// What happens next.
#[derive(Debug)]
pub enum Next {
    /// This thread does its pending operation.
    Run(ThreadId),
    /// The program has exited, and its other threads have had their moment.
    Exited,
    /// The run cannot go on.
    Stuck(End),
}

impl Run {
    /// Decides what happens next. Every thread must be stopped.
    #[inline(always)]
    pub fn next(&mut self, machine: &mut impl Machine) -> Next {
        self.engine.settle_gate();
        loop {
            if self.exit_at.is_some_and(|step| self.engine.steps() >= step) {
                return self.unless_deadlocked(Next::Exited);
            }
            // Threads that spin while a deadline is pending may be waiting for it.
            let is_stuck = self.idle > self.longest_spin() && self.engine.next_deadline().is_none();
            if is_stuck || self.work >= self.world.max_steps {
                return self.cut_short();
            }
            let choice =
                if self.explicit.is_some() { self.choose_explicitly() } else { self.choose() };
            let stalled = match choice {
                Some(next)
                    if self.probe.is_on() && self.probe.proves(&self.engine, next, machine) =>
                {
                    End::Livelock
                }
                Some(next) => {
                    self.execute(next);
                    return Next::Run(next);
                }
                None if self.director.release_one(&mut self.engine) => continue,
                None => End::Deadlock,
            };
            if let Some(end) = self.stall(stalled, machine) {
                return end;
            }
        }
    }

    /// No thread gets anywhere. Lets time jump, or else says how the run ends.
    #[cold]
    fn stall(
        &mut self,
        stalled: fn(Vec<Waiter>) -> End,
        machine: &mut impl Machine,
    ) -> Option<Next> {
        if self.exit_at.is_some() {
            return Some(self.unless_deadlocked(Next::Exited));
        }
        if let Some(waiters) = waiting::deadlocked(&self.engine) {
            return Some(Next::Stuck(End::Deadlock(waiters)));
        }
        let gap = self.engine.next_deadline().map(|at| at.saturating_sub(self.engine.now()));
        let goes_on = match machine.await_outside(gap) {
            Outside::Quiet if gap.is_some() && self.has_outwaited_a_panic() => {
                return Some(Next::Stuck(End::CutShort(waiting::timing_out(&self.engine))));
            }
            Outside::Quiet => self.jump(machine.next_timer()),
            Outside::Woke(threads) => {
                self.rouse(threads);
                true
            }
            Outside::Slow => false,
        };
        (!goes_on).then(|| Next::Stuck(stalled(waiting::waiters(&self.engine, |_| true))))
    }

    /// Notes that a thread has begun to panic.
    pub fn note_panic(&mut self) {
        self.timeouts_since_panic = Some(0);
    }

    /// Counts a timeout. A thread that retries after each may well be waiting for one that has
    /// panicked, and the test then never gets to report that.
    fn has_outwaited_a_panic(&mut self) -> bool {
        let most = (self.world.max_steps / STEPS_PER_TIMEOUT).max(FEWEST_TIMEOUTS);
        self.timeouts_since_panic = self.timeouts_since_panic.map(|count| count + 1);
        self.timeouts_since_panic.is_some_and(|count| count > most)
    }

    #[inline]
    fn longest_spin(&self) -> u64 {
        (self.world.max_steps / 20).max(SHORTEST_SUSPECT_SPIN)
    }

    #[cold]
    fn cut_short(&self) -> Next {
        // A loop that yields is waiting for something, whatever it counts meanwhile.
        let spun = self.idle.max(self.yields.end - self.yields.start);
        let spinners = waiting::waiters(&self.engine, |_| spun > self.longest_spin());
        self.unless_deadlocked(Next::Stuck(End::CutShort(spinners)))
    }

    fn unless_deadlocked(&self, end: Next) -> Next {
        waiting::deadlocked(&self.engine).map_or(end, |waiters| Next::Stuck(End::Deadlock(waiters)))
    }

    #[inline(always)]
    pub(super) fn choose(&mut self) -> Option<ThreadId> {
        let favour = std::mem::take(&mut self.favour);
        if let Some(winner) = self.director.winner(&self.engine) {
            // A proof of livelock needs a fair schedule.
            self.probe.abandon();
            return Some(winner);
        }
        if self.probe.is_on() || self.engine.runnable().is_empty() {
            return self.probe.turn(&self.engine);
        }
        let mut choices = self.engine.runnable().len();
        match favour {
            Favour::Itself(thread) if self.engine.thread(thread).is_runnable() => {
                return Some(thread);
            }
            Favour::Others(thread) if choices > 1 => {
                self.strategy.yielded(thread);
                choices = self.engine.move_behind(thread);
            }
            _ => {}
        }
        Some(self.strategy.pick(&self.engine.runnable()[..choices], self.engine.threads()))
    }

    #[inline(always)]
    fn execute(&mut self, id: ThreadId) {
        self.engine.execute(id);
        let thread = self.engine.thread(id);
        let (op, spinning) = (&thread.pending, thread.is_spinning());
        let step = u64::from(id.0) << 40 | u64::from(op.kind.code()) << 32;
        self.schedule = (self.schedule.rotate_left(23) ^ step ^ u64::from(op.statement.site.0))
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let work =
            if matches!(op.kind, OpKind::Preempt | OpKind::External) { LONG_STEP } else { 1 };
        self.work += work;
        if op.kind == OpKind::Yield {
            let is_close = self.work - self.yields.end < YIELD_LOOP;
            self.yields = if is_close { self.yields.start } else { self.work }..self.work;
        }
        self.threads[id.index()].steps = self.threads[id.index()].steps.saturating_add(1);
        self.probe.count(&self.engine, spinning);
        if self.engine.any_postponed() {
            return self.director.tick(&mut self.engine, work);
        }
        self.creep(work * STEP_TIME);
        self.idle = if spinning { self.idle + work } else { 0 };
        if self.work >= self.fast_forward.due {
            self.fast_forward();
        }
    }
}
