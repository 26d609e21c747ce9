//! Where each kind of [`Choice`] arises, and the one function that has it answered and logged.

use rustc_hash::FxHashMap;

use super::Run;
use crate::choice::{Answer, Chance, Choice, ChoiceId, ChoiceKind};
use crate::engine::{ActorId, Actors, Block, Nanos, Op, OpKind, Reason, Step};
use crate::log::EntryKind;
use crate::plan::{Pinned, Plan};
use crate::scheduler::Observation;
use crate::symbols::Statement;

/// What a run needs to have its choices answered.
pub(super) struct Choices {
    chance: Chance,
    /// How many choices of each kind each actor has come to.
    counts: FxHashMap<(ActorId, ChoiceKind), u32>,
    pub pinned: Vec<Pinned>,
}

impl Choices {
    pub fn new(plan: &Plan) -> Self {
        let (chance, counts) = (Chance::new(plan.random), FxHashMap::default());
        Self { chance, counts, pinned: plan.inputs.clone() }
    }
}

impl Run {
    /// Has the scheduler answer a choice of the running actor, and logs the answer.
    pub(super) fn choose(&mut self, choice: Choice) -> u64 {
        let id = self.identify(choice);
        let option = self.scheduler.choose(&self.engine, id, choice, &mut self.choices.chance);
        if let Some(logger) = &mut self.logger {
            let running = self.engine.running();
            let step = (running, self.engine.actor(running).pending);
            logger.answer(step, choice, Answer { choice: id, option });
        }
        option
    }

    /// Counts a choice of the running actor, and names it.
    fn identify(&mut self, choice: Choice) -> ChoiceId {
        let (running, kind) = (self.engine.running(), choice.kind());
        let mut occurrence = 0;
        // Other runs neither log nor look up a choice, and so need not pay for counting.
        if self.logger.is_some() || self.needs.is_systematic {
            let count = self.choices.counts.entry((running, kind)).or_default();
            (occurrence, *count) = (*count, count.saturating_add(1));
        }
        ChoiceId { actor: self.engine.actor(running).lineage.key, kind, occurrence }
    }

    /// Blocks the running actor, which must then stop. `at` is what reports show it doing.
    pub fn block(&mut self, actor: ActorId, at: Op, reason: Reason, deadline: Option<Nanos>) {
        if !self.engine.actor(actor).is_in_executor {
            self.with_logger(|logger| logger.push(actor, at, EntryKind::Blocks));
        }
        self.engine.announce(actor, at);
        self.engine.block(actor, reason, deadline);
        if self.config.early_timeouts && deadline.is_some() && self.choose(Choice::Timeout) == 1 {
            self.engine.allow_early_timeout(actor);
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
        if self.trace.is_some() {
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
        (0..count).map(wake).collect()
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
    /// once in `one_in` times. The address of the operation must name its object.
    pub fn is_spurious(&mut self, step @ (_, op): Step, one_in: usize) -> bool {
        let choice = Choice::Spurious { step, one_in };
        if self.engine.actor(step.0).is_in_executor {
            return false;
        }
        // Chance would keep a livelock from repeating.
        if self.is_detecting_livelock() && !self.needs.is_systematic {
            self.identify(choice);
            return false;
        }
        self.read_random |= !self.is_exhaustive();
        let is_spurious = self.choose(choice) == 1;
        if is_spurious {
            self.livelock.abandon();
        }
        if is_spurious && !op.kind.is_atomic() {
            self.annotations.seen.spurious_wake_up = Some(step);
        }
        is_spurious
    }
}
