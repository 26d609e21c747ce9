//! Probabilistic concurrency testing (Burckhardt, Kothari, Musuvathi and Nagarakatte, "A Randomized
//! Scheduler with Probabilistic Guarantees of Finding Bugs", ASPLOS 2010).
//!
//! Threads get random priorities, and the highest runs. At a few random steps the running thread
//! drops below all others. So does a thread that yields, or a spin would never end.

use super::Strategy;
use crate::engine::{Rng, Thread, ThreadId};

pub(super) struct Pct {
    rng: Rng,
    /// Positive at first; negative once lowered.
    priorities: Vec<i64>,
    lowest: i64,
    /// The steps at which a priority drops, the next one last.
    change_points: Vec<u32>,
    step: u32,
}

impl Pct {
    pub fn new(mut rng: Rng, changes: u8, length: u32) -> Self {
        let mut change_points: Vec<u32> =
            (0..changes).map(|_| rng.below(length.max(1) as usize) as u32).collect();
        change_points.sort_unstable_by(|a, b| b.cmp(a));
        Self { rng, priorities: Vec::new(), lowest: 0, change_points, step: 0 }
    }

    fn lower(&mut self, thread: ThreadId) {
        self.lowest -= 1;
        if let Some(priority) = self.priorities.get_mut(thread.index()) {
            *priority = self.lowest;
        }
    }
}

impl Strategy for Pct {
    fn pick(&mut self, choices: &[ThreadId], threads: &[Thread]) -> ThreadId {
        self.priorities.resize_with(threads.len(), || self.rng.bits().into());
        let highest = choices.iter().max_by_key(|id| self.priorities[id.index()]);
        let chosen = *highest.expect("a strategy is asked only when a thread can run");
        while self.change_points.pop_if(|point| *point <= self.step).is_some() {
            self.lower(chosen);
        }
        self.step = self.step.saturating_add(1);
        chosen
    }

    fn yielded(&mut self, thread: ThreadId) {
        self.lower(thread);
    }
}
