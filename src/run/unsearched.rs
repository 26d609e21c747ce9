//! Chance that decides what a program does, and that no search varies.

use serde::{Deserialize, Serialize};

use super::{Act, Run, course};
use crate::symbols::Statement;
use crate::trace::Event;

/// The kinds of such chance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Unsearched {
    /// The order in which an executor polls its async tasks.
    Tasks,
    /// Random bytes, or a generator that is seeded differently each time that the program starts.
    Random,
    /// The random keys of a hasher, as its hashes or the order of a map's entries show them.
    HashKeys,
    /// Which store an atomic load reads, where its ordering allows more than the latest.
    StaleRead,
    /// Whether a wait ends, or a weak exchange fails, for no reason.
    Spurious,
    /// What busy threads would have done in the time that a run has skipped; see [`super::Pace`].
    SkippedTime,
}

impl Run {
    /// Whether this is a run of an exhaustive search.
    #[inline(always)]
    pub fn is_exhaustive(&mut self) -> bool {
        self.navigator().is_some()
    }

    /// Notes that chance of this `kind` has a say in the run. Only a search that claims to be
    /// exhaustive must hear of every kind; any other samples, and hears only of what no run of it tries.
    pub fn note_unsearched(&mut self, kind: Unsearched, at: Statement) {
        let matters =
            matches!(kind, Unsearched::Tasks | Unsearched::SkippedTime) || self.is_exhaustive();
        if matters && self.unsearched.iter().all(|&(known, _)| known != kind) {
            self.unsearched.push((kind, at));
        }
    }

    /// Random bytes, for the program to read.
    pub fn read_random(&mut self, bytes: &mut [u8]) {
        self.note_unsearched(Unsearched::Random, Statement::default());
        self.read_hash_keys(bytes);
    }

    /// Random bytes that steer nothing unless the caller later notes [`Unsearched::HashKeys`].
    pub fn read_hash_keys(&mut self, bytes: &mut [u8]) {
        self.outside_input();
        self.touch(course::write(course::ENTROPY));
        self.read_random = true;
        self.entropy.fill(bytes);
    }

    /// [`Self::record`] for an access to one of the program's own atomics. Those inside `std`'s
    /// locks, channels and reference counts are trusted to be right whichever stores they read.
    #[inline]
    pub fn record_atomic(&mut self, event: Event) {
        if self.concurrent && self.navigator().is_some_and(|it| it.robustness.may_be_stale(event)) {
            self.note_unsearched(Unsearched::StaleRead, event.op.statement);
        }
        self.record(event);
    }

    /// Whether the plan has this wait or weak exchange end spuriously; see
    /// [`crate::plan::Plan::spurious`]. The operation's address must name its object.
    #[inline]
    pub fn is_planned_spurious(&mut self, act: Act) -> bool {
        self.navigator().is_some_and(|navigator| navigator.is_spurious(act))
    }
}
