//! Several searches that share one campaign's runs, and all learn from each run.

use std::collections::BTreeSet;

use racefuzz_core::plan::Plan;
use racefuzz_core::run::Outcome;
use racefuzz_core::symbols::Statement;
use racefuzz_core::wire::Job;
use racefuzz_report::files::corpus;

use super::{Finished, Search, Shared};

/// Gives each run to the first member that wants it. A member leaves runs to those after it by
/// planning nothing now and then. The portfolio decides which runs are observed, and makes no claim
/// to have covered anything.
#[derive(Default)]
pub struct Portfolio<'a> {
    members: Vec<Box<dyn Search + 'a>>,
}

impl<'a> Portfolio<'a> {
    pub fn with(mut self, member: impl Search + 'a) -> Self {
        self.members.push(Box::new(member));
        self
    }
}

impl Search for Portfolio<'_> {
    fn next(&mut self, shared: &mut Shared) -> Option<Job> {
        let mut job = self.members.iter_mut().find_map(|member| member.next(shared))?;
        // A trace serves all members, so there is one whenever it is due, whoever has the run.
        job.observe |= shared.observer.is_due(shared.tick(), false);
        job.plan.measures_coverage |= job.observe;
        Some(job)
    }

    fn learn(&mut self, run: &mut Finished<'_>, shared: &mut Shared) {
        // Later members are more general. They go first, so that they still find a candidate new
        // which a more particular member is about to enter in the statistics.
        self.members.iter_mut().rev().for_each(|member| member.learn(run, shared));
        shared.observer.learn(run);
    }

    fn lose(&mut self, run: u64, shared: &Shared) {
        self.members.iter_mut().for_each(|member| member.lose(run, shared));
    }

    fn begin_at(
        &mut self,
        run: &(Plan, Outcome),
        forced: &BTreeSet<Statement>,
        shared: &mut Shared,
    ) {
        self.members.iter_mut().for_each(|member| member.begin_at(run, forced, shared));
    }

    fn corpus(&mut self, shared: &Shared) -> Vec<corpus::Entry> {
        self.members.iter_mut().flat_map(|member| member.corpus(shared)).collect()
    }

    fn footprint(&self) -> usize {
        self.members.iter().map(|member| member.footprint()).sum()
    }
}
