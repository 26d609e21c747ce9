//! Steps: stopping before an operation so that other threads may go first, and recording it after.
//!
//! In teardown no scheduler is left. A thread is then unwound from its next step, so that it frees
//! its memory and its locks. Destructors may wait for each other, so a step also suspends.

use racefuzz_core::engine::{Op, OpKind};
use racefuzz_core::scheduler::Caveat;
use racefuzz_core::symbols::LockMode;
use racefuzz_core::trace::{Effect, Event};

use super::current::Current;
use super::execution::{Execution, Phase};
use super::objects::Object;
use super::{Caller, context, sites, unwind};

/// One wait or weak exchange in this many ends for no reason, where that is allowed.
const SPURIOUS_ONE_IN: usize = 8;

/// Whether an operation is a step of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StepMode {
    /// Other threads may go first.
    Step,
    /// The operation belongs to the step before it.
    Quiet,
}

impl Current {
    /// Stops until the scheduler picks this thread to do `op`. Records nothing.
    ///
    /// In teardown this unwinds, unless `op` is a release or the thread is unwinding already.
    pub fn step(self, op: Op) {
        self.step_inline(op);
    }

    /// [`Self::step`] for the hottest paths, where it pays to keep `op` in registers.
    #[inline(always)]
    pub fn step_inline(self, op: Op) {
        if !self.await_pick(op, None) {
            self.step_in_teardown(op);
        }
    }

    /// Takes a step unless `mode` is quiet, and records `op` as a change to its object.
    #[inline(always)]
    pub fn perform(self, op: Op, mode: StepMode) {
        if mode == StepMode::Step {
            self.step_inline(op);
        }
        self.record(op, Effect::Changed, mode);
    }

    /// Lets another thread go first.
    pub fn yield_now(self, at: Caller) {
        self.step(Op::bare(OpKind::Yield, self.statement(at)));
    }

    /// The step of looking at the state of `lock`. It conflicts with what a request in `mode` would.
    pub fn poll_lock(self, lock: &Object, mode: LockMode, at: Caller) -> Op {
        let op = self.op(OpKind::TryLock(mode), lock, at);
        self.step(op);
        self.record(op, Effect::Changed, StepMode::Step);
        op
    }

    /// The step of a request for a modelled mutex. The mutex is free when this returns.
    #[inline(always)]
    pub fn request_mutex(self, request: Op, is_held: bool) {
        if !self.await_pick(request, Some(is_held)) {
            self.step_in_teardown(request);
            while self.with(|it| it.objects.slot(request.address).is_some_and(|it| it.is_held)) {
                context::suspend();
            }
        }
        self.record(request, Effect::Changed, StepMode::Step);
    }

    /// Notes that the `request` for a modelled mutex has succeeded.
    #[inline(always)]
    pub fn acquired_mutex(self, request: Op) {
        self.with(|execution| set_mutex_held(execution, request, true));
        self.acquired(request, LockMode::Exclusive);
    }

    /// Releases a modelled mutex, in the step `unlock` unless `mode` is quiet.
    #[inline(always)]
    pub fn release_mutex(self, unlock: Op, mode: StepMode) {
        if mode == StepMode::Step {
            self.step_inline(unlock);
        }
        self.with(|execution| set_mutex_held(execution, unlock, false));
        self.released(unlock, mode);
    }

    /// Notes that the `request` for a lock has succeeded.
    #[inline(always)]
    pub fn acquired(self, request: Op, mode: LockMode) {
        self.with_run(
            #[inline(always)]
            |run, actor| run.acquire(actor, Op { kind: OpKind::Acquired(mode), ..request }),
        );
    }

    /// Records that `unlock` has ended a hold on its lock.
    #[inline(always)]
    pub fn released(self, unlock: Op, mode: StepMode) {
        self.with_run(|run, actor| run.engine.release(actor, unlock.address));
        self.record(unlock, Effect::Changed, mode);
    }

    /// False if the thread is never picked, because the run is over. A request for a modelled mutex
    /// says whether that is held.
    #[inline(always)]
    fn await_pick(self, op: Op, is_held: Option<bool>) -> bool {
        let must_suspend = self.with(
            #[inline(always)]
            |execution| {
                if let Some(is_held) = is_held {
                    execution.objects.set_held(op.address, is_held);
                }
                if execution.phase == Phase::Teardown {
                    return None;
                }
                Some(announce(execution, op, is_held))
            },
        );
        must_suspend.is_some_and(|must_suspend| !must_suspend || self.suspend())
    }

    #[cold]
    fn step_in_teardown(self, op: Op) {
        // Releases come from destructors, and are what other threads may be waiting for.
        let is_release = op.kind == OpKind::Unlock || sites::is_counting(op.statement.site);
        let has_budget = self.spend_budget(1) > 0;
        if !(is_release && has_budget) {
            // This comes before unwinding, since the program may catch that and come back for ever.
            context::suspend();
        }
        if !is_release {
            unwind::unless_fatal();
        }
    }

    /// Comes before a plain read or write of `object`, which is a step only if a candidate names it.
    pub fn access(self, kind: OpKind, object: &Object, at: Caller) -> Op {
        let op = self.op(kind, object, at);
        self.repeat_access(op);
        op
    }

    /// [`Self::access`] for an operation that it has given before.
    pub fn repeat_access(self, op: Op) {
        self.compute(1, op);
        if !self.offer(op, |execution| execution.run.offer(execution.running, op)) {
            self.step_in_teardown(op);
        }
        self.record(op, Effect::Changed, StepMode::Step);
        if !op.kind.only_reads() {
            self.changed(op, 1);
        }
    }

    /// Comes before an operation that other threads cannot see. Only a systematic scheduler makes
    /// that a step.
    pub(super) fn offer_invisible(self, op: Op) {
        self.offer(op, |execution| execution.run.offer_invisible(execution.running, op));
    }

    /// Stops before `op` if the scheduler `wants` that. False if the run has ended meanwhile.
    #[inline]
    fn offer(self, op: Op, wants: impl FnOnce(&mut Execution) -> bool) -> bool {
        let must_suspend = self.with(|execution| {
            execution.phase == Phase::Running
                && !execution.is_uninterruptible(op)
                && wants(execution)
                && execution.schedule()
        });
        !must_suspend || self.suspend()
    }

    /// Counts work that is no step against the thread's budget, so that a loop of nothing else is
    /// still pre-empted, at the statement of `op`.
    pub fn compute(self, cost: i32, op: Op) {
        if self.spend_budget(cost) < 0 {
            self.step(Op { kind: OpKind::Preempt, size: 0, ..op });
        }
    }

    /// Gives what is left.
    fn spend_budget(self, cost: i32) -> i32 {
        self.with(|execution| {
            execution.budget -= cost;
            execution.budget
        })
    }

    /// Notes an operation that has been done; see [`Event`].
    #[inline(always)]
    pub fn record(self, op: Op, effect: Effect, mode: StepMode) {
        let quiet = mode == StepMode::Quiet;
        self.with_run(
            #[inline(always)]
            |run, actor| run.record(Event { effect, quiet, ..Event::new(actor, op) }),
        );
    }

    /// Notes that `op` added `delta` to its object, which tells work from spinning.
    #[inline(always)]
    pub fn changed(self, op: Op, delta: u64) {
        self.with_run(|run, actor| run.engine.changed(actor, op.address, delta));
    }

    /// Notes that the running thread is known to be the only user of `object`.
    pub fn dispose(self, object: &Object, at: Caller) {
        let op = self.op(OpKind::Dispose, object, at);
        self.with_run(|run, actor| run.record_incidental(Event::quiet(actor, op)));
    }

    /// Whether the wait or weak exchange `op` ends for no reason.
    pub fn is_spurious(self, op: Op) -> bool {
        self.with_run(|run, actor| run.is_spurious((actor, op), Some(SPURIOUS_ONE_IN)))
    }

    /// A count that grows with each step of any thread.
    pub fn steps(self) -> u64 {
        self.with(|execution| execution.steps.0)
    }

    /// Whether the running thread's latest step was a load or a yield.
    pub fn has_just_polled(self) -> bool {
        self.with(|execution| execution.thread().has_just_polled)
    }
}

/// Tells the run that the running thread is about to do `op`. True if the thread must suspend.
#[inline(always)]
fn announce(execution: &mut Execution, op: Op, is_held: Option<bool>) -> bool {
    let actor = execution.running;
    execution.thread().has_just_polled = matches!(op.kind, OpKind::Load(_) | OpKind::Yield);
    if let Some(usage) = &mut execution.usage
        && let Some(end) = usage.count_step(&execution.run.engine, (actor, op))
    {
        execution.end(end);
        return true;
    }
    if is_held != Some(true) && execution.budget > 0 && execution.is_uninterruptible(op) {
        execution.budget -= 1;
        execution.steps.0 += 1;
        execution.run.note_caveat(Caveat::Uninterrupted);
        return false;
    }
    let run = &mut execution.run;
    let is_signal = matches!(op.kind, OpKind::Wake | OpKind::Wait);
    if op.kind == OpKind::Unlock
        || is_signal && run.is_optional_signal(actor, op.kind == OpKind::Wake)
    {
        return run.offer_optional(actor, op) && execution.schedule();
    }
    run.announce(actor, op);
    if let Some(is_held) = is_held {
        run.engine.request_mutex(actor, is_held);
    }
    execution.schedule()
}

#[inline(always)]
fn set_mutex_held(execution: &mut Execution, op: Op, is_held: bool) {
    execution.objects.set_held(op.address, is_held);
    execution.run.engine.set_mutex_held(op.address, is_held);
}
