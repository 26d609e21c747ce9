//! Where each kind of [`Choice`] arises, and the one function that has it answered and logged.

use rustc_hash::FxHashMap;

use super::Run;
use crate::choice::{Answer, Chance, Choice, ChoiceId, ChoiceKind};
use crate::engine::{ActorId, Actors, Block, Nanos, Op, OpKind, Reason, Step};
use crate::log::EntryKind;
use crate::plan::{Pinned, Plan};
use crate::scheduler::Observation;
use crate::symbols::Statement;
use crate::trace::{Alternative, Trace};

/// What a run needs to have its choices answered.
pub(super) struct Choices {
    chance: Chance,
    /// How many choices of each kind each actor has come to. A run that neither writes a choice down
    /// nor looks one up need not pay for counting.
    counts: Option<FxHashMap<(ActorId, ChoiceKind), u32>>,
    pub pinned: Vec<Pinned>,
}

impl Choices {
    pub fn new(plan: &Plan, needs_ids: bool) -> Self {
        let counts = (needs_ids || plan.logged || plan.answers.is_some()).then(FxHashMap::default);
        Self { chance: Chance::new(plan.random), counts, pinned: plan.inputs.clone() }
    }
}

impl Run {
    /// Whether a front end must raise even the choices that chance always answers plainly.
    #[inline(always)]
    pub fn tracks_choices(&self) -> bool {
        self.choices.counts.is_some()
    }

    /// Has the scheduler answer a choice of the running actor, and logs the answer.
    pub(super) fn choose(&mut self, choice: Choice) -> u64 {
        let id = self.identify(choice);
        self.answer(id, choice)
    }

    /// [`Self::choose`] for a choice that has been [identified](Self::identify).
    pub(super) fn answer(&mut self, id: ChoiceId, choice: Choice) -> u64 {
        let option = self.scheduler.choose(&self.engine, id, choice, &mut self.choices.chance);
        if let Some(logger) = &mut self.logger {
            let running = self.engine.running();
            let step = (running, self.engine.actor(running).pending);
            logger.answer(step, choice, Answer { choice: id, option });
        }
        option
    }

    /// Counts a choice of the running actor, and names it.
    pub(super) fn identify(&mut self, choice: Choice) -> ChoiceId {
        self.identify_for(self.engine.running(), choice.kind())
    }

    /// Counts a choice of `actor`, and names it.
    pub(super) fn identify_for(&mut self, actor: ActorId, kind: ChoiceKind) -> ChoiceId {
        let mut occurrence = 0;
        if let Some(counts) = &mut self.choices.counts {
            let count = counts.entry((actor, kind)).or_default();
            (occurrence, *count) = (*count, count.saturating_add(1));
        }
        ChoiceId { actor: self.engine.actor(actor).lineage.key, kind, occurrence }
    }

    /// Names the latest choice of this `kind` that `actor` has come to, in a run that counts them.
    pub(super) fn latest_choice(&self, actor: ActorId, kind: ChoiceKind) -> Option<ChoiceId> {
        let occurrence = self.choices.counts.as_ref()?.get(&(actor, kind))? - 1;
        Some(ChoiceId { actor: self.engine.actor(actor).lineage.key, kind, occurrence })
    }

    /// Notes in the trace that a choice could go another way; see [`Alternative`].
    pub(super) fn trace_alternative(
        &mut self,
        choice: ChoiceId,
        step: Step,
        missed: impl IntoIterator<Item = u32>,
    ) {
        // Unlike an event, a spurious one matters before the first spawn too.
        if let Some(Trace { events, alternatives, .. }) =
            self.tracer.as_mut().map(|it| &mut it.trace).filter(|it| !it.is_full())
            && alternatives.len() < Trace::MAX_ALTERNATIVES
        {
            let (position, missed) = (events.len() as u32, missed.into_iter().collect());
            alternatives.push(Alternative { choice, step, position, missed });
        }
    }

    /// Blocks the running actor, which must then stop. `at` is what reports show it doing.
    pub fn block(&mut self, actor: ActorId, at: Op, reason: Reason, deadline: Option<Nanos>) {
        if !self.engine.actor(actor).is_in_executor {
            self.with_logger(|logger| logger.push(actor, at, EntryKind::Blocks));
        }
        self.engine.announce(actor, at);
        self.engine.block(actor, reason, deadline);
        if let Some(deadline) = deadline {
            self.begin_timed_wait(actor, deadline);
        }
    }

    /// Has `actor` wake up to `count` of those that wait for `reason`, and says how many.
    #[inline(always)]
    pub fn notify(&mut self, actor: ActorId, reason: Reason, count: usize, at: Statement) -> usize {
        let woken = match self.engine.waiters(reason).len() {
            0 => Actors::new(),
            waiting if waiting <= count => self.engine.wake_all(reason),
            waiting => self.wake_some(reason, waiting, count),
        };
        self.observe(Observation::Wake { reason, woken: &woken });
        if self.tracer.is_some() || self.models_memory() {
            for &other in &woken {
                // Who gets a lock first is chance, so handing one over orders nobody for good.
                if !self.engine.actor(other).pending.kind.is_request() {
                    self.record_edge(actor, OpKind::Notify, other, at);
                }
            }
        }
        woken.len()
    }

    fn wake_some(&mut self, reason: Reason, waiting: usize, count: usize) -> Actors {
        let wake = |woken| {
            let index = self.choose(Choice::Waiter { reason, count: waiting - woken });
            self.engine.wake_one(reason, index as usize)
        };
        let woken: Actors = (0..count).map(wake).collect();
        self.with_logger(|logger| logger.choose_waiters(&woken));
        woken
    }

    /// Wakes those of `threads` that are blocked in a call, for a reason that only the front end can see.
    pub fn interrupt(&mut self, threads: Actors) {
        self.outside_input();
        for thread in threads {
            let actor = self.engine.actor(thread).guest;
            let is_in_call =
                |block: Block| !matches!(block.reason, Reason::Waker | Reason::Executor);
            if self.engine.actor(actor).block.is_some_and(is_in_call) {
                self.engine.interrupt(actor);
            }
        }
    }

    /// Whether the running actor's wait or weak exchange ends for no reason. Under a sampler it does
    /// once in `one_in` times, or with `None` only if the plan says so. The address of the operation
    /// must name its object.
    pub fn is_spurious(&mut self, step: Step, one_in: Option<usize>) -> bool {
        let choice = Choice::Spurious { step, one_in };
        if !self.config.spurious || self.engine.actor(step.0).is_in_executor {
            return false;
        }
        let id = self.identify(choice);
        // Chance would keep a livelock from repeating.
        if self.is_detecting_livelock() && !self.needs.is_systematic && one_in.is_some() {
            return false;
        }
        self.read_random |= one_in.is_some() && !self.is_exhaustive();
        let is_spurious = self.answer(id, choice) == 1;
        if is_spurious {
            self.livelock.abandon();
        } else if one_in.is_none() {
            self.trace_alternative(id, step, []);
        }
        is_spurious
    }
}
