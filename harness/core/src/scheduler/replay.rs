//! Replay: following a [`Schedule`], and the answers that were logged with it.

use rustc_hash::FxHashMap;

use super::hint::Hint;
use super::hits::Hits;
use super::needs::{Needs, SiteFilter};
use super::{Feedback, Scheduler};
use crate::choice::{Allowance, Answer, Chance, Choice, ChoiceId};
use crate::engine::{ActorId, ActorKey, Actors, Engine, Step};
use crate::schedule::{Arrivals, Schedule, Until};

/// How often an actor may give way in a time slice that asks it to go on. It is then taken to wait.
const MAX_YIELDS: u32 = 256;

/// After the schedule, the most steps in a row. A loop that counts may yet be waiting for another.
const MAX_UNSCHEDULED_STEPS: u32 = 1 << 16;

pub struct Replay {
    schedule: Schedule,
    answers: Option<FxHashMap<ChoiceId, u64>>,
    /// The index of the time slice that is under way, or else comes next.
    position: usize,
    /// The actor of that time slice, once it is under way.
    current: Option<ActorId>,
    /// The indices of each actor's time slices.
    slices_of: FxHashMap<ActorKey, Vec<usize>>,
    /// The actors with each key. A test harness shares the root's, and hashes may collide.
    by_key: FxHashMap<ActorKey, Actors>,
    /// How many actors are in `by_key`.
    indexed: usize,
    arrivals: Arrivals,
    /// How many steps the running actor has taken in its time slice, and how often it has given way.
    steps: u32,
    yields: u32,
    hits: Hits,
}

impl Scheduler for Replay {
    fn next_actor(&mut self, engine: &mut Engine, hint: Hint) -> Option<ActorId> {
        let gives_way = hint.gives_way(engine);
        let scheduled = self.scheduled(engine, gives_way);
        engine.is_time_stopped =
            self.schedule.stops_time && self.position + 1 < self.schedule.slices.len();
        let next = scheduled.or(hint.fair).or_else(|| self.unscheduled(engine, gives_way))?;
        self.steps = if next == engine.running() { self.steps.saturating_add(1) } else { 1 };
        if !self.schedule.extra_points.is_empty() {
            self.hits.add_races_of(engine, next);
        }
        Some(next)
    }

    fn choose(
        &mut self,
        engine: &Engine,
        id: ChoiceId,
        choice: Choice,
        chance: &mut Chance,
    ) -> u64 {
        if let Some(&option) = self.answers.as_ref().and_then(|answers| answers.get(&id)) {
            return choice.fit(option);
        }
        match choice {
            Choice::Waiter { reason, .. } => {
                let waiters = (0..).zip(engine.waiters(reason));
                let first = waiters.min_by_key(|&(_, &waiter)| self.next_slice_of(engine, waiter));
                first.map_or(0, |(option, _)| option)
            }
            // The wait times out only if its actor then gets a time slice.
            Choice::Timeout(allowance) => (allowance == Allowance::Unlimited).into(),
            Choice::Branch { .. } | Choice::Pending { .. } | Choice::Delay => 0,
            Choice::Store { .. } | Choice::Stall => 0,
            Choice::Spurious { .. } if self.answers.is_some() => 0,
            Choice::Spurious { .. } => chance.answer(choice),
            // The plan pins every input that the logged run had, so this one is new.
            Choice::Value { .. } => chance.answer(choice),
        }
    }

    fn needs(&self) -> Needs {
        Needs { sites: SiteFilter::ALL, is_systematic: true, is_exhaustive: false }
    }

    fn arrive(&mut self, _: &mut Engine, step @ (actor, _): Step) -> bool {
        self.arrivals.count(step).is_some_and(|statement| {
            self.schedule.extra_points.contains(&statement)
                || self.current == Some(actor)
                    && self.arrivals.have_reached(actor, self.schedule.slices[self.position].until)
        })
    }

    fn finish(&mut self, _: &Engine) -> Feedback {
        Feedback { hits: self.hits.take(), ..Feedback::default() }
    }
}

impl Replay {
    pub fn new(schedule: Schedule, answers: Option<&[Answer]>) -> Self {
        let mut slices_of = FxHashMap::<_, Vec<_>>::default();
        for (index, slice) in schedule.slices.iter().enumerate() {
            slices_of.entry(slice.actor).or_default().push(index);
        }
        Self {
            schedule,
            answers: answers.map(|all| all.iter().map(|it| (it.choice, it.option)).collect()),
            position: 0,
            current: None,
            slices_of,
            by_key: FxHashMap::default(),
            indexed: 0,
            arrivals: Arrivals::default(),
            steps: 0,
            yields: 0,
            hits: Hits::default(),
        }
    }

    /// The actor that the schedule wants next. `None` if it is over, or waits for time to pass.
    fn scheduled(&mut self, engine: &Engine, gives_way: bool) -> Option<ActorId> {
        self.yields += u32::from(gives_way);
        if let Some(actor) = self.current {
            let goes_on = match self.schedule.slices[self.position].until {
                Until::GivesWay => !gives_way,
                Until::Steps(steps) => self.steps < steps,
                until => self.yields <= MAX_YIELDS && !self.arrivals.have_reached(actor, until),
            };
            if goes_on && engine.actor(actor).is_free() {
                return Some(actor);
            }
            (self.position, self.current) = (self.position + 1, None);
        }
        while let Some(&slice) = self.schedule.slices.get(self.position) {
            match self.find(engine, slice.actor) {
                Some(id) if self.arrivals.have_reached(id, slice.until) => {}
                Some(id) if engine.actor(id).is_enabled() => {
                    (self.current, self.steps, self.yields) = (Some(id), 0, 0);
                    return Some(id);
                }
                Some(id) if only_time_can_wake(engine, id) => return None,
                _ if engine.enabled().is_empty() => return None,
                _ => {}
            }
            self.position += 1;
        }
        None
    }

    /// The actor that goes next where the schedule does not say. This pre-empts nobody.
    fn unscheduled(&self, engine: &Engine, gives_way: bool) -> Option<ActorId> {
        let running = engine.running();
        if engine.actor(running).is_free() && !gives_way && self.steps < MAX_UNSCHEDULED_STEPS {
            return Some(running);
        }
        engine.longest_waiting(engine.free())
    }

    /// The index of the next time slice of `actor`, or a higher number if it has none left.
    fn next_slice_of(&self, engine: &Engine, actor: ActorId) -> usize {
        let key = engine.actor(actor).lineage.key;
        let slices = self.slices_of.get(&key).map_or(&[][..], Vec::as_slice);
        let next = slices.partition_point(|&index| index < self.position);
        slices.get(next).copied().unwrap_or(usize::MAX)
    }

    /// A live actor with `key`, and an enabled one if there is any.
    fn find(&mut self, engine: &Engine, key: ActorKey) -> Option<ActorId> {
        for (index, actor) in engine.actors().iter().enumerate().skip(self.indexed) {
            self.by_key.entry(actor.lineage.key).or_default().push(ActorId(index as u32));
        }
        self.indexed = engine.actors().len();
        let live = self.by_key.get(&key)?.iter().copied().filter(|&id| !engine.actor(id).finished);
        live.min_by_key(|&id| !engine.actor(id).is_enabled())
    }
}

fn only_time_can_wake(engine: &Engine, actor: ActorId) -> bool {
    engine.actor(actor).block.is_some_and(|block| block.deadline.is_some())
        && engine.enabled().iter().all(|&other| engine.actor(other).is_spinning())
}
