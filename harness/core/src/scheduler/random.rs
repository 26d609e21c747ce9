//! Random scheduling: every enabled actor is as likely as any other.

use super::hint::Hint;
use super::{Sampler, Scheduler};
use crate::engine::{ActorId, Engine, Rng};

pub struct Random {
    rng: Rng,
}

impl Sampler for Random {
    fn new(rng: Rng, _: &[u32]) -> Self {
        Self { rng }
    }
}

impl Scheduler for Random {
    fn next_actor(&mut self, engine: &mut Engine, hint: Hint) -> Option<ActorId> {
        Some(self.rng.pick(hint.offer(engine)?.options))
    }
}
