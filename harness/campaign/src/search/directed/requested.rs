//! The strategy `directed` over the user's candidates, which are forced in turn.

use racefuzz_core::symbols::Symbols;
use racefuzz_core::wire::Job;
use racefuzz_report::files::candidates::Written;

use super::{FIRST_PHASE_PERIOD, fresh_plan};
use crate::search::statistics::FamilyId;
use crate::search::{Finished, Search, Shared};
use crate::user_candidates::UserCandidates;

pub struct Requested<'a> {
    candidates: UserCandidates<'a>,
    /// The family of each candidate.
    families: Vec<FamilyId>,
}

impl<'a> Requested<'a> {
    pub fn new(written: &'a [Written], symbols: &'a dyn Symbols, shared: &mut Shared) -> Self {
        let families = written.iter().map(|it| shared.statistics.add_written(it)).collect();
        Self { candidates: UserCandidates::new(written, symbols), families }
    }
}

impl Search for Requested<'_> {
    fn next(&mut self, shared: &mut Shared) -> Option<Job> {
        if shared.tick().is_multiple_of(FIRST_PHASE_PERIOD) {
            return None;
        }
        let (index, candidate) = self.candidates.next()?;
        let plan = fresh_plan(shared);
        Some(shared.force(plan, [candidate], self.families[index]))
    }

    fn learn(&mut self, run: &mut Finished<'_>, Shared { statistics, .. }: &mut Shared) {
        let (Some(trace), Some(analysis)) = (&run.outcome.trace, &mut run.analysis) else { return };
        run.has_new_coverage |= self.candidates.absorb(trace, &analysis.contended);
        let entries = || self.candidates.entries.iter().zip(&self.families);
        for (entry, &family) in entries() {
            statistics.of_mut(family).is_reached = entry.is_reached();
        }
        // Of the data races that the trace itself has, only those count that the user has asked about.
        // They need no forcing, and behind a flag whose ordering is too weak they could not be forced.
        analysis.unordered.retain(|race| {
            let (a, b) = (&race.earlier.1.statement, &race.later.1.statement);
            let asked = entries().filter(|(entry, _)| entry.is_race_of(a, b));
            asked.inspect(|(_, family)| statistics.of_mut(**family).confirm()).count() > 0
        });
    }
}
