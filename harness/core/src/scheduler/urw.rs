//! A uniform random walk (Zhao, Wolff, Mathur and Roychoudhury, "Selectively Uniform Concurrency
//! Testing", ASPLOS 2025).
//!
//! Each actor is picked in proportion to the steps that it has left, so that every interleaving
//! of independent actors is equally likely, however unequal their lengths. An actor also carries
//! the weight of the children that it has yet to spawn.

use super::actor_sample::ActorSample;
use super::hint::Hint;
use super::{Sampler, Scheduler};
use crate::engine::{Actor, ActorId, Engine, Rng};

pub struct Urw {
    rng: Rng,
    sample: ActorSample,
    /// Each actor's estimated steps left. One that outlives its estimate keeps a weight of 1.
    left: Vec<u32>,
    /// How many actors have had their weight taken from their parents.
    spawned: usize,
}

impl Sampler for Urw {
    const LENGTHS: usize = usize::MAX;

    fn new(rng: Rng, lengths: &[u32]) -> Self {
        Self { rng, sample: ActorSample::default(), left: lengths.to_vec(), spawned: 0 }
    }
}

impl Scheduler for Urw {
    fn next_actor(&mut self, engine: &mut Engine, hint: Hint) -> Option<ActorId> {
        let offer = hint.offer(engine)?;
        self.pass_weights_to_children(offer.actors);
        let options = self.sample.of(&offer, &mut self.rng);
        let weight = |id: &ActorId| self.left[id.index()].max(1) as usize;
        let drawn = self.rng.below(options.iter().map(weight).sum());
        let mut total = 0;
        let chosen = *options.iter().find(|id| {
            total += weight(id);
            drawn < total
        })?;
        self.left[chosen.index()] = self.left[chosen.index()].saturating_sub(1);
        Some(chosen)
    }
}

impl Urw {
    fn pass_weights_to_children(&mut self, actors: &[Actor]) {
        self.left.resize(self.left.len().max(actors.len()), 1);
        for (child, actor) in actors.iter().enumerate().skip(self.spawned) {
            if let Some(parent) = actor.lineage.parent {
                self.left[parent.index()] =
                    self.left[parent.index()].saturating_sub(self.left[child]);
            }
        }
        self.spawned = actors.len();
    }
}
