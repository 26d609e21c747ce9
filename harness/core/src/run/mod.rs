//! One run of one plan: the engine and a scheduler, behind one interface for the front ends.
//!
//! A front end drives it like this. The running actor [announces](Run::announce) its next operation
//! and stops. [`Run::next`] says which actor to resume. That actor does its operation,
//! [records](Run::record) it, and runs on to its next one.
//!
//! The switch comes *before* each operation, so a scheduler sees what every actor is about to do,
//! and two actors can be seen at conflicting accesses with neither of them done.
//!
//! Each file adds the methods for one job. The scheduler is asked in two places only: `next.rs` for
//! the next actor, and `choices.rs` for everything else.

mod annotations;
mod atomics;
mod choices;
mod counted;
mod delays;
mod events;
mod exit;
mod fast_forward;
mod hang;
mod inputs;
mod leak;
mod livelock;
mod next;
mod outcome;
mod panics;
mod points;
mod scenario;
mod symbolic;
mod tasks;
#[cfg(test)]
mod tests;
mod time;
mod unsearched;
mod waiting;

use self::annotations::Annotations;
use self::atomics::Atomics;
use self::choices::Choices;
use self::counted::Values;
use self::delays::EarlyWaits;
use self::exit::AfterTest;
use self::fast_forward::FastForward;
pub use self::fast_forward::Pace;
use self::hang::HangDetector;
pub use self::leak::{Keeper, Leak, Resource};
use self::livelock::LivelockDetector;
pub use self::livelock::{Machine, Outside, Scope};
pub use self::next::Next;
pub use self::outcome::{
    ActorInfo, Annotated, Condition, DeadStack, End, Input, Intrusion, Outcome, Panic,
    STACK_OVERFLOW, Settled, Unsearched, Waiter, WaitsFor,
};
use self::panics::Panics;
use self::scenario::Playing;
use self::tasks::Tasks;
pub use self::tasks::{Code, Gate, Key, Requeue, Section, Wake};
pub use self::waiting::lock_cycle;
use crate::coverage::Coverage;
use crate::engine::{ActorId, ActorKind, Engine, Idleness, LazyRng, OpKind, Stream};
use crate::log::Logger;
use crate::plan::{Plan, Policy, RunConfig};
use crate::scheduler::{Feedback, Hit, Needs, Preference, Scheduler};
use crate::symbols::Statement;
use crate::tracer::Tracer;

/// One run in this many takes every optional scheduling point; see [`Run::offer_optional`].
const OPTIONAL_POINTS_ONE_IN: u32 = 16;

/// One run of one plan.
pub struct Run {
    /// The actors. A front end tells it of locks and writes.
    pub engine: Engine,
    scheduler: Box<dyn Scheduler>,
    needs: Needs,
    /// What suits the actor that has just announced, until the next is picked.
    preference: Preference,
    takes_optional_points: bool,
    choices: Choices,
    logger: Option<Box<Logger>>,
    tracer: Option<Box<Tracer>>,
    coverage: Option<Box<Coverage>>,
    early_waits: EarlyWaits,
    panics: Panics,
    tasks: Tasks,
    annotations: Annotations,
    scenario: Option<Box<Playing>>,
    values: Values,
    livelock: LivelockDetector,
    hang: HangDetector,
    /// The amount of work at which the run next looks for a lock cycle or a hang.
    next_progress_check: u64,
    idleness: Idleness,
    fast_forward: FastForward,
    atomics: Atomics,
    config: RunConfig,
    /// The plan's random number.
    random: u32,
    /// The program's own randomness.
    entropy: LazyRng,
    read_random: bool,
    unsearched: Vec<(Unsearched, Statement)>,
    /// How often all actors have waited for a deadline since the latest panic, if there was one.
    timeouts_since_panic: Option<u64>,
    /// The step at which the run ends, once the program has asked to exit.
    exit_at: Option<u64>,
    after_test: AfterTest,
}

impl Run {
    /// A run whose root actor is about to start. If `observe`, it is traced; that changes nothing
    /// else about it.
    pub fn new(plan: &Plan, observe: bool, pace: Pace) -> Self {
        let scheduler = plan.scheduler();
        let needs = scheduler.needs();
        let mut engine = Engine::new(plan.random.into());
        engine.max_work = plan.config.max_steps;
        (engine.max_delay, engine.allows_long_delays) =
            (plan.config.max_delay, plan.config.max_delay > 0);
        engine.enables_all_contenders = needs.is_systematic;
        // A replay may be unobserved, and then walks the stack only at the sites that it names.
        let named_sites =
            || matches!(plan.policy, Policy::Replay(_)).then(|| plan.sites().collect());
        Self {
            engine,
            scheduler,
            needs,
            preference: Preference::None,
            takes_optional_points: needs.is_exhaustive
                || plan.random.is_multiple_of(OPTIONAL_POINTS_ONE_IN),
            choices: Choices::new(plan, observe || needs.is_systematic),
            logger: plan.logged.then(|| Box::new(Logger::new(observe, named_sites()))),
            tracer: observe.then(|| Box::new(Tracer::new(plan.checks.doublings))),
            coverage: plan.measures_coverage.then(Box::default),
            early_waits: EarlyWaits::default(),
            panics: Panics::default(),
            tasks: Tasks::default(),
            annotations: Annotations::default(),
            scenario: None,
            values: Values::default(),
            livelock: LivelockDetector::new(),
            hang: HangDetector::new(plan),
            next_progress_check: next::PROGRESS_CHECK_PERIOD,
            idleness: Idleness::default(),
            fast_forward: FastForward::new(plan, pace),
            atomics: Atomics::new(plan, observe, needs.is_exhaustive),
            config: plan.config,
            random: plan.random,
            entropy: LazyRng::new(plan.random.into(), Stream::Program),
            read_random: false,
            unsearched: Vec::new(),
            timeouts_since_panic: None,
            exit_at: None,
            after_test: AfterTest::default(),
        }
    }

    /// The machine that the program should see.
    #[inline]
    pub fn config(&self) -> &RunConfig {
        &self.config
    }

    /// Whether this is a run of an exhaustive search.
    #[inline(always)]
    pub fn is_exhaustive(&self) -> bool {
        self.needs.is_exhaustive
    }

    /// Whether the program's state is being compared with itself; see [`Machine`].
    #[inline]
    pub fn is_detecting_livelock(&self) -> bool {
        self.livelock.is_on()
    }

    /// Notes that the program has learned something that is not in its memory.
    #[inline]
    pub fn outside_input(&mut self) {
        self.livelock.abandon();
    }

    /// Adds a thread. One without a parent is not the program's own, such as its test harness.
    pub fn spawn(&mut self, parent: Option<ActorId>, at: Statement) -> ActorId {
        if !parent.is_some_and(|parent| self.engine.actor(parent).is_in_executor) {
            return self.spawn_as(ActorKind::Thread, parent, at);
        }
        let worker = self.spawn_as(ActorKind::Worker, parent, at);
        self.add_worker(worker);
        worker
    }

    /// Adds an actor of any `kind`, which the front end runs as it would a thread.
    pub fn spawn_as(&mut self, kind: ActorKind, parent: Option<ActorId>, at: Statement) -> ActorId {
        let id = self.engine.spawn(parent, kind, at);
        self.livelock = LivelockDetector::new();
        if let Some(parent) = parent {
            self.record_edge(parent, OpKind::Spawn, id, at);
        }
        id
    }

    /// Ends an actor.
    pub fn finish(&mut self, actor: ActorId) {
        self.engine.finish(actor);
        self.tasks.forget_host(actor);
        if actor == ActorId::ROOT {
            self.panics.end_test();
        }
        self.livelock = LivelockDetector::new();
    }

    /// What came of the run, given how it ended and what it printed.
    pub fn conclude(&mut self, end: End, output: &[u8]) -> Outcome {
        let Feedback { progress, hits, has_expired, backtrack } =
            self.scheduler.finish(&self.engine);
        let end = self.unless_excused(end);
        self.conclude_scenario();
        if end == End::Passed && !self.is_overdelayed() {
            self.find_leaked_value();
        }
        let mut annotated = std::mem::take(&mut self.annotations.seen);
        annotated.leak.take_if(|_| self.is_overdelayed());
        let log = self.logger.take().map(|logger| Box::new(logger.finish()));
        let (unseen_panics, settled) = self.take_unseen_panics();
        let trace = self.tracer.take().map(|tracer| self.finish_trace(*tracer));
        let is_detailed = end != End::Passed
            || !unseen_panics.is_empty()
            || trace.is_some()
            || log.is_some()
            || hits.iter().any(Hit::is_finding)
            || annotated.may_be_reported();
        let actors = if is_detailed { self.engine.actors() } else { &[] };
        Outcome {
            end,
            steps: self.engine.steps(),
            work: self.engine.work,
            time: self.engine.now(),
            length: self.hang.length(&self.engine),
            judged_by: self.hang.yardstick(),
            schedule_hash: self.engine.schedule_hash(),
            concurrent: self.engine.is_concurrent(),
            read_random: self.read_random,
            unsearched: std::mem::take(&mut self.unsearched),
            side_effects: false,
            has_own_allocator: false,
            reordered_tasks: self.tasks.is_reordered,
            delay: self.engine.delay,
            stale_accesses: std::mem::take(&mut self.atomics.stale_accesses),
            unseen_panics,
            settled,
            progress,
            has_expired,
            coverage: self.coverage.take().map(|it| it.features).unwrap_or_default(),
            hits: if is_detailed { hits } else { Vec::new() },
            actors: actors.iter().map(ActorInfo::of).collect(),
            output: if is_detailed { output.to_vec() } else { Vec::new() },
            trace,
            log,
            backtrack,
            annotated,
        }
    }
}
