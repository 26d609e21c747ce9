//! racefuzz's shims, in this process.

use anyhow::{Context, Result};
use racefuzz::{Config, Strategy};

use super::native::{speed, trial};
use super::programs::programs_on;
use super::{Contender, Trial};
use crate::command::{Campaign, name_of};
use crate::fixture::Fixture;
use crate::report::{Report, Test};

programs_on!(racefuzz);

/// The shims under one of their strategies.
pub struct Shims(pub Strategy);

impl Shims {
    /// Searches a test of `targets/workloads`.
    pub fn fuzz(
        &self,
        test: &str,
        Campaign { seed, runs, keeps_going, .. }: Campaign,
    ) -> Result<Test> {
        let program = program(test).context("no such program")?;
        let config = Config::new().name(test).strategy(self.0).seed(seed).runs(runs);
        let report = config.keep_going(keeps_going).run(program);
        let mut report: Report = serde_json::from_str(&report.to_json())?;
        report.tests.pop().context("the report has no test")
    }
}

impl Contender for Shims {
    fn name(&self) -> String {
        format!("shims {}", name_of(Some(self.0)))
    }

    fn can_run(&self, fixture: &Fixture, test: &str) -> bool {
        fixture.name == Fixture::workloads().name && program(test).is_some()
    }

    fn runs_per_second(&self, _: &Fixture, test: &str, seed: u64, runs: u64) -> Result<f64> {
        speed(&self.fuzz(test, Campaign::whole(seed, runs))?, runs)
    }

    fn search(&self, _: &Fixture, tests: &[&str], seed: u64, runs: u64) -> Result<Vec<Trial>> {
        tests.iter().map(|test| Ok(trial(&self.fuzz(test, Campaign::new(seed, runs))?))).collect()
    }
}
