//! Running plans as if the program had stronger orderings, within a budget.

use std::time::Instant;

use racefuzz_core::plan::{Plan, Strengthening};
use racefuzz_core::run::Outcome;
use racefuzz_core::wire::Job;

use crate::{Executor, ExecutorError};

/// What one proposal may spend. It is no time, so that the result is the same on every machine.
const MAX_COST: u64 = 1 << 24;

/// Tracing an event and analysing it costs as much as this many steps, and starting a run as much as
/// [`START_COST`].
const EVENT_COST: u64 = 4;
const START_COST: u64 = 512;

/// What a run has cost, in about the time of one step.
pub fn cost(outcome: &Outcome) -> u64 {
    let events = outcome.trace.as_ref().map_or(0, |trace| trace.events.len() as u64);
    START_COST + outcome.work + EVENT_COST * events
}

/// An executor that adds its strengthenings to every plan. Once its budget or its time is used up,
/// it answers as if it were interrupted.
pub struct Strengthened<'a> {
    pub strengthenings: Vec<Strengthening>,
    inner: &'a mut dyn Executor,
    left: u64,
    deadline: Instant,
}

impl<'a> Strengthened<'a> {
    pub fn new(inner: &'a mut dyn Executor, deadline: Instant) -> Self {
        Self { strengthenings: Vec::new(), inner, left: MAX_COST, deadline }
    }
}

impl Executor for Strengthened<'_> {
    /// How many of `jobs` an executor answers at once may depend on timing, so this answers all or none.
    fn execute(&mut self, jobs: &[Job], _: Option<Instant>) -> Result<Vec<Outcome>, ExecutorError> {
        let strengthen = |job: &Job| Job {
            plan: Plan { strengthened: self.strengthenings.clone(), ..job.plan.clone() },
            observe: job.observe,
        };
        let (jobs, mut outcomes): (Vec<_>, Vec<_>) =
            (jobs.iter().map(strengthen).collect(), Vec::new());
        while outcomes.len() < jobs.len() {
            if self.left == 0 || Instant::now() >= self.deadline {
                return Err(ExecutorError::Interrupted);
            }
            // A lost run says nothing for the change or against it.
            let more = self.inner.execute(&jobs[outcomes.len()..], Some(self.deadline));
            outcomes.extend(more.map_err(|_| ExecutorError::Interrupted)?);
        }
        self.left = self.left.saturating_sub(outcomes.iter().map(cost).sum());
        Ok(outcomes)
    }

    /// The test has been seen to repeat already, and no finding of these runs is reported. A new
    /// process for each would take most of the time.
    fn execute_afresh(&mut self, job: &Job) -> Result<Outcome, ExecutorError> {
        self.try_once(job)?.ok_or(ExecutorError::Interrupted)
    }

    fn is_native(&self) -> bool {
        self.inner.is_native()
    }
}
