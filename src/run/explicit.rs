//! Runs whose turns are explicit: they follow a [script](crate::plan::Script) or a
//! [course](crate::plan::Course), or log their turns.
//!
//! Other runs pay one untaken branch for all this wherever a thread arrives or is chosen.

mod follower;
mod log;
mod logger;

use rustc_hash::FxHashMap;

use self::follower::Follower;
pub use self::log::{Cause, Entry, Happening, Inspector, Log, Moment, Taken};
use self::logger::Logger;
use super::annotations::Annotations;
use super::course::{self, Caveat, Navigator};
use super::{Act, Chart, Favour, Run, STEPS_AFTER_EXIT};
use crate::engine::{Engine, Op, OpKind, Reason, ThreadId, Threads};
use crate::plan::{Plan, Policy, Touch, Until};
use crate::strategy::Meeting;
use crate::symbols::StatementKey;
use crate::trace::Event;

/// How often each thread has arrived at each statement.
#[derive(Default)]
struct Passes(FxHashMap<(ThreadId, StatementKey), u32>);

impl Passes {
    fn of(&self, thread: ThreadId, statement: StatementKey) -> u32 {
        self.0.get(&(thread, statement)).copied().unwrap_or(0)
    }

    /// Whether `thread` has got as far as `until` names, if it names a place.
    fn have_reached(&self, thread: ThreadId, until: Until) -> bool {
        matches!(until, Until::Reaches { statement, occurrence }
            if self.of(thread, statement) > occurrence)
    }
}

pub(super) struct Explicit {
    passes: Passes,
    follower: Option<Follower>,
    navigator: Option<Navigator>,
    logger: Option<Logger>,
}

impl Explicit {
    /// None for a plan that has no use for it.
    pub fn new(plan: &Plan, observe: bool, engine: &mut Engine) -> Option<Box<Self>> {
        let (follower, navigator) = match &plan.policy {
            Policy::Script(script) => (Some(Follower::new((**script).clone())), None),
            Policy::Course(course) => (None, Some(Navigator::new(course, plan))),
            _ if plan.logged => (None, None),
            _ => return None,
        };
        if follower.is_some() || navigator.is_some() {
            engine.leave_nothing_to_chance();
        }
        let logger = plan.logged.then(|| Logger::new(observe));
        Some(Box::new(Self { passes: Passes::default(), follower, navigator, logger }))
    }

    /// Hears that `thread` is about to do `op`. True if the plan makes that a step.
    #[cold]
    pub fn arrive(&mut self, thread: ThreadId, op: &Op) -> bool {
        if let Some(logger) = &mut self.logger {
            logger.attend(Moment::Arrives(thread));
        }
        // Where these fall depends on which other operations are steps.
        if op.kind == OpKind::Preempt {
            return false;
        }
        let statement = op.statement.key();
        if self.follower.is_some() || self.logger.is_some() {
            *self.passes.0.entry((thread, statement)).or_default() += 1;
        }
        self.follower.as_ref().is_some_and(|it| it.stops_at(thread, statement, &self.passes))
            || self.navigator.as_ref().is_some_and(|it| it.stops_at(op))
    }

    /// Whether it wants to hear of every event.
    pub fn is_recording(&self) -> bool {
        self.navigator.is_some() || self.logger.as_ref().is_some_and(Logger::keeps_entries)
    }

    /// Whether time must not creep.
    pub fn stops_time(&self) -> bool {
        self.follower.as_ref().is_some_and(Follower::stops_time)
            || self.navigator.as_ref().is_some_and(|it| !it.is_drifting())
    }

    #[cold]
    fn record(&mut self, engine: &Engine, annotations: &Annotations, event: Event) {
        if let Some(navigator) = &mut self.navigator {
            navigator.record(engine, event, annotations.is_in_region(event.thread));
        }
        if let Some(logger) = &mut self.logger {
            logger.record(event);
        }
    }

    pub fn finish(self, engine: &Engine) -> (Option<Box<Log>>, Option<Box<Chart>>) {
        let chart = self.navigator.map(|navigator| navigator.into_chart(engine));
        (self.logger.map(Logger::finish).map(Box::new), chart.map(Box::new))
    }
}

impl Run {
    /// Lets a run that logs its operations see values, and report its progress.
    pub fn inspect_with(&mut self, inspector: Inspector) {
        self.with_logger(|logger| logger.inspector = inspector);
    }

    /// Gives the values that the access which has just been recorded read and wrote. This is for a
    /// way in whose memory an [`Inspector`] cannot read.
    #[inline]
    pub fn note_values(&mut self, read: u64, written: Option<u64>) {
        self.with_logger(|logger| logger.set_values(read, written));
    }

    /// Notes the moment of something that the run's [`super::End`] may name, such as a panic.
    pub fn note_mishap(&mut self, (thread, op): Act) {
        self.with_logger(|logger| logger.push(thread, op, Happening::Mishap));
    }

    /// Announces an operation that is a step only in an explicit run, such as the join of a thread
    /// that has ended. True if it is one here, and the thread must stop.
    #[inline(always)]
    pub fn offer_explicitly(&mut self, thread: ThreadId, op: Op) -> bool {
        let stops = self.explicit.as_mut().is_some_and(|it| it.arrive(thread, &op));
        if stops {
            self.set_pending(thread, op, false);
        }
        stops
    }

    /// Notes that the running thread has seen whether `other` has ended.
    pub fn note_look_at(&mut self, other: ThreadId) {
        self.touch(course::read(course::end_of(other)));
    }

    /// Notes that it has compared the word at `address`, in a way that is no event.
    #[inline]
    pub fn note_comparison(&mut self, address: u64) {
        self.touch(course::read(address));
    }

    /// Notes something that an exhaustive search must mention, and that only the way in can see.
    #[cold]
    pub fn note_caveat(&mut self, caveat: Caveat) {
        if let Some(navigator) = self.navigator() {
            navigator.note(caveat);
        }
    }

    /// Notes that the way in numbers objects as they are first used, so that a number may stand for
    /// another object under another schedule.
    #[inline]
    pub fn note_names_by_first_use(&mut self) {
        if let Some(navigator) = self.navigator() {
            navigator.first_unnamed = Some(0);
        }
    }

    #[inline(always)]
    pub(super) fn navigator(&mut self) -> Option<&mut Navigator> {
        self.explicit.as_mut()?.navigator.as_mut()
    }

    #[inline(always)]
    pub(super) fn touch(&mut self, touch: Touch) {
        if let Some(navigator) = self.navigator() {
            navigator.touch(touch);
        }
    }

    #[inline(always)]
    fn with_logger(&mut self, action: impl FnOnce(&mut Logger)) {
        if let Some(logger) = self.explicit.as_mut().and_then(|it| it.logger.as_mut()) {
            action(logger);
        }
    }

    #[inline(always)]
    pub(super) fn log_event(&mut self, event: Event) {
        if let Some(explicit) = &mut self.explicit
            && self.concurrent
        {
            explicit.record(&self.engine, &self.annotations, event);
        }
    }

    #[inline(always)]
    pub(super) fn log_wait(&mut self, thread: ThreadId, at: Op) {
        self.with_logger(|logger| logger.push(thread, at, Happening::Blocks));
    }

    /// [`Engine::wake`], as the plan has it.
    #[inline(always)]
    pub(super) fn wake(&mut self, reason: Reason, count: usize) -> Threads {
        match self.explicit.as_deref_mut() {
            Some(Explicit { follower: Some(follower), .. }) => {
                self.engine.wake_in_order(reason, count, |it| follower.rank(it))
            }
            Some(Explicit { navigator: Some(navigator), .. }) => {
                navigator.wake(&mut self.engine, reason, count, self.schedule)
            }
            _ => self.engine.wake(reason, count),
        }
    }

    /// [`Self::choose`] for a run that is explicit.
    #[cold]
    #[inline(never)]
    pub(super) fn choose_explicitly(&mut self) -> Option<ThreadId> {
        let mut explicit = self.explicit.take()?;
        let Explicit { passes, follower, navigator, logger } = &mut *explicit;
        let has_company = self.engine.runnable().len() > 1 || self.engine.any_postponed();
        // A thread that has only been busy for long has not asked to let others run.
        let gives_way = has_company
            && matches!(self.favour, Favour::Others(thread) if is_waiting(&self.engine, thread));
        // Only the statements that a script names are sure to have their calling context.
        let is_named = follower.as_ref().is_none_or(|it| it.has_reached_its_end(passes));
        let next = match (follower, navigator) {
            (Some(follower), _) => self.follow(follower, passes, gives_way),
            (_, Some(navigator)) if self.concurrent => self.navigate(navigator),
            _ => self.choose(),
        };
        if let Some(logger) = logger {
            logger.note_probe(self.probe.is_on());
            logger.choose(&self.engine, next, gives_way, is_named.then_some(passes));
        }
        self.explicit = Some(explicit);
        next
    }

    fn follow(
        &mut self,
        follower: &mut Follower,
        passes: &Passes,
        gives_way: bool,
    ) -> Option<ThreadId> {
        self.favour = Favour::Nobody;
        let next = match follower.choose(&self.engine, passes, gives_way) {
            Some(next) => {
                // A proof of livelock needs a fair schedule.
                if self.engine.runnable().len() > 1 {
                    self.probe.abandon();
                }
                next
            }
            None if self.probe.is_on() => self.probe.turn(&self.engine)?,
            None => follower.improvise(&self.engine, gives_way)?,
        };
        follower.count(next);
        if follower.looks_for_races() {
            self.look_for_races(next);
        }
        Some(next)
    }

    fn navigate(&mut self, navigator: &mut Navigator) -> Option<ThreadId> {
        self.favour = Favour::Nobody;
        let Some(next) = navigator.choose(&mut self.engine, self.schedule) else {
            let spinners = self.engine.runnable().iter().map(|&id| (self.engine.thread(id), id));
            let spinners = spinners.filter(|(thread, _)| thread.is_free());
            let (_, oldest) = spinners.min_by_key(|(thread, _)| thread.last_ran)?;
            let next = if self.probe.is_on() { self.probe.turn(&self.engine)? } else { oldest };
            navigator.drift(&self.engine, next);
            return Some(next);
        };
        if self.engine.runnable().len() > 1 {
            self.probe.abandon();
        }
        if navigator.has_stops() {
            self.look_for_races(next);
        }
        // A real process may take any time to exit, so the other threads are seen to their ends.
        if let Some(exit_at) = &mut self.exit_at {
            *exit_at = self.engine.steps() + STEPS_AFTER_EXIT;
        }
        if navigator.is_full() {
            self.world.max_steps = self.work;
        }
        Some(next)
    }

    fn look_for_races(&mut self, next: ThreadId) {
        let first = (next, self.engine.thread(next).pending);
        for &other in self.engine.runnable().iter().filter(|&&other| other != next) {
            let second = (other, self.engine.thread(other).pending);
            if !first.1.races_with(&second.1) {
                continue;
            }
            let steps = Vec::from([next, other].map(|id| (id, self.engine.thread(id).imminent())));
            if steps[0].1.races_with(&steps[1].1) {
                let meeting = Meeting { candidate: 0, steps, simultaneous: true, forbidden: false };
                self.director.report(meeting);
            }
        }
    }
}

/// Whether `thread` yields or spins, so that a switch away from it is no pre-emption.
fn is_waiting(engine: &Engine, thread: ThreadId) -> bool {
    let thread = engine.thread(thread);
    thread.is_spinning() || thread.pending.kind == OpKind::Yield
}
