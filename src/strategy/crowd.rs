//! Keeping a choice among very many threads as cheap as one among few.

use super::Strategy;
use crate::engine::{Rng, Stream, Thread, ThreadId};

/// Up to this many threads are all compared.
const FEW: usize = 32;

/// How many of a larger crowd are.
const SAMPLE: usize = 3;

/// Narrows the choices of a strategy that compares them all. The thread that was chosen last stays
/// in the sample, so a high priority still wins until a higher one is drawn.
pub(super) struct Crowd<S> {
    strategy: S,
    seed: u64,
    /// Made on first use, since few runs have a crowd.
    rng: Option<Box<Rng>>,
    /// The last choice from a crowd, unless that thread has since asked to let others go first.
    last: Option<ThreadId>,
}

impl<S> Crowd<S> {
    pub fn new(strategy: S, seed: u64) -> Self {
        Self { strategy, seed, rng: None, last: None }
    }
}

impl<S: Strategy> Strategy for Crowd<S> {
    fn pick(&mut self, choices: &[ThreadId], threads: &[Thread]) -> ThreadId {
        if choices.len() <= FEW {
            return self.strategy.pick(choices, threads);
        }
        let rng = self.rng.get_or_insert_with(|| Box::new(Rng::new(self.seed, Stream::Crowd)));
        let mut sample = [(); SAMPLE].map(|()| rng.pick(choices));
        if let Some(last) = self.last.filter(|last| threads[last.index()].is_runnable()) {
            sample[0] = last;
        }
        *self.last.insert(self.strategy.pick(&sample, threads))
    }

    fn yielded(&mut self, thread: ThreadId) {
        self.last = None;
        self.strategy.yielded(thread);
    }
}
