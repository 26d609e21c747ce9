//! A uniform random walk (Zhao, Wolff, Mathur and Roychoudhury, "Selectively Uniform Concurrency
//! Testing", ASPLOS 2025).
//!
//! Each thread is picked in proportion to the steps that it has left, so that every interleaving
//! of independent threads is equally likely, however unequal their lengths. A thread also carries
//! the weight of the children that it has yet to spawn.

use super::Strategy;
use crate::engine::{Rng, Thread, ThreadId};

pub(super) struct Urw {
    rng: Rng,
    /// Estimated steps left. A thread that outlives its estimate keeps a weight of 1.
    left: Vec<u32>,
    /// How many threads have had their share taken from their parents.
    born: usize,
}

impl Urw {
    pub fn new(rng: Rng, lengths: Vec<u32>) -> Self {
        Self { rng, left: lengths, born: 0 }
    }

    fn hand_down(&mut self, threads: &[Thread]) {
        self.left.resize(self.left.len().max(threads.len()), 1);
        for (child, thread) in threads.iter().enumerate().skip(self.born) {
            if let Some(parent) = thread.lineage.parent {
                self.left[parent.index()] =
                    self.left[parent.index()].saturating_sub(self.left[child]);
            }
        }
        self.born = threads.len();
    }
}

impl Strategy for Urw {
    fn pick(&mut self, choices: &[ThreadId], threads: &[Thread]) -> ThreadId {
        self.hand_down(threads);
        let weight = |id: &ThreadId| self.left[id.index()].max(1) as usize;
        let ticket = self.rng.below(choices.iter().map(weight).sum());
        let mut sold = 0;
        let winner = choices.iter().find(|id| {
            sold += weight(id);
            ticket < sold
        });
        let chosen = *winner.expect("the ticket is below the total weight");
        self.left[chosen.index()] = self.left[chosen.index()].saturating_sub(1);
        chosen
    }
}
