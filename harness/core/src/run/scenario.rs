//! Playing a [scenario](crate::scenario): giving the program its calls, and timing them.
//!
//! The program then checks the history, by replaying the calls one after another. That replay is the
//! specification, so it gets no spurious event, stale read or delay, and nothing is learned from it. The trace
//! ends before it for good, since one with a gap would lack what orders the structure's own threads.

use super::livelock::LivelockDetector;
use super::{Run, Unsearched};
use crate::coverage::Coverage;
use crate::engine::{ActorId, Op, OpKind, Rng, Step, Stream};
use crate::log::Logger;
use crate::scenario::{Details, Entry, Fault, Played, Scenario, Signature, Timing, Violation};
use crate::symbols::Statement;
use crate::tracer::Tracer;

/// A scenario that is under way.
pub(super) struct Playing {
    played: Played,
    /// For each invocation so far, who made it and when.
    timings: Vec<(ActorId, Timing)>,
    stage: Stage,
    /// How many actors there were before it began.
    older_actors: usize,
    /// The actor whose next timed wait is to end as soon as no other actor can run.
    awaits_quiescence: Option<ActorId>,
    /// The run's tracer, which is kept here from the start of the replay.
    tracer: Option<Box<Tracer>>,
    /// The run's coverage, likewise.
    coverage: Option<Box<Coverage>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Calls,
    Replay,
    /// The replay has ended at this step, when there were so many actors.
    Over {
        step: u64,
        actors: usize,
    },
}

impl Playing {
    /// The index of the latest invocation by `actor`.
    fn latest_of(&self, actor: ActorId) -> Option<usize> {
        self.timings.iter().rposition(|(caller, _)| *caller == actor)
    }

    /// Notes that `actor` has changed an atomic.
    pub fn note_write(&mut self, actor: ActorId) {
        if let Some(index) = self.latest_of(actor) {
            let (_, timing) = &mut self.timings[index];
            timing.has_written |= timing.returned == u64::MAX;
        }
    }
}

impl Run {
    /// What to tell a test that asks for a second scenario.
    pub const ONE_SCENARIO: &str = "checks a second structure; give each a test of its own";

    /// The scenario that the plan pins, or else a random one. `None` if the run has had one already.
    pub fn begin_scenario(
        &mut self,
        (actor, at): (ActorId, Statement),
        signature: &Signature<&str>,
    ) -> Option<Scenario> {
        if self.scenario.is_some() {
            return None;
        }
        let scenario =
            Scenario::from_pinned(&self.choices.pinned, signature).unwrap_or_else(|| {
                Scenario::random(signature, &mut Rng::new(self.random.into(), Stream::Inputs))
            });
        let details = (self.tracer.is_some() || self.logger.is_some()).then(|| Details {
            at: (actor, Op::bare(OpKind::External, at)),
            signature: signature.map(|text| (*text).into()),
            scenario: scenario.clone(),
            history: Vec::new(),
            is_replaying: false,
        });
        let played = Played { pinned: scenario.pinned(signature), has_steps: false, details };
        let (timings, awaits_quiescence, tracer, coverage) = Default::default();
        let (stage, older_actors) = (Stage::Calls, self.engine.actors().len());
        self.scenario = Some(Box::new(Playing {
            played,
            timings,
            stage,
            older_actors,
            awaits_quiescence,
            tracer,
            coverage,
        }));
        self.note_unsearched(Unsearched::Scenarios, at);
        // A call counts as waiting for good once a long timeout has passed, so that must not pass early.
        (self.engine.allows_long_delays, self.config.early_timeouts) = (false, false);
        Some(scenario)
    }

    /// The step that a front end must take before [`Self::invoke`]. Without it no call could fall between
    /// two of another thread. As after the start of a thread, the call's first operation follows at once.
    pub fn invocation(at: Statement) -> Op {
        Op::bare(OpKind::Start, at)
    }

    /// Notes that `actor` begins the call with this index, and numbers the invocation.
    pub fn invoke(&mut self, actor: ActorId, call: usize, argument: &str) -> usize {
        let events = self.traced_events();
        let Some(playing) = &mut self.scenario else { return 0 };
        let timing =
            Timing { invoked: self.engine.steps(), returned: u64::MAX, has_written: false };
        if let Some(Details { history, .. }) = &mut playing.played.details {
            let (argument, events) = (argument.into(), events..usize::MAX);
            history.push(Entry { call, actor, argument, result: None, timing, events });
        }
        playing.timings.push((actor, timing));
        playing.timings.len() - 1
    }

    /// Notes that the call of `actor` has returned.
    pub fn respond(&mut self, actor: ActorId, result: &str) {
        let events = self.traced_events();
        let Some(playing) = &mut self.scenario else { return };
        let Some(index) = playing.latest_of(actor) else { return };
        let (_, timing) = &mut playing.timings[index];
        timing.returned = self.engine.steps();
        if let Some(Details { history, .. }) = &mut playing.played.details {
            let entry = &mut history[index];
            (entry.result, entry.timing, entry.events.end) = (Some(result.into()), *timing, events);
        }
    }

    /// Begins the replay. It fills in the `timings` of the invocations, and says whether an access was stale.
    pub fn begin_replay(&mut self, timings: &mut [Timing]) -> bool {
        let Some(playing) = &mut self.scenario else { return false };
        timings.iter_mut().zip(&playing.timings).for_each(|(place, (_, timing))| *place = *timing);
        (playing.tracer, playing.coverage) = (self.tracer.take(), self.coverage.take());
        (playing.stage, self.config.spurious) = (Stage::Replay, false);
        self.with_logger(Logger::stop_keeping_entries);
        self.atomics.drop_model();
        self.hang.give_up();
        self.engine.max_delay = self.engine.max_delay.min(self.engine.delay);
        !self.atomics.stale_accesses.is_empty()
    }

    /// Has the next timed wait of `actor` end as soon as no other actor can run, or with `None` takes that
    /// back. The replay learns in this way that a call waits, without firing that call's timeout. True if an
    /// earlier request was still open.
    pub fn await_quiescence(&mut self, actor: Option<ActorId>) -> bool {
        let Some(playing) = &mut self.scenario else { return false };
        std::mem::replace(&mut playing.awaits_quiescence, actor).is_some()
    }

    /// Ends such a wait, now that no actor gets anywhere. False if there is none.
    pub(super) fn end_wait_for_quiescence(&mut self) -> bool {
        let is_waiting = |actor: &mut ActorId| {
            self.engine.actor(*actor).block.is_some_and(|it| it.deadline.is_some())
        };
        let waiter = self.scenario.as_mut().and_then(|it| it.awaits_quiescence.take_if(is_waiting));
        let Some(waiter) = waiter else { return false };
        self.engine.expire(waiter);
        self.livelock = LivelockDetector::new();
        true
    }

    /// Ends the replay, which has found this `violation`.
    pub fn end_replay(&mut self, (actor, at): (ActorId, Statement), violation: Option<Violation>) {
        let (step, actors) = (self.engine.steps(), self.engine.actors().len());
        self.scenario.iter_mut().for_each(|playing| playing.stage = Stage::Over { step, actors });
        if let Some(violation) = violation {
            let step: Step = (actor, Op::bare(OpKind::External, at));
            self.annotations.seen.fault.get_or_insert(Box::new(Fault::History(violation, step)));
        }
    }

    /// Whether the test has asked for a scenario.
    pub fn has_scenario(&self) -> bool {
        self.scenario.is_some()
    }

    /// Whether the calls of a scenario are being replayed.
    pub(super) fn is_replaying(&self) -> bool {
        self.scenario.as_ref().is_some_and(|playing| playing.stage == Stage::Replay)
    }

    /// Moves the scenario into the run's annotations, now that the run is over.
    pub(super) fn conclude_scenario(&mut self) {
        let Some(playing) = self.scenario.take() else { return };
        let Playing { mut played, timings, stage, older_actors, tracer, coverage, .. } = *playing;
        if let Stage::Over { step, actors } = stage {
            // Nothing has seen the data races of the test's own threads since. The structure's have no more calls.
            let (older, later) =
                (&self.engine.actors()[..older_actors], &self.engine.actors()[actors..]);
            let later = later.iter().filter(|it| it.lineage.parent == Some(ActorId::ROOT));
            let mut own = older.iter().filter(|it| it.lineage.parent.is_some()).chain(later);
            if let Some(unseen) = own.find(|it| it.last_ran > step) {
                self.note_unsearched(Unsearched::AfterScenario, unseen.spawned_at);
            }
        }
        if stage != Stage::Calls {
            (self.tracer, self.coverage) = (tracer, coverage);
        }
        played.has_steps = timings.iter().any(|(_, timing)| timing.returned > timing.invoked);
        played.details.iter_mut().for_each(|details| details.is_replaying = stage == Stage::Replay);
        self.annotations.seen.scenario = Some(Box::new(played));
    }

    fn traced_events(&self) -> usize {
        self.tracer.as_ref().map_or(0, |tracer| tracer.trace.events.len())
    }
}
