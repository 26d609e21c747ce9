//! Which `sometimes!` conditions a campaign has yet to make true.

use racefuzz_core::plan::Plan;
use racefuzz_core::run::{Condition, End, Outcome};

/// The conditions that runs have evaluated, in the order of first sight.
#[derive(Default)]
pub struct Conditions(Vec<Entry>);

struct Entry {
    condition: Condition,
    /// `None` once the condition has been true.
    example: Option<Example>,
}

/// A run in which a condition was evaluated, and false.
pub struct Example {
    pub run: u64,
    pub plan: Plan,
    passed: bool,
}

impl Conditions {
    /// Takes in run number `run`.
    pub fn learn(&mut self, run: u64, plan: &Plan, outcome: &Outcome) {
        for condition in &outcome.annotated.conditions {
            let passed = outcome.end == End::Passed;
            let example = || (!condition.held).then(|| Example { run, plan: plan.clone(), passed });
            let Some(entry) = self.0.iter_mut().find(|entry| entry.condition.is(condition)) else {
                self.0.push(Entry { condition: condition.clone(), example: example() });
                continue;
            };
            // The seed of a run that failed would replay the failure instead.
            if entry.example.as_ref().is_some_and(|old| condition.held || passed && !old.passed) {
                entry.example = example();
            }
        }
    }

    /// The conditions that were never true.
    pub fn into_unmet(self) -> impl Iterator<Item = (Condition, Example)> {
        self.0.into_iter().filter_map(|entry| Some((entry.condition, entry.example?)))
    }
}
