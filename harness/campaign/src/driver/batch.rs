//! Consecutive runs of a campaign, on their way through an executor.

use std::time::{Duration, Instant};

use racefuzz_analysis::analyses::Predictor;
use racefuzz_analysis::predict::{self, Predictions};
use racefuzz_core::plan::Policy;
use racefuzz_core::run::Outcome;
use racefuzz_core::symbols::Symbols;
use racefuzz_core::wire::Job;

use crate::{Executor, ExecutorError, yardstick};

/// For how many of a campaign's first runs [`Predictor::Auto`] seeks witnesses.
const AUTO_WITNESS_RUNS: u64 = 8;

/// Runs that a [`Campaign`](crate::Campaign) has handed out. They need nothing more of it, so several
/// batches can be under way at once.
pub struct Batch<'a> {
    /// How many runs precede it.
    pub(super) start: u64,
    pub(super) jobs: Vec<Job>,
    pub(super) symbols: &'a dyn Symbols,
    /// What analyses the traces, if anything does.
    pub(super) predictor: Option<Predictor>,
}

/// A batch, and what came of its first runs.
pub struct Executed {
    pub(super) start: u64,
    pub(super) jobs: Vec<Job>,
    /// An error is about the first run.
    pub(super) outcomes: Result<Vec<Outcome>, ExecutorError>,
    /// How long the executor was waited for, and whether that wait was given up.
    pub(super) waited: Duration,
    pub(super) is_late: bool,
    /// One for each outcome with a trace, if traces are analysed.
    pub(super) analyses: Vec<Predictions>,
}

impl Batch<'_> {
    /// Makes the runs, or as many as `deadline` allows, and predicts from their traces.
    pub fn execute(self, executor: &mut dyn Executor, deadline: Option<Instant>) -> Executed {
        let Self { start, mut jobs, symbols, predictor } = self;
        let started = Instant::now();
        let outcomes = match &mut jobs[..] {
            [first] if start == 0 => yardstick::first_run(first, executor, deadline),
            jobs => executor.execute(jobs, deadline),
        };
        let (outcomes, is_late) = match outcomes {
            Err(ExecutorError::Late(earlier)) if !earlier.is_empty() => (Ok(earlier), true),
            late @ Err(ExecutorError::Late(_)) => (late, true),
            outcomes => (outcomes, false),
        };
        let waited = started.elapsed();
        let analyse = |((outcome, job), run): ((&Outcome, &Job), u64)| {
            let predictor = match predictor? {
                Predictor::Auto if run >= AUTO_WITNESS_RUNS => Predictor::Hybrid,
                predictor => predictor,
            };
            let (trace, actors) = (outcome.trace.as_ref()?, &outcome.actors);
            Some(match job.plan.policy {
                // The exhaustive search forces no candidates.
                Policy::Dpor(_) => predict::find_unordered(trace, actors, symbols),
                _ => predict::analyse_with(predictor, trace, actors, symbols),
            })
        };
        let analyses =
            outcomes.iter().flatten().zip(&jobs).zip(start..).filter_map(analyse).collect();
        Executed { start, jobs, outcomes, waited, is_late, analyses }
    }
}

impl Executed {
    /// How many of the runs have been made, or lost.
    pub fn runs(&self) -> usize {
        self.outcomes.as_ref().map_or(1, Vec::len)
    }
}
