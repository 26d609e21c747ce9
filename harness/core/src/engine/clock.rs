//! Virtual time and the deadlines that wait on it.

use std::collections::BTreeSet;

use super::Nanos;
use super::actor::{ActorId, Actors};

/// Deadlines this close together fire at once, and so in any order. Linux's timers have about
/// this much slack.
const SLACK: Nanos = 100_000;

/// The time, and who waits for which moment.
#[derive(Debug, Default)]
pub(super) struct Clock {
    now: Nanos,
    deadlines: BTreeSet<(Nanos, ActorId)>,
}

impl Clock {
    pub fn now(&self) -> Nanos {
        self.now
    }

    pub fn set(&mut self, deadline: Nanos, actor: ActorId) {
        self.deadlines.insert((deadline, actor));
    }

    pub fn cancel(&mut self, deadline: Nanos, actor: ActorId) {
        self.deadlines.remove(&(deadline, actor));
    }

    pub fn next_deadline(&self) -> Option<Nanos> {
        self.deadlines.first().map(|&(deadline, _)| deadline)
    }

    /// Each deadline with the actor that waits for it, the earliest first.
    pub fn deadlines(&self) -> impl Iterator<Item = (Nanos, ActorId)> {
        self.deadlines.iter().copied()
    }

    /// Moves to `time`, or on to the last deadline within the slack of one that this passes.
    /// True if it passes any.
    #[inline]
    pub fn advance_to(&mut self, time: Nanos) -> bool {
        self.now = self.now.max(time);
        let passes = !self.deadlines.is_empty() && self.is_any_due();
        if passes {
            let horizon = (self.now.saturating_add(SLACK), ActorId(u32::MAX));
            let last = self.deadlines.range(..=horizon).next_back();
            self.now = last.map_or(self.now, |&(deadline, _)| deadline.max(self.now));
        }
        passes
    }

    fn is_any_due(&self) -> bool {
        self.next_deadline().is_some_and(|deadline| deadline <= self.now)
    }

    /// Takes out the actors whose deadlines have passed, the earliest first.
    pub fn take_due(&mut self) -> Actors {
        let next = || self.is_any_due().then(|| self.deadlines.pop_first())?.map(|(_, id)| id);
        std::iter::from_fn(next).collect()
    }
}
