//! Following witnesses: schedules that an analysis knows to lead to a race or a deadlock. Each is
//! followed once.

use std::collections::VecDeque;

use racefuzz_analysis::predict::Witnessed;
use racefuzz_core::candidate::Candidate;
use racefuzz_core::plan::Plan;
use racefuzz_core::wire::Job;
use rustc_hash::FxHashSet;

use super::MAX_DEPTH;
use crate::search::statistics::FamilyId;
use crate::search::{Finished, Search, Shared};

/// How many witnesses may wait. The others come again with later traces.
const MAX_WAITING: usize = 16;

/// The plan of the run that a witness was found in, and the candidates that make a run follow it.
struct WitnessPlan {
    context: Plan,
    candidates: Vec<Candidate>,
    family: FamilyId,
}

#[derive(Default)]
pub struct Witnesses {
    waiting: VecDeque<WitnessPlan>,
    /// The identities of all witnesses that have waited so far.
    known: FxHashSet<u64>,
}

impl Search for Witnesses {
    fn next(&mut self, shared: &mut Shared) -> Option<Job> {
        let WitnessPlan { context, candidates, family } = self.waiting.pop_front()?;
        Some(shared.force(context, candidates, family))
    }

    fn learn(&mut self, run: &mut Finished<'_>, shared: &mut Shared) {
        let Some(analysis) = &mut run.analysis else { return };
        for Witnessed { prediction, constraints } in analysis.witnessed.drain(..) {
            if run.plan.candidates.len() < MAX_DEPTH
                && self.waiting.len() < MAX_WAITING
                && self.known.insert(prediction.identity)
            {
                let family = shared.statistics.add_predicted(&prediction);
                // The race comes last, since where two candidates disagree the later one has its way.
                let candidates = constraints.into_iter().chain([prediction.candidate]).collect();
                self.waiting.push_back(WitnessPlan {
                    context: run.plan.clone(),
                    candidates,
                    family,
                });
            }
        }
    }
}
