//! Every runnable thread is as likely as any other.

use super::Strategy;
use crate::engine::{Rng, Thread, ThreadId};

pub(super) struct Random {
    rng: Rng,
}

impl Random {
    pub fn new(rng: Rng) -> Self {
        Self { rng }
    }
}

impl Strategy for Random {
    fn pick(&mut self, choices: &[ThreadId], _: &[Thread]) -> ThreadId {
        self.rng.pick(choices)
    }
}
