//! Two ways to reach a bug under some symbolic input before the exhaustive search does. No verdict
//! rests on either.
//!
//! One is the solver's [`SmtSearch`]. The other is sampling under other inputs, for a program that is too
//! long for the solver and has too many schedules for one class to end.

use std::collections::{BTreeSet, VecDeque};
use std::time::Instant;

use racefuzz_core::plan::{Pinned, Plan};
use racefuzz_core::run::Outcome;
use racefuzz_core::symbolic::Variable;
use racefuzz_core::symbols::{Statement, Symbols};
use racefuzz_symbolic::{Partition, Prefix, Setup, SmtSearch};

use super::sweep::Errand;

/// The hunt has this many runs to itself. After that it has one in [`ROUND`], and so has sampling.
const HEAD_START: u64 = 64;
const ROUND: u64 = 4;

/// Sampling goes on only while one class has had more runs than this.
const LONG_CLASS: u64 = 256;

/// How many runs are sampled under each assignment.
const SAMPLES: u32 = 32;

/// Where a saved failure leads in this build.
pub struct Origin {
    /// An observed run that follows it as far as the program allows.
    pub plan: Plan,
    pub outcome: Outcome,
    /// The statements whose order it forces.
    pub suspects: BTreeSet<Statement>,
}

pub struct Shortcuts<'a> {
    symbols: &'a dyn Symbols,
    hunt: SmtSearch,
    hunted: u64,
    /// Those of the hunt's runs that are out, in order.
    prefixes: VecDeque<Prefix>,
    /// The inputs under which to sample. Until the search begins, they are those of its first class.
    pub inputs: Vec<Pinned>,
    /// Classes that are judged by a few runs each, while there are any more.
    rough: Option<Partition>,
    samples: u32,
    /// The runs of the search: in all, and since its current class began.
    runs: u64,
    class_runs: u64,
}

impl<'a> Shortcuts<'a> {
    pub fn new(setup: &Setup, deadline: Option<Instant>, symbols: &'a dyn Symbols) -> Self {
        Self {
            symbols,
            hunt: SmtSearch::new(setup, deadline),
            hunted: 0,
            prefixes: VecDeque::new(),
            inputs: Vec::new(),
            rough: Some(Partition::new(setup, deadline)),
            samples: 0,
            runs: 0,
            class_runs: 0,
        }
    }

    /// Has the search begin where a saved failure leads.
    pub fn begin_at(&mut self, Origin { plan, outcome, suspects }: Origin) {
        self.hunt.suspects.extend(suspects);
        self.hunt.learn(&plan, &Prefix::default(), &outcome, self.symbols);
        if let Some(record) = outcome.annotated.symbolic.filter(|_| self.inputs.is_empty()) {
            let pin = |(it, value): &(Variable, u64)| Pinned { name: it.key, value: *value };
            self.inputs = record.inputs.iter().map(pin).collect();
        }
    }

    /// The symbolic inputs for a run that is neither explored nor hunted.
    pub fn sampled_inputs(&self) -> Vec<Pinned> {
        [&self.inputs[..], &[Pinned::PLAINEST]].concat()
    }

    /// A run of its own if one is due, and otherwise what `explore` gives. Only a test that
    /// `has_variables` is sampled.
    pub fn next_or(
        &mut self,
        has_variables: bool,
        explore: impl FnOnce() -> Option<Errand>,
    ) -> Option<Errand> {
        let is_ahead = self.hunted < HEAD_START;
        let may_sample = self.rough.is_some() && has_variables && self.class_runs > LONG_CLASS;
        let errand = if (is_ahead || self.runs.is_multiple_of(ROUND))
            && let Some((plan, prefix)) = self.hunt.propose()
        {
            self.hunted += 1;
            self.prefixes.push_back(prefix);
            Errand::Hunt(plan)
        } else if is_ahead && !self.prefixes.is_empty() {
            return None;
        } else if may_sample && self.runs % ROUND == 1 {
            Errand::Sample
        } else {
            explore()?
        };
        (self.runs, self.class_runs) = (self.runs + 1, self.class_runs + 1);
        Some(errand)
    }

    /// Hears that the search has finished a class.
    pub fn end_class(&mut self) {
        self.class_runs = 0;
    }

    /// Takes in the hunt's oldest run, or hears that it has no outcome.
    pub fn hunted(&mut self, run: Option<(&Plan, &Outcome)>) {
        if let (Some(prefix), Some((plan, outcome))) = (self.prefixes.pop_front(), run) {
            self.hunt.learn(plan, &prefix, outcome, self.symbols);
        }
    }

    /// Takes in a run that was neither explored nor hunted.
    pub fn sampled(&mut self, plan: &Plan, outcome: &Outcome) {
        let Some(record) = &outcome.annotated.symbolic else { return };
        if self.hunt.is_blank() {
            self.hunt.learn(plan, &Prefix::default(), outcome, self.symbols);
        }
        // A run that follows a lead has the inputs of the run in which that was found.
        let is_current = self.class_runs > LONG_CLASS && plan.inputs == self.sampled_inputs();
        let Some(rough) = self.rough.as_mut().filter(|_| is_current) else { return };
        rough.absorb(record);
        self.samples += 1;
        if self.samples.is_multiple_of(SAMPLES) {
            match rough.advance() {
                Ok(Some(inputs)) => self.inputs = inputs,
                _ => self.rough = None,
            }
        }
    }
}
