//! One run of one plan: the engine, its strategy and its recording, behind one door.
//!
//! A way in drives it like this. The running thread [announces](Run::announce) its next operation
//! and stops. [`Run::next`] says which thread to resume. That thread does its operation,
//! [records](Run::record) it, and runs on to its next one.
//!
//! The switch comes *before* each operation, so a strategy sees what every thread is about to do,
//! and two threads can be seen standing at conflicting accesses with neither of them done.

mod annotations;
mod course;
mod explicit;
mod fast_forward;
mod inputs;
mod leak;
mod outcome;
mod probe;
pub mod symbolic;
#[cfg(test)]
mod tests;
mod time;
mod turns;
mod unsearched;
mod waiting;

use std::ops::Range;

use self::annotations::Annotations;
pub use self::annotations::{Annotated, Condition, Intrusion};
pub use self::course::{Caveat, Chart, Choice, Crossing, LONG_LOOP, Options, Reversal, UNSEEN};
use self::explicit::Explicit;
pub use self::explicit::{Cause, Entry, Happening, Inspector, Log, Moment, Taken};
use self::fast_forward::FastForward;
pub use self::fast_forward::Pace;
use self::inputs::Sources;
pub use self::inputs::{Domain, Input};
pub use self::leak::{Keeper, Leak, Resource};
pub use self::outcome::{Act, End, Outcome, Panic, STACK_OVERFLOW, ThreadInfo, Waiter, WaitsFor};
use self::probe::Probe;
pub use self::probe::{Machine, Outside, Scope};
pub use self::turns::Next;
pub use self::unsearched::Unsearched;
pub use self::waiting::lock_cycle;
use crate::engine::{Engine, Nanos, Op, OpKind, Reason, Rng, Stream, ThreadId, Threads};
use crate::plan::{Plan, World};
use crate::strategy::{self, Director, Meeting, Strategy};
use crate::symbols::{LockMode, Statement};
use crate::trace::{Event, Trace};

/// In one run of this many, every minor operation is a step; see [`Run::offer_minor`].
const MINOR_STEPS_ONE_IN: u32 = 16;

/// How far other threads may run on after the program has asked to exit. A real process lives on
/// for a moment too, and what they do then may race with what came before.
const STEPS_AFTER_EXIT: u64 = 256;

/// Who should go next, as far as the thread that has just announced is concerned.
#[derive(Clone, Copy, Default)]
enum Favour {
    #[default]
    Nobody,
    Itself(ThreadId),
    Others(ThreadId),
}

/// One run of one plan.
pub struct Run {
    /// The threads. A way in tells it of waits, wake-ups, locks and writes.
    pub engine: Engine,
    director: Director,
    strategy: Box<dyn Strategy>,
    probe: Probe,
    fast_forward: FastForward,
    trace: Option<Trace>,
    annotations: Annotations,
    sources: Sources,
    explicit: Option<Box<Explicit>>,
    world: World,
    /// The program's own randomness.
    entropy: Rng,
    threads: Vec<ThreadInfo>,
    concurrent: bool,
    read_random: bool,
    unsearched: Vec<(Unsearched, Statement)>,
    minor_steps: bool,
    favour: Favour,
    schedule: u64,
    work: u64,
    /// Work since a thread that does not spin last ran.
    idle: u64,
    /// The latest stretch of work in which yields have come close after each other.
    yields: Range<u64>,
    /// How often all threads have waited for a deadline since the latest panic, if there was one.
    timeouts_since_panic: Option<u64>,
    /// The step at which the run ends, once the program has asked to exit.
    exit_at: Option<u64>,
}

impl Run {
    /// A run whose root thread is about to start. If `observe`, it is traced; that changes nothing
    /// else about it.
    pub fn new(plan: &Plan, observe: bool, pace: Pace) -> Self {
        let seed = plan.random.into();
        let mut run = Self {
            engine: Engine::new(seed, plan.world.early_timeouts),
            director: Director::new(plan),
            strategy: strategy::new(&plan.policy, seed),
            probe: Probe::new(),
            fast_forward: FastForward::new(plan, pace),
            trace: observe.then(Trace::default),
            annotations: Annotations::default(),
            sources: Sources { random: plan.random, pinned: plan.inputs.clone() },
            explicit: None,
            world: plan.world,
            entropy: Rng::new(seed, Stream::Program),
            threads: Vec::with_capacity(8),
            concurrent: false,
            read_random: false,
            unsearched: Vec::new(),
            minor_steps: plan.random.is_multiple_of(MINOR_STEPS_ONE_IN),
            favour: Favour::Nobody,
            schedule: 0,
            work: 0,
            idle: 0,
            yields: 0..0,
            timeouts_since_panic: None,
            exit_at: None,
        };
        run.explicit = Explicit::new(plan, observe, &mut run.engine);
        run.minor_steps |= run.navigator().is_some();
        run.enrol(ThreadId::ROOT);
        run
    }

    /// The machine that the program should see.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// Whether [`Self::record`] keeps events now.
    pub fn is_recording(&self) -> bool {
        self.is_tracing()
            || self.annotations.is_watching()
            || self.concurrent && self.explicit.as_ref().is_some_and(|it| it.is_recording())
    }

    /// Whether it keeps them in a trace.
    pub fn is_tracing(&self) -> bool {
        self.concurrent && self.trace.as_ref().is_some_and(|trace| !trace.is_full())
    }

    /// Whether the program's state is being compared with itself; see [`Machine`].
    pub fn is_probing(&self) -> bool {
        self.probe.is_on()
    }

    /// Adds a thread. One without a parent is not the program's own, such as its test harness.
    pub fn spawn(&mut self, parent: Option<ThreadId>, at: Statement) -> ThreadId {
        let id = self.engine.spawn(parent, at);
        self.enrol(id);
        self.probe = Probe::new();
        if let Some(parent) = parent {
            self.concurrent = true;
            self.record_edge(parent, OpKind::Spawn, id, at);
        }
        id
    }

    fn enrol(&mut self, id: ThreadId) {
        let lineage = self.engine.thread(id).lineage;
        self.threads.push(ThreadInfo { lineage, name: None, steps: 0 });
    }

    /// Names a thread for reports.
    pub fn name(&mut self, thread: ThreadId, name: String) {
        self.threads[thread.index()].name = Some(name);
    }

    /// Ends a thread.
    pub fn finish(&mut self, thread: ThreadId) {
        self.engine.finish(thread);
        self.probe = Probe::new();
    }

    /// Stops `thread` for good, because it has asked the process to exit.
    pub fn exit(&mut self, thread: ThreadId) {
        self.touch(course::write(course::STATUS));
        self.engine.block(thread, Reason::Time, None);
        self.exit_at.get_or_insert(self.engine.steps() + STEPS_AFTER_EXIT);
    }

    /// Sets what the running thread does next. It must then stop.
    #[inline(always)]
    pub fn announce(&mut self, thread: ThreadId, op: Op) {
        if let Some(explicit) = &mut self.explicit {
            explicit.arrive(thread, &op);
        }
        let stands = self.concurrent && op.size > 0 && self.arrive(thread, &op);
        self.set_pending(thread, op, stands);
    }

    /// Announces a plain access only if the plan names it. True if so, and the thread must stop.
    #[inline(always)]
    pub fn offer(&mut self, thread: ThreadId, op: Op) -> bool {
        let is_scripted = self.explicit.as_mut().is_some_and(|it| it.arrive(thread, &op));
        let stands = self.concurrent && self.arrive(thread, &op);
        if stands || is_scripted {
            self.set_pending(thread, op, stands);
        }
        stands || is_scripted
    }

    /// Announces a minor operation if that is a step in this run. True if so, and the thread must
    /// stop.
    ///
    /// The minor operations are the release of a lock, a notification made under one, and a wait
    /// that directly follows taking one. What others could do just before these they can as well do
    /// after them or before the lock, unless they try the lock, queue for it ahead of a reader, or
    /// wait without it. So these are steps only where a candidate names them, once a lock has been
    /// tried, and in a share of all runs.
    #[inline(always)]
    pub fn offer_minor(&mut self, thread: ThreadId, op: Op) -> bool {
        if self.minor_steps {
            self.announce(thread, op);
        }
        self.minor_steps || self.offer(thread, op)
    }

    /// Whether it is a minor operation if `thread` now notifies a condition variable, or else
    /// begins to wait on one.
    #[inline(always)]
    pub fn is_minor_signal(&self, thread: ThreadId, notifies: bool) -> bool {
        let thread = self.engine.thread(thread);
        !thread.held.is_empty() && (notifies || matches!(thread.pending.kind, OpKind::Lock(_)))
    }

    #[inline]
    fn arrive(&mut self, thread: ThreadId, op: &Op) -> bool {
        self.director.arrive(&mut self.engine, thread, op)
    }

    #[inline(always)]
    fn set_pending(&mut self, thread: ThreadId, op: Op, stands: bool) {
        self.minor_steps |= matches!(op.kind, OpKind::TryLock(_));
        // Starting or waking up touches nothing shared. A switch between that and the operation
        // that follows would be no different from starting or waking up later.
        let before = self.engine.thread(thread).pending.kind;
        let was_hollow =
            matches!(before, OpKind::Start | OpKind::Join | OpKind::Wait | OpKind::Sleep);
        self.favour = match self.engine.announce(thread, op) {
            true => Favour::Others(thread),
            false if was_hollow && !self.minor_steps => Favour::Itself(thread),
            false => Favour::Nobody,
        };
        if stands {
            self.probe.abandon();
            self.director.resolve(&mut self.engine);
        }
    }

    /// Blocks the running thread, which must then stop. `at` is what reports show it doing.
    pub fn block(&mut self, thread: ThreadId, at: Op, reason: Reason, deadline: Option<Nanos>) {
        self.log_wait(thread, at);
        self.engine.announce(thread, at);
        self.engine.block(thread, reason, deadline);
    }

    /// Has `thread` wake up to `count` of those that wait for `reason`, and says how many.
    #[inline(always)]
    pub fn notify(
        &mut self,
        thread: ThreadId,
        reason: Reason,
        count: usize,
        at: Statement,
    ) -> usize {
        let woken = self.wake(reason, count);
        if self.trace.is_some() {
            for &other in &woken {
                // Who gets a lock first is chance, so handing one over orders nobody for good.
                if !self.engine.thread(other).pending.kind.is_request() {
                    self.record_edge(thread, OpKind::Notify, other, at);
                }
            }
        }
        woken.len()
    }

    /// Notes that a thread has got the lock that it asked for. An upgrade replaces its hold.
    #[inline(always)]
    pub fn acquire(&mut self, thread: ThreadId, acquired: Op) {
        if self.engine.thread(thread).holds(acquired.address).is_some()
            && acquired.kind == OpKind::Acquired(LockMode::Exclusive)
        {
            self.engine.release(thread, acquired.address);
            self.record(Event::quiet(thread, Op { kind: OpKind::Unlock, ..acquired }));
        }
        self.engine.acquire(thread, acquired);
        self.record(Event::quiet(thread, acquired));
    }

    /// Notes an operation that has been done.
    #[inline(always)]
    pub fn record(&mut self, event: Event) {
        if self.annotations.is_watching() {
            self.annotations.watch(event);
        }
        self.record_incidental(event);
    }

    /// The same for one that tells the program nothing, such as a change of a reference count.
    /// It cannot break an atomic region.
    pub fn record_incidental(&mut self, event: Event) {
        self.log_event(event);
        if self.is_tracing()
            && let Some(trace) = &mut self.trace
        {
            trace.events.push(event);
        }
    }

    /// Notes in the trace that `thread` has taken a branch, unless it has done nothing since its last.
    pub fn record_branch(&mut self, thread: ThreadId, at: impl FnOnce() -> Statement) {
        let is_repeat = |last: &Event| last.thread == thread && last.op.kind == OpKind::Branch;
        if self.is_tracing()
            && let Some(trace) = &mut self.trace
            && !trace.events.last().is_some_and(is_repeat)
        {
            trace.events.push(Event::quiet(thread, Op::bare(OpKind::Branch, at())));
        }
    }

    /// Notes a spawn, join or notification by `thread` that orders it with `other`.
    pub fn record_edge(&mut self, thread: ThreadId, kind: OpKind, other: ThreadId, at: Statement) {
        self.record(Event::quiet(thread, Op { address: other.0.into(), ..Op::bare(kind, at) }));
    }

    /// Wakes those of `threads` that are blocked, for a reason that only the way in can see.
    pub fn rouse(&mut self, threads: Threads) {
        self.outside_input();
        for thread in threads {
            if self.engine.thread(thread).block.is_some() {
                self.engine.interrupt(thread);
            }
        }
    }

    /// Notes that the program has learned something that is not in its memory.
    pub fn outside_input(&mut self) {
        self.probe.abandon();
    }

    /// What came of the run, given how it ended and what it printed.
    pub fn conclude(&mut self, end: End, output: &[u8]) -> Outcome {
        let (progress, meetings) = self.director.finish();
        let detailed =
            end != End::Passed || self.trace.is_some() || meetings.iter().any(Meeting::is_finding);
        let annotated = std::mem::take(&mut self.annotations.seen);
        let (log, chart) = self.explicit.take().map_or((None, None), |it| it.finish(&self.engine));
        let detailed = detailed || annotated.may_be_reported() || log.is_some();
        Outcome {
            end,
            steps: self.engine.steps(),
            work: self.work,
            schedule: self.schedule,
            concurrent: self.concurrent,
            read_random: self.read_random,
            unsearched: std::mem::take(&mut self.unsearched),
            side_effects: false,
            progress,
            meetings: if detailed { meetings } else { Vec::new() },
            threads: if detailed { std::mem::take(&mut self.threads) } else { Vec::new() },
            output: if detailed { output.to_vec() } else { Vec::new() },
            trace: self.trace.take(),
            log,
            chart,
            annotated,
        }
    }
}
