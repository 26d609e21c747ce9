//! Whether a test repeats under one plan, and where it first does not.
//!
//! Seeds, predictions and the word "clean" all rest on that, so it is checked and not assumed.

use racefuzz_core::plan::Plan;
use racefuzz_core::run::{End, Outcome};
use racefuzz_core::trace::Event;
use racefuzz_core::wire::Job;

use crate::describe::Describer;
use crate::{Executor, ExecutorError};

/// How many pairs of traced runs are compared. What differs by chance may not do so each time.
const PAIRS: usize = 8;

/// Keeps a late run that passed, to make it again at the end. The first run would not do, since it
/// may have prepared files for the others.
#[derive(Default)]
pub struct RepetitionCheck {
    plan: Option<Plan>,
    schedule_hash: u64,
    side_effects: bool,
}

impl RepetitionCheck {
    /// Takes in run number `run`.
    pub fn learn(&mut self, run: u64, plan: &Plan, outcome: &Outcome) {
        let is_due = self.plan.is_none() || run.is_power_of_two();
        if is_due && outcome.end == End::Passed && outcome.concurrent {
            let Outcome { schedule_hash, side_effects, .. } = *outcome;
            *self = Self { plan: Some(plan.clone()), schedule_hash, side_effects };
        }
    }

    /// Fails unless the run comes out the same where no earlier one has been.
    pub(super) fn run(
        &self,
        has_findings: bool,
        executor: &mut dyn Executor,
        describer: &Describer<'_>,
    ) -> Result<(), ExecutorError> {
        // A finding has been replayed, which is check enough, unless it may come of what earlier
        // runs have left behind.
        let is_needed = executor.is_native() && (!has_findings || self.side_effects);
        let Some(plan) = self.plan.as_ref().filter(|_| is_needed) else { return Ok(()) };
        let again = executor.execute_afresh(&Job { plan: plan.clone(), observe: false })?;
        if again.end == End::Passed && again.schedule_hash == self.schedule_hash {
            return Ok(());
        }
        Err(failure("a run went otherwise", plan, executor, describer))
    }
}

/// The error for a test of which `symptom` was seen under `plan`.
pub(super) fn failure(
    symptom: &str,
    plan: &Plan,
    executor: &mut dyn Executor,
    describer: &Describer<'_>,
) -> ExecutorError {
    let job = Job { plan: plan.clone(), observe: true };
    let mut compare = || {
        let Some(first) = executor.try_once(&job)? else { return Ok(None) };
        Ok(difference(&first, &executor.execute_afresh(&job)?, describer))
    };
    match (0..PAIRS).find_map(|_| compare().transpose()).transpose() {
        Ok(place) => ExecutorError::Failed(format!(
            "it does not repeat under one seed: {symptom} when it was replayed in a new process. {}. \
             It depends on something that is not controlled, such as files outside `TMPDIR`, \
             other processes or the processor's time stamp",
            place.unwrap_or_else(|| format!(
                "{PAIRS} further pairs of runs were alike, as far as they were traced"
            ))
        )),
        Err(error) => error,
    }
}

/// The first point at which two traced runs differ, as a sentence.
fn difference(first: &Outcome, second: &Outcome, describer: &Describer<'_>) -> Option<String> {
    let [a, b] = [first, second].map(|run| run.trace.as_ref().map_or(&[][..], |it| &it.events));
    // Addresses are left out: they shift with the environment, and mean nothing to the schedule.
    let gist = |event: &Event| (event.actor, event.op.kind, event.op.statement);
    let common = a.iter().zip(b).take_while(|(a, b)| gist(a) == gist(b)).count();
    let next = |run: &Outcome, events: &[Event]| {
        events.get(common).map_or("the test ends".into(), |event| {
            let (thread, place) = describer.names(run).whereabouts((event.actor, event.op));
            format!("{thread} is at {place}")
        })
    };
    (common < a.len().max(b.len())).then(|| {
        let how = match (next(first, a), next(second, b)) {
            (one, other) if one == other => format!("{one} in both, and does different things"),
            (one, other) => format!("in one {one}, and in the other {other}"),
        };
        format!("Two runs first differ after {common} events: {how}")
    })
}
