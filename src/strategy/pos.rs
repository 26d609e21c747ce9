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
        self.priorities.resize(threads.len(), UNDRAWN);
        let mut best = (UNDRAWN, choices[0]);
        if choices.len() > 1 {
            for &id in choices {
                let priority = &mut self.priorities[id.index()];
                if *priority == UNDRAWN {
                    *priority = self.rng.bits() | 1;
                }
                best = best.max((*priority, id));
            }
            let chosen = &threads[best.1.index()].pending;
            for &id in choices {
                if threads[id.index()].pending.conflicts_with(chosen) {
                    self.priorities[id.index()] = UNDRAWN;
                }
            }
        }
        self.priorities[best.1.index()] = UNDRAWN;
        best.1
    }

    fn yielded(&mut self, _: ThreadId) {
        self.priorities.clear();
    }
}
