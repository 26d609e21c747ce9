//! Whether a test repeats under one plan, and where it first does not.
//!
//! Seeds, predictions and the word "clean" all rest on that, so it is checked and not assumed.

use racefuzz_core::plan::Plan;
use racefuzz_core::run::{End, Outcome};
use racefuzz_core::trace::Event;
use racefuzz_core::wire::Job;

use super::findings::Findings;
use super::{Executor, ExecutorError};

/// How many pairs of traced runs are compared. What differs by chance may not do so each time.
const PAIRS: usize = 8;

/// A run of the search that passed.
pub(super) struct Sample {
    plan: Plan,
    schedule: u64,
    pub side_effects: bool,
}

impl Sample {
    pub fn of(plan: &Plan, outcome: &Outcome) -> Option<Self> {
        let counts = outcome.end == End::Passed && outcome.concurrent;
        counts.then(|| Self {
            plan: plan.clone(),
            schedule: outcome.schedule_hash,
            side_effects: outcome.side_effects,
        })
    }

    /// Fails unless the run comes out the same where no earlier one has been.
    pub fn check(
        self,
        executor: &mut dyn Executor,
        findings: &Findings<'_>,
    ) -> Result<(), ExecutorError> {
        let job = Job { plan: self.plan, observe: false };
        let again = executor.execute_afresh(&job)?;
        if again.end == End::Passed && again.schedule_hash == self.schedule {
            return Ok(());
        }
        Err(failure("a run went otherwise", &job.plan, executor, findings))
    }
}

/// The error for a test of which `symptom` was seen under `plan`.
pub(super) fn failure(
    symptom: &str,
    plan: &Plan,
    executor: &mut dyn Executor,
    findings: &Findings<'_>,
) -> ExecutorError {
    let job = Job { plan: plan.clone(), observe: true };
    let mut compare = || {
        let Some(first) = executor.try_once(&job)? else { return Ok(None) };
        Ok(difference(&first, &executor.execute_afresh(&job)?, findings))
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
fn difference(first: &Outcome, second: &Outcome, findings: &Findings<'_>) -> Option<String> {
    let [a, b] = [first, second].map(|run| run.trace.as_ref().map_or(&[][..], |it| &it.events));
    // Addresses are left out: they shift with the environment, and mean nothing to the schedule.
    let gist = |event: &Event| (event.actor, event.op.kind, event.op.statement);
    let common = a.iter().zip(b).take_while(|(a, b)| gist(a) == gist(b)).count();
    let next = |run: &Outcome, events: &[Event]| {
        events.get(common).map_or("the test ends".into(), |event| {
            let (thread, place) = findings.whereabouts(run, (event.actor, event.op));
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
