//! The program's own atomics, whose accesses the [memory model](crate::memory) may leave a choice.
//!
//! The atomics inside `std`'s locks, channels and reference counts, and inside executors, are trusted
//! to be right whichever stores they read. They always read the latest, and only order other events.

use super::Run;
use crate::choice::{Choice, ChoiceKind};
use crate::engine::{ActorId, Op, OpKind, Ordering};
use crate::footprint::Access;
use crate::memory::{Memory, Request, Stale, StaleAccess, Stamp};
use crate::plan::{MemoryModel, Plan, Strengthening};
use crate::scheduler::Caveat;
use crate::symbols::Statement;
use crate::trace::Event;

/// What a run keeps for the memory model.
pub(super) struct Atomics {
    /// None in a run that has no use for it, or has outgrown it.
    memory: Option<Box<Memory>>,
    /// Whether an access may be stale in this run. If not, the model only serves the run's trace.
    may_be_stale: bool,
    /// Whether the run has outgrown the model.
    pub is_outgrown: bool,
    strengthened: Vec<Strengthening>,
    pub stale_accesses: Vec<StaleAccess>,
}

impl Atomics {
    pub fn new(plan: &Plan, observe: bool, is_exhaustive: bool) -> Self {
        let mut answers = plan.answers.iter().flatten();
        let may_be_stale = is_exhaustive || answers.any(|it| it.choice.kind == ChoiceKind::Store);
        let is_needed = plan.config.memory_model == MemoryModel::Cpp20 && (may_be_stale || observe);
        Self {
            memory: is_needed.then(Box::default),
            may_be_stale,
            is_outgrown: false,
            strengthened: plan.strengthened.clone(),
            stale_accesses: Vec::new(),
        }
    }

    /// Leaves every later access to read the latest store.
    pub fn drop_model(&mut self) {
        self.memory = None;
    }

    /// `event` with the ordering that the plan gives it.
    #[inline]
    pub fn strengthen(&self, event: Event) -> Event {
        if self.strengthened.is_empty() {
            return event;
        }
        let has_failed = event.as_done().kind != event.op.kind;
        Event { op: self.strengthen_op(event.op, has_failed), ..event }
    }

    fn strengthen_op(&self, op: Op, has_failed: bool) -> Op {
        let stronger = |order| self.stronger(op.statement, has_failed, order);
        let kind = match op.kind {
            OpKind::Load(order) => OpKind::Load(stronger(order)),
            OpKind::Store(order) => OpKind::Store(stronger(order)),
            OpKind::Update(order) => OpKind::Update(stronger(order)),
            OpKind::Fence(order) => OpKind::Fence(stronger(order)),
            other => other,
        };
        Op { kind, ..op }
    }

    fn stronger(&self, at: Statement, has_failed: bool, order: Ordering) -> Ordering {
        let applies = |it: &&Strengthening| {
            (it.site, it.via) == (at.site, at.via) && it.on_failure == has_failed
        };
        self.strengthened.iter().filter(applies).fold(order, |order, it| order.join(it.to))
    }
}

impl Run {
    /// Whether a front end must call [`Self::choose_store`] now, and record all that synchronises.
    #[inline(always)]
    pub fn models_memory(&self) -> bool {
        self.atomics.memory.is_some()
            && self.engine.is_concurrent()
            && (self.atomics.may_be_stale || self.is_tracing())
    }

    /// Has the scheduler decide which store the running actor's access reads, or goes right after.
    /// `None` stands for the latest. [`Self::record_atomic`] must follow.
    pub fn choose_store(&mut self, actor: ActorId, request: Request) -> Option<Stale> {
        let (atomics, at) = (&self.atomics, request.op.statement);
        let request = Request {
            op: atomics.strengthen_op(request.op, false),
            comparison: (request.comparison)
                .map(|(expected, failure)| (expected, atomics.stronger(at, true, failure))),
            ..request
        };
        let options = self.atomics.memory.as_mut()?.options(actor, &request, self.engine.now());
        if options.is_limited {
            self.note_caveat(Caveat::LimitedStaleness);
        }
        let always_writes = !request.op.kind.only_reads() && request.comparison.is_none();
        let choice = Choice::Store {
            count: options.places.len() + 1,
            access: Access::of(&request.op, always_writes),
            is_in_order: options.is_in_order,
        };
        let id = self.identify(choice);
        if options.places.is_empty() {
            return None;
        }
        self.trace_alternative(id, (actor, request.op), options.places.iter().map(|it| it.1));
        let (stale, _) = options.places[(self.answer(id, choice) as usize).checked_sub(1)?];
        let described = self.atomics.memory.as_mut()?.describe(actor, &request, stale);
        self.atomics.stale_accesses.push(described);
        self.outside_input();
        Some(stale)
    }

    /// [`Self::record`] for an access to one of the program's own atomics, with the value that it
    /// has `written`.
    #[inline]
    pub fn record_atomic(&mut self, event: Event, written: Option<u128>) {
        if self.annotations.is_watching() {
            self.annotations.watch(event);
        }
        let is_modelled = self.tell_memory_model(event, written);
        self.publish(event);
        // Even a write of the same value has its own place in modification order, and its own release.
        if is_modelled && written.is_some() {
            self.note_access(Access::of(&event.op, true));
            self.scenario.iter_mut().for_each(|playing| playing.note_write(event.actor));
        }
    }

    /// Notes a futex call on `word`. The kernel reads the latest value, between two full fences.
    #[inline]
    pub fn note_futex_call(&mut self, actor: ActorId, word: Op) {
        let fence = OpKind::Fence(Ordering::SeqCst);
        let load = (word.kind == OpKind::Wait).then_some([OpKind::Load(Ordering::Relaxed), fence]);
        for kind in [fence].into_iter().chain(load.into_iter().flatten()) {
            self.tell_memory_model(Event::quiet(actor, Op { kind, ..word }), None);
        }
    }

    /// Records a `SeqCst` fence in each of `threads`. Unlike the program's own fences, these are
    /// known to come one after another.
    pub fn record_fences_in_turn(&mut self, threads: impl Iterator<Item = ActorId>, at: Statement) {
        for thread in threads {
            let actor = self.engine.actor(thread).guest;
            self.tell_memory_model(Event::quiet(actor, Op::bare(OpKind::External, at)), None);
            let fence = Event::quiet(actor, Op::bare(OpKind::Fence(Ordering::SeqCst), at));
            // A trace has no events of an actor after its end.
            match self.engine.actor(actor).finished {
                true => _ = self.tell_memory_model(fence, None),
                false => self.record(fence),
            }
        }
    }

    /// True if the run [models memory](Self::models_memory).
    #[inline(always)]
    pub(super) fn tell_memory_model(&mut self, event: Event, written: Option<u128>) -> bool {
        let is_modelled = self.models_memory();
        if is_modelled && (!event.op.kind.is_plain() || event.op.kind == OpKind::VolatileRead) {
            self.feed_memory_model(event, written);
        }
        is_modelled
    }

    #[inline(never)]
    fn feed_memory_model(&mut self, event: Event, written: Option<u128>) {
        let index = self.tracer.as_ref().map_or(0, |it| it.trace.events.len() as u32);
        let stamp = Stamp { now: self.engine.now(), event: index };
        let event = self.atomics.strengthen(event);
        let Some(memory) = &mut self.atomics.memory else { return };
        memory.feed(event, written, stamp);
        if memory.is_full() {
            (self.atomics.memory, self.atomics.is_outgrown) = (None, true);
            self.note_caveat(Caveat::OutgrewMemoryModel);
        }
    }
}
