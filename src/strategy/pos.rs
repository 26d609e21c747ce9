//! Partial-order sampling (Yuan, Yang and Gu, "Partial Order Aware Concurrency Sampling", CAV 2018).
//!
//! Each pending operation has a random priority, and the highest runs. An operation keeps its
//! priority until it runs or a conflicting one does, so it can be overtaken by a long stretch of
//! unrelated work: by `n` steps once in `n + 1` runs, where a uniform choice needs `2ⁿ`.
//!
//! Unlike in the paper, a yield draws all priorities again. The yielding thread may be waiting for
//! one with a priority so low that it would otherwise spin for very long.

use super::Strategy;
use crate::engine::{Rng, Thread, ThreadId};

/// The priority of an operation that has not been given one.
const UNDRAWN: u32 = 0;

pub(super) struct Pos {
    rng: Rng,
    /// Of each thread's pending operation.
    priorities: Vec<u32>,
}

impl Pos {
    pub fn new(rng: Rng) -> Self {
        Self { rng, priorities: Vec::new() }
    }
}

impl Strategy for Pos {
    fn pick(&mut self, choices: &[ThreadId], threads: &[Thread]) -> ThreadId {
        if self.priorities.len() < threads.len() {
            self.priorities.resize(threads.len(), UNDRAWN);
        }
        if let [only] = *choices {
            self.priorities[only.index()] = UNDRAWN;
            return only;
        }
        // The priority goes in the high half and the thread in the low, to compare without a branch.
        let mut best = 0;
        for &id in choices {
            let priority = &mut self.priorities[id.index()];
            if *priority == UNDRAWN {
                *priority = self.rng.bits() | 1;
            }
            best = best.max(u64::from(*priority) << 32 | u64::from(id.0));
        }
        let chosen = ThreadId(best as u32);
        let op = &threads[chosen.index()].pending;
        for &id in choices {
            let keeps = !threads[id.index()].pending.conflicts_with(op);
            self.priorities[id.index()] *= u32::from(keeps);
        }
        self.priorities[chosen.index()] = UNDRAWN;
        chosen
    }

    fn yielded(&mut self, _: ThreadId) {
        self.priorities.clear();
    }
}
