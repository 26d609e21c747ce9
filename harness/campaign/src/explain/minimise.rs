//! Shrinking a run: to the fewest pre-emptions and stale reads, then spurious events and other answers,
//! then time slices, then steps.
//!
//! This is a local search in the manner of Jalbert and Sen, "A Trace Simplification Technique for
//! Effective Debugging of Concurrent Programs", FSE 2010. Unlike there, whole ranges of time slices
//! are dropped first, as in delta debugging, and an edit need not be feasible: a replay falls back on
//! a default, and the choices that the run really made are what is edited next.

use std::hash::BuildHasher;
use std::time::Instant;

use racefuzz_core::choice::Answer;
use racefuzz_core::log::{LoggedSlice, SliceEnd};
use racefuzz_core::plan::{Plan, Policy};
use racefuzz_core::run::{End, Outcome};
use racefuzz_core::schedule::{Schedule, Until};
use racefuzz_core::symbols::StatementKey;
use racefuzz_report::Shortened;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

/// What shrinking may spend. It is no time, so that the result is the same on every machine.
#[derive(Clone, Copy)]
pub struct Effort {
    runs: u32,
    work: u64,
}

impl Effort {
    pub const FINDING: Self = Self { runs: 1000, work: 1 << 23 };
    /// A test goes on after a warning, and a suite may have many.
    pub const WARNING: Self = Self { runs: 200, work: 1 << 20 };
}

/// While a pre-emption or another choice is left, so many attempts are made whatever they cost, since
/// the first few take most of a long schedule away.
const LEAST_RUNS: usize = 24;

/// A schedule with more time slices than this is first cut down to each actor's last few.
const LONG_SCHEDULE: usize = 64;

/// Tracing an event and analysing it costs as much as this many steps.
const EVENT_WORK: u64 = 4;

/// An attempt may take this many times the work of the original, and at least so many steps.
const SLACK: u64 = 4;
const LEAST_STEPS: u64 = 1 << 16;

/// Runs a plan, and says whether it shows the finding. `None` if no more runs can be made.
pub type Attempt<'a> = dyn FnMut(Plan) -> Option<(bool, Outcome)> + 'a;

/// How hard a run is to follow. The fields count in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost {
    preemptions_and_stale_accesses: usize,
    /// A pre-emption is easier to follow than a stale read, so it wins a tie.
    stale_accesses: usize,
    answers: usize,
    reorders_tasks: bool,
    slices: usize,
    steps: u64,
}

impl Cost {
    /// The cost of a logged run.
    pub fn of(outcome: &Outcome) -> Self {
        Self {
            preemptions_and_stale_accesses: preemptions(outcome) + outcome.stale_accesses.len(),
            stale_accesses: outcome.stale_accesses.len(),
            answers: outcome.log.iter().flat_map(|log| log.essential_answers()).count(),
            reorders_tasks: outcome.reordered_tasks,
            slices: leading_slices(outcome).len(),
            steps: outcome.steps,
        }
    }

    /// Whether the run needs more than an order of whole time slices.
    fn has_choices(&self) -> bool {
        self.preemptions_and_stale_accesses + self.answers > 0 || self.reorders_tasks
    }
}

/// The choices of a run that are edited.
#[derive(Clone)]
struct Choices {
    slices: Vec<LoggedSlice>,
    answers: Vec<Answer>,
}

impl Choices {
    fn of(outcome: &Outcome) -> Self {
        Self {
            slices: leading_slices(outcome).to_vec(),
            answers: outcome.log.iter().flat_map(|log| log.essential_answers()).collect(),
        }
    }
}

/// The time slices that bring a run's end about. Those that only prove a livelock, or judge a hang, are left out.
pub fn leading_slices(outcome: &Outcome) -> &[LoggedSlice] {
    let Some(log) = &outcome.log else { return &[] };
    match (&outcome.end, log.fair_since) {
        (End::Livelock(_) | End::Hang(_) | End::CutShort(_), Some((count, _))) => {
            &log.slices[..count]
        }
        _ => &log.slices,
    }
}

fn preemptions(outcome: &Outcome) -> usize {
    leading_slices(outcome).iter().filter(|logged| logged.end == SliceEnd::Preempted).count()
}

pub struct Minimiser<'a> {
    attempt: &'a mut Attempt<'a>,
    /// These three are what all attempts have in common.
    base: Plan,
    extra_points: Vec<StatementKey>,
    stops_time: bool,
    /// The choices that the best run made, and its cost and plan unless it is still the original.
    choices: Choices,
    best: Option<(Cost, Plan)>,
    tried: FxHashSet<u64>,
    left: Effort,
    deadline: Instant,
}

impl<'a> Minimiser<'a> {
    /// A minimiser for the logged run of `plan`, whose finding needs these `extra_points` to be
    /// scheduling points. At `deadline` it settles for the best run so far.
    pub fn new(
        plan: &Plan,
        outcome: &Outcome,
        extra_points: Vec<StatementKey>,
        effort: Effort,
        deadline: Instant,
        attempt: &'a mut Attempt<'a>,
    ) -> Self {
        let inputs = outcome.annotated.pinned();
        let mut base = Plan { candidates: Vec::new(), inputs, ..plan.clone() };
        base.config.max_steps = base.config.max_steps.min(outcome.work * SLACK + LEAST_STEPS);
        Self {
            attempt,
            base,
            extra_points,
            stops_time: plan.stops_time(),
            choices: Choices::of(outcome),
            best: None,
            tried: FxHashSet::default(),
            left: effort,
            deadline,
        }
    }

    /// The best plan. `None` if no replay shows the finding.
    pub fn run(mut self) -> Option<(Plan, Shortened)> {
        let shortened = self.search().err().unwrap_or(Shortened::Fully);
        Some((self.best?.1, shortened))
    }

    fn search(&mut self) -> Result<(), Shortened> {
        if !self.offer(|it| it.slices.clear())? && !self.offer(|_| {})? {
            // In a directed run, time stands still for only a part of it.
            self.stops_time = !self.stops_time;
            if !self.offer(|_| {})? {
                return Ok(());
            }
        }
        self.offer(|it| it.slices.clear())?;
        for count in [1, 2, 4, 16] {
            if self.choices.slices.len() > LONG_SCHEDULE {
                self.offer(|it| keep_last(it, count))?;
            }
        }
        while self.drop_answers()? | self.drop_slices()? | self.edit_slices()? {}
        Ok(())
    }

    fn drop_answers(&mut self) -> Result<bool, Shortened> {
        Ok(!self.choices.answers.is_empty()
            && (self.offer(|it| it.answers.clear())?
                || self.drop_ranges(|it| &mut it.answers, |_| true)?))
    }

    /// What an actor did in a time slice that is dropped, it does in its next.
    fn drop_slices(&mut self) -> Result<bool, Shortened> {
        self.drop_ranges(|it| &mut it.slices, |slice| !slice.is_forced)
    }

    /// Drops ever shorter ranges of a `list`, from halves to single items, if they hold one that `was_chosen`.
    fn drop_ranges<T>(
        &mut self,
        list: fn(&mut Choices) -> &mut Vec<T>,
        was_chosen: fn(&T) -> bool,
    ) -> Result<bool, Shortened> {
        let (mut improved, mut length) = (false, list(&mut self.choices).len());
        while length > 1 {
            let mut end = list(&mut self.choices).len();
            length = length.min(end).div_ceil(2).max(1);
            while end > 0 {
                let start = end.saturating_sub(length);
                if list(&mut self.choices)[start..end].iter().any(was_chosen) {
                    improved |= self.offer(|it| drop(list(it).drain(start..end)))?;
                }
                end = start.min(list(&mut self.choices).len());
            }
        }
        Ok(improved)
    }

    fn edit_slices(&mut self) -> Result<bool, Shortened> {
        let (mut improved, mut index) = (false, 0);
        while index < self.choices.slices.len() {
            for edit in [pull_forward, lengthen, swap_with_next, move_to_end] {
                if self.choices.slices.get(index).is_some_and(|slice| !slice.is_forced) {
                    improved |= self.offer(|it| edit(it, index))?;
                }
            }
            index += 1;
        }
        Ok(improved)
    }

    /// Replays the best run with `edit` made to it. True if that shows the finding, and is better.
    fn offer(&mut self, edit: impl FnOnce(&mut Choices)) -> Result<bool, Shortened> {
        let mut edited = self.choices.clone();
        edit(&mut edited);
        let Choices { slices, answers } = edited;
        let (extra_points, length) = (self.extra_points.clone(), slices.len() as u64);
        let slices = slices.into_iter().map(|logged| logged.slice).collect();
        let schedule = Schedule { slices, extra_points, stops_time: self.stops_time };
        if !self.tried.insert(FxBuildHasher.hash_one((&schedule, &answers))) {
            return Ok(false);
        }
        let is_owed = self.tried.len() <= LEAST_RUNS
            && self.best.as_ref().is_none_or(|(cost, _)| cost.has_choices());
        if self.left.runs == 0 || self.left.work == 0 && !is_owed {
            return Err(Shortened::OutOfBudget);
        }
        if self.best.is_some() && Instant::now() >= self.deadline {
            return Err(Shortened::OutOfTime);
        }
        let plan = Plan {
            policy: Policy::Replay(Box::new(schedule)),
            answers: Some(answers),
            ..self.base.clone()
        };
        let (shows, outcome) = (self.attempt)(plan.clone()).ok_or(Shortened::OutOfTime)?;
        let events = outcome.trace.as_ref().map_or(0, |trace| trace.events.len() as u64);
        self.left.runs -= 1;
        self.left.work = self.left.work.saturating_sub(outcome.work + length + EVENT_WORK * events);
        let cost = Cost::of(&outcome);
        let is_best = shows && self.best.as_ref().is_none_or(|(best, _)| cost < *best);
        if is_best {
            (self.choices, self.best) = (Choices::of(&outcome), Some((cost, plan)));
        }
        Ok(is_best)
    }
}

/// Each actor does all that it did in its last `count` time slices. Halving a long schedule would take an
/// attempt for each half, and what a failure needs is mostly at its end.
fn keep_last(Choices { slices, .. }: &mut Choices, count: usize) {
    let mut left = FxHashMap::<_, usize>::default();
    slices.iter().for_each(|slice| *left.entry(slice.actor).or_default() += 1);
    slices.retain(|slice| {
        let left = left.entry(slice.actor).or_default();
        *left -= 1;
        *left < count
    });
}

/// The actor does now what it did in its next time slice.
fn pull_forward(Choices { slices, .. }: &mut Choices, index: usize) {
    let actor = slices[index].actor;
    if let Some(gap) = slices[index + 1..].iter().position(|slice| slice.actor == actor) {
        slices[index] = slices.remove(index + 1 + gap);
    }
}

/// The actor goes as far as it can.
fn lengthen(Choices { slices, .. }: &mut Choices, index: usize) {
    slices[index].slice.until = Until::GivesWay;
}

fn swap_with_next(Choices { slices, .. }: &mut Choices, index: usize) {
    let next = (index + 1).min(slices.len() - 1);
    slices.swap(index, next);
}

/// The actor gets no more time slices until the schedule is over.
fn move_to_end(Choices { slices, .. }: &mut Choices, index: usize) {
    let (actor, later) = (slices[index].actor, slices.split_off(index));
    slices.extend(later.into_iter().filter(|slice| slice.actor != actor));
}

#[cfg(test)]
mod tests;
