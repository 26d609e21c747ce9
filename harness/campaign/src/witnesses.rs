//! The witnesses that wait to be followed. They go before any other lead, and each goes once.

use std::collections::VecDeque;

use racefuzz_analysis::predict::Witnessed;
use racefuzz_core::candidate::Candidate;
use racefuzz_core::plan::Plan;
use rustc_hash::FxHashSet;

use super::agenda::MAX_DEPTH;
use super::fates::{FamilyId, Fates};

/// How many may wait. The others come again with later traces.
const MAX_WAITING: usize = 16;

/// A run to be made: the plan of the observed one, and what to add to it.
pub(super) struct Route {
    pub context: Plan,
    pub candidates: Vec<Candidate>,
    pub family: FamilyId,
}

#[derive(Default)]
pub(super) struct Witnesses {
    waiting: VecDeque<Route>,
    /// The identities of all that have been taken in.
    known: FxHashSet<u64>,
}

impl Witnesses {
    /// Takes in those of a run of `plan`.
    pub fn absorb(&mut self, witnessed: Vec<Witnessed>, plan: &Plan, fates: &mut Fates) {
        for Witnessed { prediction, scene } in witnessed {
            if plan.candidates.len() < MAX_DEPTH
                && self.waiting.len() < MAX_WAITING
                && self.known.insert(prediction.identity)
            {
                let family =
                    fates.predicted(prediction.shape, prediction.statements, prediction.promise);
                // Last, since where two candidates disagree the later one has its way.
                let candidates = scene.into_iter().chain([prediction.candidate]).collect();
                self.waiting.push_back(Route { context: plan.clone(), candidates, family });
            }
        }
    }

    pub fn next(&mut self) -> Option<Route> {
        self.waiting.pop_front()
    }
}
