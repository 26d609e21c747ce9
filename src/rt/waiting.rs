//! Blocking, waking, and virtual time.

use std::time::{Duration, Instant};

use racefuzz_core::engine::{Nanos, Op, OpKind, Reason};

use super::Caller;
use super::current::Current;
use super::execution::Phase;

/// What reading the clock costs of a thread's budget, so that polling it lets others run.
const CLOCK_COST: i32 = 64;

impl Current {
    /// Blocks in `op` until a wake-up on its object, and is false if `deadline` comes first.
    ///
    /// In teardown this returns for no reason and never unwinds, so it belongs in a loop.
    #[inline]
    pub fn wait(self, op: Op, deadline: Option<Nanos>) -> bool {
        self.block(op, Reason::Word(op.address), deadline)
    }

    /// [`Self::wait`] for any `reason`. A deadlock shows the thread doing `op`.
    pub(super) fn block(self, op: Op, reason: Reason, deadline: Option<Nanos>) -> bool {
        let must_suspend = self.with(|execution| {
            execution.phase == Phase::Teardown || {
                execution.run.block(execution.running, op, reason, deadline);
                execution.schedule()
            }
        });
        if must_suspend && !self.suspend() {
            return deadline.is_none();
        }
        self.with_run(|run, actor| {
            run.note_end_of_wait(actor);
            !run.engine.actor(actor).timed_out
        })
    }

    /// Whether any thread waits on the object of `op`. None does once the run is over.
    pub fn has_waiters(self, op: Op) -> bool {
        self.with(|execution| {
            execution.phase == Phase::Running
                && !execution.run.engine.waiters(Reason::Word(op.address)).is_empty()
        })
    }

    /// Wakes up to `count` of the threads that wait on the object of `op`, and says how many.
    #[inline]
    pub fn wake(self, op: Op, count: usize) -> usize {
        self.with_run(|run, actor| run.notify(actor, Reason::Word(op.address), count, op.statement))
    }

    /// The virtual time.
    pub fn now(self, at: Caller) -> Instant {
        self.compute(CLOCK_COST, Op::bare(OpKind::Preempt, self.statement(at)));
        self.with(|it| it.setup.epoch + Duration::from_nanos(it.run.read_clock()))
    }

    /// The moment `timeout` from now.
    pub fn deadline_after(self, timeout: Duration) -> Nanos {
        self.with_run(|run, _| run.engine.now().saturating_add(nanos(timeout)))
    }

    /// The moment `instant`.
    pub fn deadline_at(self, instant: Instant) -> Nanos {
        self.with(|execution| nanos(instant.saturating_duration_since(execution.setup.epoch)))
    }

    /// Lets `duration` of virtual time pass.
    pub fn sleep(self, duration: Duration, at: Caller) {
        let op = Op::bare(OpKind::Sleep, self.statement(at));
        self.block(op, Reason::Time, Some(self.deadline_after(duration)));
        self.unwind_if_over();
    }
}

fn nanos(duration: Duration) -> Nanos {
    duration.as_nanos().try_into().unwrap_or(Nanos::MAX)
}
