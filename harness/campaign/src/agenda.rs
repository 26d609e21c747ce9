//! The candidates of a campaign, and which of them to try next.
//!
//! A candidate is first tried in the context that it was predicted from: the same plan, with the
//! candidate added. The run then repeats the observed one up to the candidate's first step, so
//! whatever it took to get there is kept. Predicting from that run again extends a forced pair by a
//! further one, which is how bugs that need several switches are reached.

use std::sync::Arc;

use racefuzz_analysis::predict::{Point, Prediction};
use racefuzz_core::candidate::Candidate;
use racefuzz_core::engine::Rng;
use racefuzz_core::plan::Plan;
use rustc_hash::FxHashMap;

use super::fates::{FamilyId, Fates};

/// A plan that holds this many candidates is not extended.
pub(super) const MAX_DEPTH: usize = 4;

/// What is left of a lead's promise for each candidate in its context, if some run has shown its
/// order already, and if it has been tried in its context already.
const PER_DEPTH: f32 = 0.8;
const IF_SEEN: f32 = 0.02;
const IF_STALE: f32 = 0.3;

/// Beyond this many leads, new ones are dropped unless they are as promising as an ordinary pair.
const MAX_LEADS: usize = 50_000;

/// How many leads are compared when there is no time to compare all.
const SAMPLE: usize = 8;

/// Which lead a run follows.
#[derive(Clone, Copy, Debug)]
pub(super) struct LeadId(usize);

/// A candidate, with what is known of its chances.
pub(super) struct Lead {
    pub candidate: Candidate,
    pub family: FamilyId,
    /// The plan of the run that it was predicted from, until it has been tried there.
    context: Option<Arc<Plan>>,
    promise: f32,
    seen: bool,
    met: bool,
    tries: u32,
    /// An index into [`Agenda::holds`].
    hold: usize,
}

impl Lead {
    fn promise_in_context(&self) -> f32 {
        let in_context = |plan: &Arc<Plan>| PER_DEPTH.powi(plan.candidates.len() as i32);
        self.promise * self.context.as_ref().map_or(IF_STALE, in_context)
    }
}

#[derive(Default)]
pub(super) struct Agenda {
    leads: Vec<Lead>,
    by_identity: FxHashMap<u64, usize>,
    /// How many runs have held a thread at each point. What matters most to the outcome is where a
    /// thread waits while the others run on, so untried points come first.
    holds: Vec<u32>,
    hold_ids: FxHashMap<Point, usize>,
}

impl Agenda {
    pub fn lead(&self, id: LeadId) -> &Lead {
        &self.leads[id.0]
    }

    /// About how many bytes it holds. A lead's steps, context and index take as much again as itself.
    pub fn footprint(&self) -> usize {
        self.leads.capacity() * 2 * size_of::<Lead>()
    }

    /// Takes in what was predicted from a run of `plan`. Says how much of it was news: families and
    /// points to hold at, rather than further orders of the same statements.
    pub fn absorb(
        &mut self,
        predictions: Vec<Prediction>,
        plan: &Plan,
        fates: &mut Fates,
    ) -> usize {
        let context = (plan.candidates.len() < MAX_DEPTH).then(|| Arc::new(plan.clone()));
        let known = self.holds.len() + fates.len() as usize;
        for prediction in predictions {
            let Prediction { shape, candidate, statements, identity, hold, promise, seen } =
                prediction;
            if let Some(&index) = self.by_identity.get(&identity) {
                let old = &mut self.leads[index];
                old.seen |= seen;
                let new = Lead { candidate, context: context.clone(), promise, ..*old };
                if new.promise_in_context() >= old.promise_in_context() {
                    *old = new;
                }
            } else if self.leads.len() < MAX_LEADS || promise >= 1.0 {
                let hold = *self.hold_ids.entry(hold).or_insert(self.holds.len());
                self.holds.resize(self.hold_ids.len(), 0);
                self.by_identity.insert(identity, self.leads.len());
                self.leads.push(Lead {
                    candidate,
                    family: fates.predicted(shape, statements, promise),
                    context: context.clone(),
                    promise,
                    seen,
                    met: false,
                    tries: 0,
                    hold,
                });
            }
        }
        self.holds.len() + fates.len() as usize - known
    }

    fn score(&self, lead: &Lead) -> f32 {
        // However promising it was, once it has happened it is no better than any other.
        let promise =
            if lead.met { lead.promise_in_context().min(1.0) } else { lead.promise_in_context() };
        let novelty = if lead.seen { IF_SEEN } else { 1.0 };
        promise * novelty / ((1 + lead.tries) as f32).powi(2) / (1 + self.holds[lead.hold]) as f32
    }

    /// The lead to follow next, with its score. If `thorough`, it is
    /// the best of all, give or take some noise; otherwise the best of a few.
    pub fn choose(&self, rng: &mut Rng, fates: &Fates, thorough: bool) -> Option<(LeadId, f32)> {
        let count = self.leads.len();
        let mut best: Option<(LeadId, f32)> = None;
        for turn in 0..if thorough { count } else { count.min(SAMPLE) } {
            let index = if thorough { turn } else { rng.below(count) };
            // A loop makes many leads of one family, which must not crowd out the others for good.
            let lead = &self.leads[index];
            let crowd = if thorough { 1.0 } else { (1 + fates.runs(lead.family)) as f32 };
            let score = self.score(lead) / crowd.powi(2) * (1.0 + rng.below(256) as f32 / 512.0);
            if best.is_none_or(|(_, best)| score > best) {
                best = Some((LeadId(index), score));
            }
        }
        best
    }

    /// Counts a try of a lead, and gives the context to try it in, if there is a new one.
    pub fn attempt(&mut self, id: LeadId) -> Option<Arc<Plan>> {
        let lead = &mut self.leads[id.0];
        lead.tries = lead.tries.saturating_add(1).min(1 << 24);
        self.holds[lead.hold] = (self.holds[lead.hold] + 1).min(1 << 24);
        lead.context.take()
    }

    /// Notes that a lead has happened.
    pub fn met(&mut self, id: LeadId) {
        let lead = &mut self.leads[id.0];
        (lead.met, lead.seen) = (true, true);
    }
}
