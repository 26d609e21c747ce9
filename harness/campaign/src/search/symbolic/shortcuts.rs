//! Two ways for `verify` to reach a bug under some symbolic input before the enumeration of inputs
//! does. No verdict rests on either.
//!
//! One is the [`SmtSearch`]. The other is to run `auto` under other inputs, for a program that is
//! too long for the solver and has too many schedules for one class to end.

use std::collections::BTreeSet;

use racefuzz_core::plan::{Pinned, Plan};
use racefuzz_core::run::Outcome;
use racefuzz_core::symbolic::Variable;
use racefuzz_core::symbols::{Statement, Symbols};
use racefuzz_core::wire::Job;
use racefuzz_report::verification::Exploration;
use racefuzz_symbolic::{Partition, Prefix, SmtSearch};

use super::enumeration::InputEnumeration;
use crate::Settings;
use crate::search::pending::Pending;
use crate::search::verify::Verify;
use crate::search::{Conclusion, Finished, Search, Shared};

/// After the prelude, the SMT search has this many runs to itself. From then on each shortcut has
/// one run in [`ROUND`].
const HEAD_START: u64 = 64;
const ROUND: u64 = 4;

/// `auto` goes on only while one class has had more runs than this.
const LONG_CLASS: u64 = 256;

/// How many runs of `auto` each assignment of the inputs gets.
const SAMPLES: u32 = 32;

pub struct Shortcuts<'a> {
    verify: Verify<'a, InputEnumeration<'a>>,
    symbols: &'a dyn Symbols,
    smt: SmtSearch,
    /// The prefix that each of its runs was proposed with.
    pending: Pending<Prefix>,
    /// The inputs of the first class.
    first_inputs: Vec<Pinned>,
    /// Classes that are judged by a few runs of `auto` each. `None` once there are no more.
    rough: Option<Partition>,
    samples: u32,
}

impl Search for Shortcuts<'_> {
    fn next(&mut self, shared: &mut Shared) -> Option<Job> {
        let enumeration = &mut self.verify.exhaustive;
        let runs = shared.planned.checked_sub(self.verify.prelude);
        let Some(runs) = runs.filter(|_| enumeration.ending.is_none()) else {
            return self.verify.next(shared);
        };
        if runs == 0 {
            enumeration.begin_class(self.first_inputs.clone(), shared);
        }
        let has_head_start = shared.proposed < HEAD_START;
        if (has_head_start || runs.is_multiple_of(ROUND))
            && let Some((plan, prefix)) = self.smt.propose()
        {
            shared.proposed += 1;
            self.pending.push(shared.next_run(), prefix);
            Some(Job { plan, observe: true })
        } else if has_head_start && !self.pending.is_empty() {
            None
        } else if runs % ROUND == 1 && self.wants_samples(shared) {
            self.verify.auto.next(shared)
        } else {
            self.verify.next(shared)
        }
    }

    fn learn(&mut self, run: &mut Finished<'_>, shared: &mut Shared) {
        if let Some(prefix) = self.pending.take(run.number) {
            return self.smt.learn(run.plan, &prefix, run.outcome, self.symbols);
        }
        if run.is_sampled() {
            self.learn_from_sample(run, shared);
        }
        self.verify.learn(run, shared);
    }

    fn lose(&mut self, run: u64, shared: &Shared) {
        self.pending.take(run);
        self.verify.lose(run, shared);
    }

    fn begin_at(
        &mut self,
        run: &(Plan, Outcome),
        forced: &BTreeSet<Statement>,
        shared: &mut Shared,
    ) {
        let (plan, outcome) = run;
        self.smt.suspects.extend(forced);
        self.smt.learn(plan, &Prefix::default(), outcome, self.symbols);
        if let Some(record) = &outcome.annotated.symbolic
            && self.first_inputs.is_empty()
        {
            let pin = |(it, value): &(Variable, u64)| Pinned { name: it.key, value: *value };
            self.first_inputs = record.inputs.iter().map(pin).collect();
            sample_under(&self.first_inputs, shared);
        }
    }

    fn footprint(&self) -> usize {
        self.verify.footprint()
    }

    fn conclude(&self, end: &Conclusion) -> Option<Exploration> {
        self.verify.conclude(end)
    }
}

impl<'a> Shortcuts<'a> {
    pub fn new(
        verify: Verify<'a, InputEnumeration<'a>>,
        settings: &Settings<'_>,
        symbols: &'a dyn Symbols,
        shared: &mut Shared,
    ) -> Self {
        sample_under(&[], shared);
        let deadline = settings.budget.deadline();
        Self {
            verify,
            symbols,
            smt: SmtSearch::new(&settings.solver, deadline),
            pending: Pending::default(),
            first_inputs: Vec::new(),
            rough: Some(Partition::new(&settings.solver, deadline)),
            samples: 0,
        }
    }

    /// Whether the enumeration is slow, and there may be other inputs to sample under.
    fn wants_samples(&self, shared: &Shared) -> bool {
        let InputEnumeration { partition, class_start, .. } = &self.verify.exhaustive;
        self.rough.is_some()
            && !partition.variables().is_empty()
            && shared.planned - class_start > LONG_CLASS
    }

    fn learn_from_sample(&mut self, run: &Finished<'_>, shared: &mut Shared) {
        let Some(record) = &run.outcome.annotated.symbolic else { return };
        if self.smt.is_blank() {
            self.smt.learn(run.plan, &Prefix::default(), run.outcome, self.symbols);
        }
        // A run in a candidate's context has the inputs of the run that it was predicted from.
        let is_current = self.wants_samples(shared) && run.plan.inputs == shared.inputs;
        let Some(rough) = self.rough.as_mut().filter(|_| is_current) else { return };
        rough.absorb(record);
        self.samples += 1;
        if self.samples.is_multiple_of(SAMPLES) {
            match rough.advance() {
                Ok(Some(inputs)) => sample_under(&inputs, shared),
                _ => self.rough = None,
            }
        }
    }
}

/// Gives new sampled plans these `inputs`, and the plainest value of every other symbolic one.
fn sample_under(inputs: &[Pinned], shared: &mut Shared) {
    shared.inputs = [inputs, &[Pinned::PLAINEST]].concat();
}
