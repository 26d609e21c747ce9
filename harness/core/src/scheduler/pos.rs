//! Partial-order sampling (Yuan, Yang and Gu, "Partial Order Aware Concurrency Sampling", CAV 2018).
//!
//! Each pending operation has a random priority, and the highest runs. An operation keeps its
//! priority until it runs or a conflicting one does, so it can be overtaken by a long stretch of
//! unrelated work: by `n` steps once in `n + 1` runs, where a uniform choice needs `2ⁿ`.
//!
//! Unlike in the paper, a yield draws all priorities again. The yielding actor may be waiting for
//! one with a priority so low that it would otherwise spin for very long.

use super::actor_sample::ActorSample;
use super::hint::Hint;
use super::{Sampler, Scheduler};
use crate::engine::{ActorId, Engine, Rng};

/// The priority of an operation that has not been given one.
const UNDRAWN: u32 = 0;

pub struct Pos {
    rng: Rng,
    sample: ActorSample,
    /// The priority of each actor's pending operation.
    priorities: Vec<u32>,
}

impl Sampler for Pos {
    fn new(rng: Rng, _: &[u32]) -> Self {
        Self { rng, sample: ActorSample::default(), priorities: Vec::new() }
    }
}

impl Scheduler for Pos {
    fn next_actor(&mut self, engine: &mut Engine, hint: Hint) -> Option<ActorId> {
        let offer = hint.offer(engine)?;
        if offer.yielded.is_some() {
            self.priorities.clear();
        }
        if self.priorities.len() < offer.actors.len() {
            self.priorities.resize(offer.actors.len(), UNDRAWN);
        }
        if let [only] = *offer.options {
            self.priorities[only.index()] = UNDRAWN;
            return Some(only);
        }
        let options = self.sample.of(&offer, &mut self.rng);
        // The priority goes in the high half and the actor in the low, to compare without a branch.
        let mut best = 0;
        for &id in options {
            let priority = &mut self.priorities[id.index()];
            if *priority == UNDRAWN {
                *priority = self.rng.bits() | 1;
            }
            best = best.max(u64::from(*priority) << 32 | u64::from(id.0));
        }
        let chosen = ActorId(best as u32);
        let op = &offer.actors[chosen.index()].pending;
        for &id in options {
            let keeps = !offer.actors[id.index()].pending.conflicts_with(op);
            self.priorities[id.index()] *= u32::from(keeps);
        }
        self.priorities[chosen.index()] = UNDRAWN;
        Some(chosen)
    }
}
