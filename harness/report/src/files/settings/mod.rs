//! `racefuzz.yaml`: a workspace's defaults, settings for some of its tests, and suppressions.

mod schema;
mod suppression;
#[cfg(test)]
mod tests;

use std::time::Duration;

use racefuzz_analysis::analyses::Predictor;
use racefuzz_core::engine::Nanos;
use racefuzz_core::plan::{MemoryModel, TaskOrder};
use racefuzz_core::scheduler::Strategy;
pub use suppression::Suppression;
use wildmatch::WildMatch;

pub use super::Error;

/// The contents of `racefuzz.yaml`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    defaults: Overrides,
    tests: Vec<TestEntry>,
    /// The findings that the user has accepted.
    pub suppressions: Vec<Suppression>,
}

/// Settings for the tests whose names match a pattern.
#[derive(Clone, Debug, PartialEq)]
struct TestEntry {
    pattern: WildMatch,
    overrides: Overrides,
}

impl Settings {
    /// The defaults, under every entry that matches the test `name`. Later entries win.
    pub fn for_test(&self, name: &str) -> Overrides {
        let entries = self.tests.iter().filter(|entry| entry.pattern.matches(name));
        entries.fold(self.defaults.clone(), |base, entry| entry.overrides.clone().over(base))
    }

    /// The `match` patterns that fit none of the tests in `names`, and so may be mistyped.
    pub fn unmatched_patterns(&self, names: &[impl AsRef<str>]) -> Vec<String> {
        let patterns = self.tests.iter().map(|entry| &entry.pattern);
        patterns
            .filter(|pattern| !names.iter().any(|name| pattern.matches(name.as_ref())))
            .map(WildMatch::to_string)
            .collect()
    }
}

/// One layer of settings. What it leaves out comes from the layer beneath.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Overrides {
    /// The most runs of one test.
    pub runs: Option<u64>,
    /// The most time for one test.
    pub time: Option<Duration>,
    /// How to search.
    pub strategy: Option<Strategy>,
    /// What predicts data races.
    pub predictor: Option<Predictor>,
    /// How many processors the program is told that it has.
    pub cpus: Option<u16>,
    /// Whether a timeout may fire while other threads could still run.
    pub early_timeouts: Option<bool>,
    /// Who decides the order of async tasks.
    pub task_order: Option<TaskOrder>,
    /// For how long in all a run may hold tasks up while their executor's timers fire.
    pub max_delay: Option<Nanos>,
    /// Which stores an atomic load may read.
    pub memory_model: Option<MemoryModel>,
    /// Whether waits never end, and weak exchanges never fail, without a reason.
    pub no_spurious: Option<bool>,
    /// The steps after which a run is cut short.
    pub max_steps: Option<u64>,
    /// Whether to go on after a test's first finding.
    pub keep_going: Option<bool>,
    /// Why the test is not to be fuzzed.
    pub skip: Option<String>,
}

impl Overrides {
    /// Lays this over `base`. `runs` and `time` are one setting, the budget: otherwise a default
    /// time would cut short a test that asks for more runs.
    pub fn over(self, base: Overrides) -> Overrides {
        let (runs, time) = match (self.runs, self.time) {
            (None, None) => (base.runs, base.time),
            budget => budget,
        };
        Overrides {
            runs,
            time,
            strategy: self.strategy.or(base.strategy),
            predictor: self.predictor.or(base.predictor),
            cpus: self.cpus.or(base.cpus),
            early_timeouts: self.early_timeouts.or(base.early_timeouts),
            task_order: self.task_order.or(base.task_order),
            max_delay: self.max_delay.or(base.max_delay),
            memory_model: self.memory_model.or(base.memory_model),
            no_spurious: self.no_spurious.or(base.no_spurious),
            max_steps: self.max_steps.or(base.max_steps),
            keep_going: self.keep_going.or(base.keep_going),
            skip: self.skip.or(base.skip),
        }
    }
}
