//! What a shim can ask of the run that it is in.

use std::marker::PhantomData;
use std::time::Duration;

use racefuzz_core::engine::{ActorId, Nanos, Op, OpKind, Reason};
use racefuzz_core::run::{Run, Unsearched};
use racefuzz_core::scheduler::Caveat;
use racefuzz_core::symbols::{LockMode, Statement};
use racefuzz_core::trace::{Effect, Event};

use super::execution::{Execution, Exploration, Phase, StateRef, with};
use super::objects::{self, Object};
use super::{Caller, context, sites, teardown};
use crate::time::Instant;

/// What a look at the clock costs of a thread's budget, so that polling it lets others run.
const CLOCK_COST: i32 = 64;

/// Proof that the caller is a virtual thread.
#[derive(Clone, Copy)]
pub struct Current(PhantomData<*const ()>);

impl Current {
    #[inline]
    pub(super) fn new() -> Self {
        Self(PhantomData)
    }

    /// Which thread it is.
    #[inline]
    pub fn thread(self) -> ActorId {
        with(|execution| execution.running)
    }

    /// A positive number that tells apart the campaigns that are under way.
    #[inline]
    pub fn campaign(self) -> usize {
        StateRef::new().id()
    }

    /// What `read` gave when the campaign first asked. It has room for one such value.
    pub fn once_per_campaign(self, read: impl FnOnce() -> u64) -> u64 {
        with(|execution| *execution.campaign_value.get_or_insert_with(read))
    }

    /// The statement at `at`.
    #[inline]
    pub fn statement(self, at: Caller) -> Statement {
        with(|execution| execution.sites.statement(at))
    }

    /// An operation on `object`.
    #[inline(always)]
    pub fn op(self, kind: OpKind, object: &Object, at: Caller) -> Op {
        with(
            #[inline(always)]
            |execution| Op {
                kind,
                statement: execution.sites.statement(at),
                address: execution.objects.address(object),
                size: objects::SIZE,
            },
        )
    }

    /// An operation on a reference count.
    #[inline]
    pub fn count_op(self, kind: OpKind, object: &Object, at: Caller) -> Op {
        let op = self.op(kind, object, at);
        Op { statement: sites::counting(op.statement), ..op }
    }

    /// Stops until it is this thread's turn to do `op`. Records nothing.
    ///
    /// In teardown this unwinds, unless `op` is a release or the thread is unwinding already.
    #[inline(always)]
    pub fn step(self, op: Op) {
        if !self.take_turn(op, None) {
            teardown::step(op);
        }
    }

    /// The same for a mutex, which is `closed` if it is held now. It is free when this returns.
    #[inline(always)]
    pub fn step_gated(self, op: Op, closed: bool) {
        if !self.take_turn(op, Some(closed)) {
            teardown::step_gated(op);
        }
    }

    /// False if the turn never comes, because the run is over.
    #[inline(always)]
    fn take_turn(self, op: Op, gate: Option<bool>) -> bool {
        let must_suspend = with(
            #[inline(always)]
            |execution| {
                if let Some(closed) = gate {
                    execution.note_gate(op, closed);
                }
                if execution.phase == Phase::Teardown {
                    return None;
                }
                execution.thread().has_just_looked =
                    matches!(op.kind, OpKind::Load(_) | OpKind::Yield);
                if execution.limits.is_some_and(|limits| execution.exceeds_branches(limits, op)) {
                    return Some(true);
                }
                if gate != Some(true) && execution.budget > 0 && execution.is_uninterruptible(op) {
                    execution.budget -= 1;
                    execution.turns.0 += 1;
                    execution.run.note_caveat(Caveat::Uninterrupted);
                    return Some(false);
                }
                let (run, thread) = (&mut execution.run, execution.running);
                let is_signal = matches!(op.kind, OpKind::Wake | OpKind::Wait);
                if op.kind == OpKind::Unlock
                    || is_signal && run.is_optional_signal(thread, op.kind == OpKind::Wake)
                {
                    return Some(run.offer_optional(thread, op) && execution.pass_turn());
                }
                run.announce(thread, op);
                if let Some(closed) = gate {
                    run.engine.request_mutex(thread, closed);
                }
                Some(execution.pass_turn())
            },
        );
        must_suspend.is_some_and(|must_suspend| !must_suspend || suspend())
    }

    /// Notes that the mutex of `op` has been taken or freed.
    #[inline(always)]
    pub fn set_gate(self, op: Op, closed: bool) {
        with(|execution| {
            execution.note_gate(op, closed);
            execution.run.engine.set_mutex_held(op.address, closed);
        });
    }

    /// Comes before a plain read or write, which is a step only if a candidate names it.
    pub fn access(self, op: Op) {
        self.spend(1, op);
        let must_suspend = with(|execution| {
            execution.phase == Phase::Running
                && !execution.is_uninterruptible(op)
                && execution.run.offer(execution.running, op)
                && execution.pass_turn()
        });
        if must_suspend && !suspend() {
            teardown::step(op);
        }
        self.record(op, Effect::Changed, false);
        if !op.kind.only_reads() {
            self.changed(op, 1);
        }
    }

    /// Comes before an operation that is a step only in an explicit run.
    #[inline]
    pub(super) fn offer_invisible(self, op: Op) {
        let must_suspend = with(|execution| {
            execution.phase == Phase::Running
                && !execution.is_uninterruptible(op)
                && execution.run.offer_invisible(execution.running, op)
                && execution.pass_turn()
        });
        if must_suspend {
            suspend();
        }
    }

    /// Counts a computation, so that a loop of nothing else meets the step budget.
    pub fn compute(self, at: Statement) {
        self.spend(1, Op::bare(OpKind::Preempt, at));
    }

    /// Counts something that is no step against the thread's budget.
    fn spend(self, cost: i32, op: Op) {
        let is_exhausted = with(|execution| {
            execution.budget -= cost;
            execution.budget < 0
        });
        if is_exhausted {
            self.step(Op { kind: OpKind::Preempt, size: 0, ..op });
        }
    }

    /// Notes an operation that has been done; see [`Event`].
    #[inline(always)]
    pub fn record(self, op: Op, effect: Effect, quiet: bool) {
        with(|execution| {
            execution.run.record(Event { effect, quiet, ..Event::new(execution.running, op) });
        });
    }

    /// Notes an atomic access, with the values that it found and left.
    #[inline(always)]
    pub fn record_access(self, op: Op, effect: Effect, read: u64, written: Option<u64>) {
        with(|execution| {
            execution.run.record_atomic(Event { effect, ..Event::new(execution.running, op) });
            execution.run.note_values(read, written);
        });
    }

    /// Notes that `op` added `delta` to its object, which tells work from spinning.
    #[inline(always)]
    pub fn changed(self, op: Op, delta: u64) {
        with(|execution| execution.run.engine.changed(execution.running, op.address, delta));
    }

    /// Notes that the request `op` has succeeded.
    #[inline(always)]
    pub fn acquired(self, op: Op, mode: LockMode) {
        let acquired = Op { kind: OpKind::Acquired(mode), ..op };
        with(|execution| execution.run.acquire(execution.running, acquired));
    }

    /// Notes that a hold on the lock of `op` has ended.
    #[inline(always)]
    pub fn released(self, op: Op) {
        with(|execution| execution.run.engine.release(execution.running, op.address));
    }

    /// Blocks until a wake-up on `queue`, and is false if `deadline` comes first. A deadlock shows
    /// the thread doing `shown`.
    ///
    /// In teardown this returns for no reason and never unwinds, so it belongs in a loop.
    #[inline]
    pub fn wait(self, shown: Op, queue: &Object, deadline: Option<Nanos>) -> bool {
        let address = with(|execution| execution.objects.address(queue));
        self.block(shown, Reason::Word(address), deadline)
    }

    #[inline]
    pub(super) fn block(self, shown: Op, reason: Reason, deadline: Option<Nanos>) -> bool {
        let must_suspend = with(|execution| {
            execution.phase == Phase::Teardown || {
                execution.run.block(execution.running, shown, reason, deadline);
                execution.pass_turn()
            }
        });
        if must_suspend && !suspend() {
            return deadline.is_none();
        }
        with(|execution| !execution.run.engine.actor(execution.running).timed_out)
    }

    /// Whether any thread waits on `queue`. None does once the run is over.
    pub fn has_waiters(self, queue: &Object) -> bool {
        with(|execution| {
            let reason = Reason::Word(execution.objects.address(queue));
            let mut blocks = execution.run.engine.actors().iter().filter_map(|it| it.block);
            execution.phase == Phase::Running && blocks.any(|block| block.reason == reason)
        })
    }

    /// Wakes up to `count` of the threads that wait on `queue`, and says how many.
    #[inline]
    pub fn wake(self, queue: &Object, count: usize, at: Caller) -> usize {
        with(|execution| {
            let reason = Reason::Word(execution.objects.address(queue));
            execution.run.notify(execution.running, reason, count, execution.sites.statement(at))
        })
    }

    /// Lends `f` this run's own `T` for `object`. `f` must not use the run.
    #[inline]
    pub fn state<T: Default + 'static, R>(self, object: &Object, f: impl FnOnce(&mut T) -> R) -> R {
        self.state_at(with(|execution| execution.objects.address(object)), f)
    }

    /// The same for the object that has `address` in this run.
    #[inline]
    pub fn state_at<T: Default + 'static, R>(self, address: u64, f: impl FnOnce(&mut T) -> R) -> R {
        with(|execution| f(execution.objects.slot(address).expect("it has been named").state()))
    }

    /// Notes that the running thread is known to be the only user of `object`.
    pub fn dispose(self, object: &Object, at: Caller) {
        let event = Event::quiet(self.thread(), self.op(OpKind::Dispose, object, at));
        self.with_run(|run| run.record_incidental(event));
    }

    /// How many steps the run has taken.
    #[inline]
    pub fn turns(self) -> u64 {
        with(|execution| execution.turns.0)
    }

    /// Whether the running thread's latest step was a load or a yield.
    pub fn has_just_looked(self) -> bool {
        with(|execution| execution.thread().has_just_looked)
    }

    /// Sets whether threads are pre-empted, unless that is [`Exploration::Skipped`]. Gives the
    /// setting before.
    pub fn set_exploration(self, new: Exploration) -> Exploration {
        with(|execution| match execution.exploration {
            Exploration::Skipped => Exploration::Skipped,
            _ => std::mem::replace(&mut execution.exploration, new),
        })
    }

    /// The virtual time.
    pub fn now(self, at: Caller) -> std::time::Instant {
        self.spend(CLOCK_COST, Op::bare(OpKind::Preempt, self.statement(at)));
        with(|execution| execution.epoch + Duration::from_nanos(execution.run.read_clock()))
    }

    /// The moment `timeout` from now.
    pub fn deadline_after(self, timeout: Duration) -> Nanos {
        with(|execution| execution.run.engine.now().saturating_add(nanos(timeout)))
    }

    /// The moment `instant`.
    pub fn deadline_at(self, instant: Instant) -> Nanos {
        let instant = std::time::Instant::from(instant);
        with(|execution| nanos(instant.saturating_duration_since(execution.epoch)))
    }

    /// Lets `duration` of virtual time pass.
    pub fn sleep(self, duration: Duration, at: Caller) {
        let op = Op::bare(OpKind::Sleep, self.statement(at));
        self.block(op, Reason::Time, Some(self.deadline_after(duration)));
        self.unwind_if_over();
    }

    /// Lets another thread go first.
    pub fn yield_now(self, at: Caller) {
        self.step(Op::bare(OpKind::Yield, self.statement(at)));
    }

    /// Unwinds if the run is being torn down, unless the thread is unwinding already.
    pub fn unwind_if_over(self) {
        if self.is_over() {
            teardown::unwind();
        }
    }

    /// Whether the run is being torn down.
    pub fn is_over(self) -> bool {
        with(|execution| execution.phase == Phase::Teardown)
    }

    /// Whether the wait or weak exchange `op` ends for no reason; see [`Run::is_spurious`].
    #[inline]
    pub fn is_spurious(self, op: Op, one_in: usize) -> bool {
        with(|execution| execution.run.is_spurious((execution.running, op), one_in))
    }

    /// 64 bits that follow from the run's seed.
    pub fn random(self) -> u64 {
        self.with_run(|run| run.note_unsearched(Unsearched::HashKeys, Statement::default()));
        let mut bytes = [0; 8];
        self.with_run(|run| run.read_hash_keys(&mut bytes));
        u64::from_le_bytes(bytes)
    }

    /// Lends `f` the run. `f` must not use it in any other way.
    #[inline]
    pub fn with_run<R>(self, f: impl FnOnce(&mut Run) -> R) -> R {
        with(|execution| f(&mut execution.run))
    }
}

impl Execution {
    /// Whether the running thread should do `op` without letting another go first.
    #[inline(always)]
    fn is_uninterruptible(&mut self, op: Op) -> bool {
        self.exploration != Exploration::On && !matches!(op.kind, OpKind::Yield | OpKind::Preempt)
            || self.printing.is_under_way(op.statement.site)
    }

    /// The engine keeps a gate only for those who wait at it, and teardown does without the engine.
    #[inline]
    fn note_gate(&mut self, op: Op, closed: bool) {
        if let Some(slot) = self.objects.slot(op.address) {
            slot.is_closed = closed;
        }
    }
}

/// Suspends the running thread. False if it is resumed only to be torn down.
#[inline]
pub(super) fn suspend() -> bool {
    context::suspend();
    with(|execution| execution.phase == Phase::Running)
}

fn nanos(duration: Duration) -> Nanos {
    duration.as_nanos().try_into().unwrap_or(Nanos::MAX)
}
