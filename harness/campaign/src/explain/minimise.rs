//! Shortening a schedule: to the fewest pre-emptions, then turns, then steps.
//!
//! This is a local search in the manner of Jalbert and Sen, "A Trace Simplification Technique for
//! Effective Debugging of Concurrent Programs", FSE 2010. Unlike there, whole ranges of turns are
//! dropped first, as in delta debugging, and an edit need not be feasible: a script falls back on a
//! default, and the turns that the run really took are what is edited next.

use std::hash::BuildHasher;
use std::time::Instant;

use racefuzz_core::log::{Log, LoggedSlice, SliceEnd};
use racefuzz_core::plan::{Plan, Policy};
use racefuzz_core::run::{End, Input, Outcome};
use racefuzz_core::schedule::{Schedule, TimeSlice, Until};
use racefuzz_core::symbols::StatementKey;
use racefuzz_report::Shortened;
use rustc_hash::{FxBuildHasher, FxHashSet};

/// Runs and work decide when the search ends, so that the result is the same on every machine.
#[derive(Clone, Copy)]
pub struct Budget {
    runs: u32,
    work: u64,
}

impl Budget {
    pub const FINDING: Self = Self { runs: 1000, work: 1 << 23 };
    /// A test goes on after a warning, and a suite may have many.
    pub const WARNING: Self = Self { runs: 200, work: 1 << 20 };
}

/// Tracing an event and analysing it costs as much as this many steps.
const EVENT_WORK: u64 = 4;

/// An attempt may take this many times the work of the original, and at least so many steps.
const SLACK: u64 = 4;
const LEAST_STEPS: u64 = 1 << 16;

/// Runs a plan, and says whether it shows the finding. None if no more runs can be made.
pub type Attempt<'a> = dyn FnMut(Plan) -> Option<(bool, Outcome)> + 'a;

/// Pre-emptions, turns and steps.
type Cost = (usize, usize, u64);

pub struct Minimiser<'a> {
    attempt: &'a mut Attempt<'a>,
    /// What all attempts have in common.
    base: Plan,
    stops: Vec<StatementKey>,
    timeless: bool,
    /// The turns that the best run took, and its cost and plan if it followed a script.
    turns: Vec<TimeSlice>,
    best: Option<(Cost, Plan)>,
    tried: FxHashSet<u64>,
    left: Budget,
    deadline: Option<Instant>,
}

/// The turns that bring the end about. Those that only prove a livelock are left out.
pub fn leading_turns<'a>(log: &'a Log, end: &End) -> &'a [LoggedSlice] {
    match (end, log.last_livelock_check) {
        (End::Livelock(_) | End::CutShort(_), Some((turns, _))) => &log.slices[..turns],
        _ => &log.slices,
    }
}

fn taken(outcome: &Outcome) -> &[LoggedSlice] {
    outcome.log.as_ref().map_or(&[], |log| leading_turns(log, &outcome.end))
}

impl<'a> Minimiser<'a> {
    /// A minimiser for the logged run of `plan`. The finding needs `stops` to be steps.
    pub fn new(
        plan: &Plan,
        outcome: &Outcome,
        stops: Vec<StatementKey>,
        budget: Budget,
        attempt: &'a mut Attempt<'a>,
    ) -> Self {
        let inputs = outcome.annotated.inputs.iter().map(Input::pinned).collect();
        let answers = outcome.log.iter().flat_map(|log| log.essential_answers()).collect();
        let mut base = Plan { candidates: Vec::new(), inputs, answers, ..plan.clone() };
        base.config.max_steps = base.config.max_steps.min(outcome.work * SLACK + LEAST_STEPS);
        Self {
            attempt,
            base,
            stops,
            timeless: plan.stops_time(),
            turns: taken(outcome).iter().map(|taken| taken.slice).collect(),
            best: None,
            tried: FxHashSet::default(),
            left: budget,
            deadline: None,
        }
    }

    /// Has it settle for the best so far at `deadline`.
    pub fn until(self, deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    /// The best plan. None if no script shows the finding.
    pub fn run(mut self) -> Option<(Plan, Shortened)> {
        let shortened = self.search().err().unwrap_or(Shortened::Fully);
        Some((self.best?.1, shortened))
    }

    fn search(&mut self) -> Result<(), Shortened> {
        if !self.offer(self.turns.clone())? && !self.offer(Vec::new())? {
            // In a directed run, time stands still for only a part of it.
            self.timeless = !self.timeless;
            if !self.offer(self.turns.clone())? {
                return Ok(());
            }
        }
        self.offer(Vec::new())?;
        while self.drop_ranges()? | self.edit_turns()? {}
        Ok(())
    }

    /// Drops ever shorter ranges of turns. What a thread did in one, it then does in its next.
    fn drop_ranges(&mut self) -> Result<bool, Shortened> {
        let (mut improved, mut length) = (false, self.turns.len());
        while length > 1 {
            length = length.div_ceil(2).min(self.turns.len().div_ceil(2)).max(1);
            let mut end = self.turns.len();
            while end > 0 {
                let start = end.saturating_sub(length);
                improved |= self.offer([&self.turns[..start], &self.turns[end..]].concat())?;
                end = start.min(self.turns.len());
            }
        }
        Ok(improved)
    }

    fn edit_turns(&mut self) -> Result<bool, Shortened> {
        let (mut improved, mut index) = (false, 0);
        while index < self.turns.len() {
            for edit in [pull_forward, lengthen, swap_with_next, move_to_end] {
                let mut turns = self.turns.clone();
                if index < turns.len() {
                    edit(&mut turns, index);
                    improved |= self.offer(turns)?;
                }
            }
            index += 1;
        }
        Ok(improved)
    }

    /// Runs `turns`. True if that shows the finding, and is the best so far.
    fn offer(&mut self, turns: Vec<TimeSlice>) -> Result<bool, Shortened> {
        let script =
            Schedule { slices: turns, extra_points: self.stops.clone(), stops_time: self.timeless };
        if !self.tried.insert(FxBuildHasher.hash_one(&script)) {
            return Ok(false);
        }
        if self.left.runs == 0 || self.left.work == 0 {
            return Err(Shortened::OutOfBudget);
        }
        if self.best.is_some() && self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(Shortened::OutOfTime);
        }
        let length = script.slices.len() as u64;
        let plan = Plan { policy: Policy::Replay(Box::new(script)), ..self.base.clone() };
        let (shows, outcome) = (self.attempt)(plan.clone()).ok_or(Shortened::OutOfTime)?;
        let events = outcome.trace.as_ref().map_or(0, |trace| trace.events.len() as u64);
        self.left.runs -= 1;
        self.left.work = self.left.work.saturating_sub(outcome.work + length + EVENT_WORK * events);
        let taken = taken(&outcome);
        let preemptions = taken.iter().filter(|taken| taken.end == SliceEnd::Preempted).count();
        let cost = (preemptions, taken.len(), outcome.steps);
        let is_best = shows && self.best.as_ref().is_none_or(|(best, _)| cost < *best);
        if is_best {
            self.turns = taken.iter().map(|taken| taken.slice).collect();
            self.best = Some((cost, plan));
        }
        Ok(is_best)
    }
}

/// The thread does now what it did in its next turn.
fn pull_forward(turns: &mut Vec<TimeSlice>, index: usize) {
    let thread = turns[index].actor;
    if let Some(gap) = turns[index + 1..].iter().position(|turn| turn.actor == thread) {
        turns[index] = turns.remove(index + 1 + gap);
    }
}

/// The thread goes as far as it can.
#[expect(clippy::ptr_arg, reason = "all edits have one type")]
fn lengthen(turns: &mut Vec<TimeSlice>, index: usize) {
    turns[index].until = Until::GivesWay;
}

#[expect(clippy::ptr_arg, reason = "all edits have one type")]
fn swap_with_next(turns: &mut Vec<TimeSlice>, index: usize) {
    let next = (index + 1).min(turns.len() - 1);
    turns.swap(index, next);
}

/// The thread gets no more turns until the script is over.
fn move_to_end(turns: &mut Vec<TimeSlice>, index: usize) {
    let (thread, mut later) = (turns[index].actor, turns.split_off(index));
    later.retain(|turn| turn.actor != thread);
    turns.append(&mut later);
}

#[cfg(test)]
mod tests;
