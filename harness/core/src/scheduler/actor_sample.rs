//! Thread sampling, which keeps a comparison of very many actors as cheap as one of few.

use super::hint::Offer;
use crate::engine::{ActorId, Rng};

/// Up to this many actors are all compared.
const FEW: usize = 32;

/// How many of a larger number are.
const SAMPLE_SIZE: usize = 3;

/// Narrows the options of a sampler that would compare them all.
#[derive(Default)]
pub struct ActorSample([ActorId; SAMPLE_SIZE]);

impl ActorSample {
    /// The options of `offer`, or a random few of them. The running actor stays among those unless
    /// it has yielded, so a high priority still wins until a higher one is drawn.
    #[inline(always)]
    pub fn of<'a>(&'a mut self, offer: &Offer<'a>, rng: &mut Rng) -> &'a [ActorId] {
        if offer.options.len() <= FEW {
            return offer.options;
        }
        self.0.fill_with(|| rng.pick(offer.options));
        if offer.yielded.is_none() && offer.actors[offer.running.index()].is_enabled() {
            self.0[0] = offer.running;
        }
        &self.0
    }
}
