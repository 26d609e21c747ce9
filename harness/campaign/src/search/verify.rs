//! The search of `verify`: a prelude that finds most bugs fast, and then the exhaustive search.

use std::collections::BTreeSet;

use racefuzz_core::plan::Plan;
use racefuzz_core::run::{Outcome, Unsearched};
use racefuzz_core::symbols::Statement;
use racefuzz_core::wire::Job;
use racefuzz_report::verification::Exploration;

use super::portfolio::Portfolio;
use super::{Conclusion, Finished, Search, Shared};
use crate::Budget;

/// The prelude has this many runs, but no more than one in [`PRELUDE_PARTS`] of the budget. Most bugs
/// that a fix leaves show in far fewer, however many pre-emptions they need.
const PRELUDE_RUNS: u64 = 128;
const PRELUDE_PARTS: u64 = 8;

pub struct Verify<'a, E> {
    /// How many runs go to `auto` first.
    pub prelude: u64,
    pub auto: Portfolio<'a>,
    pub exhaustive: E,
}

impl<'a, E> Verify<'a, E> {
    pub fn new(auto: Portfolio<'a>, exhaustive: E, budget: Budget) -> Self {
        let prelude = PRELUDE_RUNS.min(budget.runs.map_or(u64::MAX, |runs| runs / PRELUDE_PARTS));
        Self { prelude, auto, exhaustive }
    }
}

impl<E: Search> Search for Verify<'_, E> {
    fn next(&mut self, shared: &mut Shared) -> Option<Job> {
        match shared.planned < self.prelude {
            true => self.auto.next(shared),
            false => self.exhaustive.next(shared),
        }
    }

    fn learn(&mut self, run: &mut Finished<'_>, shared: &mut Shared) {
        if !run.is_sampled() {
            return self.exhaustive.learn(run, shared);
        }
        // A verdict rests on the exhaustive runs alone, whatever a sampled one has skipped.
        run.outcome.unsearched.retain(|(kind, _)| {
            !matches!(kind, Unsearched::SkippedTime | Unsearched::LateStaleReads)
        });
        self.auto.learn(run, shared);
    }

    fn lose(&mut self, run: u64, shared: &Shared) {
        self.auto.lose(run, shared);
        self.exhaustive.lose(run, shared);
    }

    fn begin_at(
        &mut self,
        run: &(Plan, Outcome),
        forced: &BTreeSet<Statement>,
        shared: &mut Shared,
    ) {
        self.auto.begin_at(run, forced, shared);
        self.exhaustive.begin_at(run, forced, shared);
    }

    fn footprint(&self) -> usize {
        self.auto.footprint() + self.exhaustive.footprint()
    }

    fn conclude(&self, end: &Conclusion) -> Option<Exploration> {
        self.exhaustive.conclude(end)
    }
}
