//! Passing on what actors have done: to the trace, the log, atomic regions, the memory model and the
//! scheduler.

use super::{Run, Unsearched};
use crate::engine::{ActorId, Op, OpKind, Step};
use crate::footprint::{Access, end_of};
use crate::log::{EntryKind, Inspector, Logger};
use crate::plan::MemoryModel;
use crate::races::Detector;
use crate::scheduler::{Caveat, Observation};
use crate::symbols::{LockMode, Statement};
use crate::trace::{Event, Trace};
use crate::tracer::Tracer;

impl Run {
    /// Whether [`Self::record`] has any use for events now.
    #[inline]
    pub fn is_recording(&self) -> bool {
        let is_logging = || self.logger.as_ref().is_some_and(|logger| logger.keeps_entries());
        self.is_watching()
            || self.annotations.is_watching()
            || self.models_memory()
            || self.engine.is_concurrent() && (self.is_exhaustive() || is_logging())
    }

    /// Whether what an executor's own code does can order anything. On a single thread it cannot, since
    /// each task there comes after the one before it.
    pub fn records_executors(&self) -> bool {
        self.is_recording() && (self.engine.is_parallel || self.tasks.has_several_hosts())
    }

    /// Whether every event goes into a trace now.
    #[inline]
    pub fn is_tracing(&self) -> bool {
        self.tracer.as_ref().is_some_and(|it| !it.trace.is_full()) && self.engine.is_concurrent()
    }

    /// Whether events are watched for data races now, which goes on after the trace is full.
    #[inline]
    fn is_watching(&self) -> bool {
        self.tracer.as_ref().is_some_and(|it| it.is_watching()) && self.engine.is_concurrent()
    }

    /// The trace that `tracer` has made. Notes what it has not seen.
    pub(super) fn finish_trace(&mut self, tracer: Tracer) -> Trace {
        let has_forgotten = tracer.detector.as_ref().is_some_and(Detector::has_forgotten);
        let Tracer { trace, .. } = &tracer;
        let is_cut = trace.is_full() || trace.alternatives.len() >= Trace::MAX_ALTERNATIVES;
        // An exhaustive search does not go by the trace, and has a caveat of its own for the model.
        let lists_stale_reads =
            self.config.memory_model == MemoryModel::Cpp20 && !self.is_exhaustive();
        let gaps = [
            (lists_stale_reads && (is_cut || self.atomics.is_outgrown), Unsearched::LateStaleReads),
            (!tracer.is_watching(), Unsearched::LateAccesses),
            (has_forgotten, Unsearched::ForgottenAccesses),
        ];
        for (_, gap) in gaps.into_iter().filter(|(applies, _)| *applies) {
            self.note_unsearched(gap, Statement::default());
        }
        Trace {
            races: tracer.detector.map(Detector::into_races).unwrap_or_default(),
            ..tracer.trace
        }
    }

    /// Notes that an actor has got the lock that it asked for. An upgrade replaces its hold.
    #[inline(always)]
    pub fn acquire(&mut self, actor: ActorId, acquired: Op) {
        if self.engine.actor(actor).holds(acquired.address).is_some()
            && acquired.kind == OpKind::Acquired(LockMode::Exclusive)
        {
            self.engine.release(actor, acquired.address);
            self.record(Event::quiet(actor, Op { kind: OpKind::Unlock, ..acquired }));
        }
        self.engine.acquire(actor, acquired);
        self.record(Event::quiet(actor, acquired));
    }

    /// Notes an operation that has been done.
    #[inline(always)]
    pub fn record(&mut self, event: Event) {
        if self.annotations.is_watching() && !self.engine.actor(event.actor).is_in_executor {
            self.annotations.watch(event);
        }
        self.record_incidental(event);
    }

    /// [`Self::record`] for an operation that tells the program nothing, such as a change of a
    /// reference count. It cannot break an atomic region.
    #[inline]
    pub fn record_incidental(&mut self, event: Event) {
        if self.tasks.are_active() && self.engine.actor(event.actor).is_in_executor {
            return self.record_trusted(event);
        }
        self.record_everywhere(event);
    }

    /// Notes an operation of an executor's own. It is no step, and matters only in what it orders.
    fn record_trusted(&mut self, event: Event) {
        use OpKind::*;
        let event = Event { quiet: true, ..event };
        match event.op.kind {
            Spawn | Join | Reuse => self.record_everywhere(event),
            Load(_) | Store(_) | Update(_) | Fence(_) | External | Handover => {
                self.tell_memory_model(event, None);
                self.add_to_trace(event);
            }
            _ => {}
        }
    }

    /// [`Self::record_incidental`] for an operation that orders actors only by accident, as the lock
    /// does that `std` takes while a thread starts. The memory model does not hear of it.
    pub fn record_accidental(&mut self, event: Event) {
        match self.engine.actor(event.actor).is_in_executor {
            true => self.add_to_trace(event),
            false => self.publish(event),
        }
    }

    #[inline(always)]
    pub(super) fn record_everywhere(&mut self, event: Event) {
        self.tell_memory_model(event, None);
        self.publish(event);
    }

    /// Passes an event on to the scheduler, the log and the trace.
    #[inline(always)]
    pub(super) fn publish(&mut self, event: Event) {
        if self.is_exhaustive() || self.logger.is_some() {
            self.tell_scheduler_and_log(event);
        }
        self.add_to_trace(event);
    }

    #[inline(always)]
    pub(super) fn add_to_trace(&mut self, event: Event) {
        if self.is_watching()
            && let Some(tracer) = &mut self.tracer
        {
            tracer.add(self.atomics.strengthen(event));
        }
    }

    #[cold]
    fn tell_scheduler_and_log(&mut self, event: Event) {
        if self.engine.is_concurrent() {
            let is_in_region = self.annotations.is_in_region(event.actor);
            self.observe(Observation::Event { event, is_in_region });
            self.with_logger(|logger| logger.record(event));
        }
    }

    /// Notes in the trace that `actor` has taken a branch, unless it has done nothing since its last.
    pub fn record_branch(&mut self, actor: ActorId, at: impl FnOnce() -> Statement) {
        let is_repeat = |last: &Event| last.actor == actor && last.op.kind == OpKind::Branch;
        if self.is_tracing()
            && let Some(tracer) = &mut self.tracer
            && !tracer.trace.events.last().is_some_and(is_repeat)
        {
            tracer.add(Event::quiet(actor, Op::bare(OpKind::Branch, at())));
        }
    }

    /// Notes a spawn, join or notification by `actor` that orders it with `other`.
    pub fn record_edge(&mut self, actor: ActorId, kind: OpKind, other: ActorId, at: Statement) {
        self.record(Event::quiet(actor, Op { address: other.0.into(), ..Op::bare(kind, at) }));
    }

    /// Lets a run that logs its operations see values, and report its progress.
    pub fn inspect_with(&mut self, inspector: Inspector) {
        self.with_logger(|logger| logger.inspector = inspector);
    }

    /// Gives the values that the access which has just been recorded read and wrote. This is for a
    /// front end whose memory an [`Inspector`] cannot read.
    #[inline]
    pub fn note_values(&mut self, read: u64, written: Option<u64>) {
        self.with_logger(|logger| logger.set_values(read, written));
    }

    /// Notes that the program has been given a heap `block`, which reports may name by this statement.
    #[inline]
    pub fn note_allocation(&mut self, block: Op) {
        self.with_logger(|logger| logger.allocate(block));
    }

    /// Notes the moment of something that the run's [`super::End`] may name, such as a panic.
    pub fn note_fault(&mut self, (actor, op): Step) {
        self.with_logger(|logger| logger.push(actor, op, EntryKind::Fault));
    }

    /// Notes that the running actor has seen whether `other` has ended.
    pub fn note_look_at(&mut self, other: ActorId) {
        self.note_access(Access::read(end_of(other)));
    }

    /// Notes that the running actor has compared the word at `address`, in a way that is no event.
    #[inline]
    pub fn note_comparison(&mut self, address: u64) {
        self.note_access(Access::read(address));
    }

    /// Notes something that an exhaustive search must mention, and that only the front end can see.
    #[cold]
    pub fn note_caveat(&mut self, caveat: Caveat) {
        self.observe(Observation::Caveat(caveat));
    }

    /// See [`Observation::NamesByFirstUse`].
    #[inline]
    pub fn note_names_by_first_use(&mut self) {
        self.observe(Observation::NamesByFirstUse);
    }

    #[inline(always)]
    pub(super) fn note_access(&mut self, access: Access) {
        self.observe(Observation::Access(access));
    }

    #[inline(always)]
    pub(super) fn observe(&mut self, observation: Observation<'_>) {
        if self.is_exhaustive() {
            self.scheduler.observe(&mut self.engine, observation);
        }
    }

    #[inline(always)]
    pub(super) fn with_logger(&mut self, action: impl FnOnce(&mut Logger)) {
        if let Some(logger) = &mut self.logger {
            action(logger);
        }
    }
}
