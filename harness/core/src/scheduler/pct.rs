//! Probabilistic concurrency testing (Burckhardt, Kothari, Musuvathi and Nagarakatte, "A Randomized
//! Scheduler with Probabilistic Guarantees of Finding Bugs", ASPLOS 2010).
//!
//! Actors get random priorities, and the highest runs. At a few random steps the running actor
//! drops below all others. So does an actor that yields, or a spin would never end.

use super::actor_sample::ActorSample;
use super::hint::Hint;
use super::{Sampler, Scheduler};
use crate::engine::{ActorId, Engine, Rng};

/// Each run seeks bugs of one depth, from 1 to this.
const MAX_DEPTH: usize = 3;

pub struct Pct {
    rng: Rng,
    sample: ActorSample,
    /// Positive at first; negative once lowered.
    priorities: Vec<i64>,
    lowest: i64,
    /// The steps at which a priority drops, the next one last.
    change_points: Vec<u64>,
}

impl Sampler for Pct {
    const LENGTHS: usize = 1;

    fn new(mut rng: Rng, lengths: &[u32]) -> Self {
        let length = lengths.first().map_or(1, |&steps| steps.max(1) as usize);
        let changes = rng.below(MAX_DEPTH);
        let mut change_points: Vec<_> = (0..changes).map(|_| rng.below(length) as u64).collect();
        change_points.sort_unstable_by(|a, b| b.cmp(a));
        Self {
            rng,
            sample: ActorSample::default(),
            priorities: Vec::new(),
            lowest: 0,
            change_points,
        }
    }
}

impl Scheduler for Pct {
    fn next_actor(&mut self, engine: &mut Engine, hint: Hint) -> Option<ActorId> {
        let offer = hint.offer(engine)?;
        self.priorities.resize_with(offer.actors.len(), || self.rng.bits().into());
        if let Some(yielded) = offer.yielded {
            self.lower(yielded);
        }
        let options = self.sample.of(&offer, &mut self.rng);
        let chosen = *options.iter().max_by_key(|id| self.priorities[id.index()])?;
        while self.change_points.pop_if(|point| *point <= engine.steps()).is_some() {
            self.lower(chosen);
        }
        Some(chosen)
    }
}

impl Pct {
    fn lower(&mut self, actor: ActorId) {
        self.lowest -= 1;
        self.priorities[actor.index()] = self.lowest;
    }
}
