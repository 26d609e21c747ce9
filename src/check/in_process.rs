//! Running plans in this process, where nothing can reset what a run leaves behind.
//!
//! What cannot be undone can still be noticed. A run is a function of its plan, so if a plan gives
//! another run the second time, something has outlived the first.

use std::collections::VecDeque;
use std::mem::{Discriminant, discriminant};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use racefuzz_campaign::{Executor, ExecutorError, Target};
use racefuzz_core::plan::{Plan, Policy, Seed};
use racefuzz_core::run::{End, Outcome, Unsearched};
use racefuzz_core::wire::Job;
use racefuzz_report::TestReport;

use crate::rt::Runner;

const UNREPEATABLE: &str = "the same schedule gave two different runs, so state outlives a run (a static's \
                    data, a file) or comes from outside it (the real clock, \
                    the order of a `std` hash map); create it inside the test, or use `cargo \
                    racefuzz test`, which resets and controls all of that";

/// More than a batch of runs.
const FAILURES_KEPT: usize = 512;

/// What two runs of one plan have in common.
type Digest = (u64, Discriminant<End>);

fn digest(outcome: &Outcome) -> Digest {
    (outcome.schedule_hash, discriminant(&outcome.end))
}

pub struct InProcess {
    pub runner: Runner,
    /// Whether every run of an exhaustive search is checked for data races. The campaign would
    /// observe ever fewer of them.
    pub observes_all: bool,
    /// Whether a run of an exhaustive search has made a hash table, and so tried one order of many.
    pub has_hash_keys: bool,
    /// The campaign's first run, which nothing can have disturbed.
    first: Option<(Plan, Digest)>,
    /// The latest runs that did not pass, which the campaign may ask to see again.
    failures: VecDeque<(Plan, Digest)>,
}

impl InProcess {
    pub fn new(runner: Runner) -> Self {
        Self {
            runner,
            observes_all: false,
            has_hash_keys: false,
            first: None,
            failures: VecDeque::new(),
        }
    }

    /// Fails unless the first run still repeats.
    pub fn check_repeatability(&self) -> Result<(), ExecutorError> {
        let Some((plan, expected)) = &self.first else { return Ok(()) };
        let outcome = self.run(&Job { plan: plan.clone(), observe: false })?;
        same(*expected, &outcome)
    }

    #[inline(always)]
    fn run(&self, job: &Job) -> Result<Outcome, ExecutorError> {
        if self.runner.heartbeat().is_abandoned.load(Relaxed) {
            return Err(ExecutorError::Interrupted);
        }
        let failed = |error| ExecutorError::Failed(format!("a run could not start: {error}"));
        self.runner.run(job).map_err(failed)
    }
}

fn same(expected: Digest, outcome: &Outcome) -> Result<(), ExecutorError> {
    if digest(outcome) == expected {
        Ok(())
    } else {
        Err(ExecutorError::Failed(UNREPEATABLE.into()))
    }
}

impl Executor for InProcess {
    fn execute(
        &mut self,
        jobs: &[Job],
        deadline: Option<Instant>,
    ) -> Result<Vec<Outcome>, ExecutorError> {
        let mut outcomes = Vec::with_capacity(jobs.len());
        for job in jobs {
            let is_explored = matches!(job.plan.policy, Policy::Dpor(_));
            let observed = (self.observes_all && is_explored && !job.observe)
                .then(|| Job { plan: job.plan.clone(), observe: true });
            // An outcome is large, so it goes straight to its place.
            let outcome = outcomes.push_mut(self.run(observed.as_ref().unwrap_or(job))?);
            self.has_hash_keys |= outcome.unsearched.iter().any(|it| it.0 == Unsearched::HashKeys);
            if self.first.is_none() {
                self.first = Some((job.plan.clone(), digest(outcome)));
                self.check_repeatability()?;
            }
            if outcome.end != End::Passed {
                // The campaign will ask for it without what has had no say.
                let mut plan = Plan { breaks_off_at: None, ..job.plan.clone() };
                plan.checks.usual = outcome.judged_by;
                self.failures.truncate(FAILURES_KEPT - 1);
                self.failures.push_front((plan, digest(outcome)));
            }
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                break;
            }
        }
        Ok(outcomes)
    }

    fn execute_afresh(&mut self, job: &Job) -> Result<Outcome, ExecutorError> {
        self.check_repeatability()?;
        let outcome = self.run(job)?;
        if let Some((_, expected)) = self.failures.iter().find(|(plan, _)| *plan == job.plan) {
            same(*expected, &outcome)?;
        }
        Ok(outcome)
    }
}

/// Stands in for an executor with one run that has been made already. A replay of the run asks for
/// it afresh, and then once more for its log. Nothing is left for attempts to shorten it.
struct Recorded<'a> {
    outcome: &'a Outcome,
    has_given_log: bool,
}

impl Executor for Recorded<'_> {
    fn execute(&mut self, _: &[Job], _: Option<Instant>) -> Result<Vec<Outcome>, ExecutorError> {
        match std::mem::replace(&mut self.has_given_log, true) {
            false => Ok(vec![self.outcome.clone()]),
            true => Err(ExecutorError::Interrupted),
        }
    }

    fn execute_afresh(&mut self, _: &Job) -> Result<Outcome, ExecutorError> {
        Ok(self.outcome.clone())
    }
}

/// What a run that has been made already shows. Its findings are given `seed`.
pub fn describe(target: &Target<'_>, seed: &Seed, outcome: &Outcome) -> TestReport {
    racefuzz_campaign::replay(target, seed, &mut Recorded { outcome, has_given_log: false })
}
