//! Chance that decides what a program does, and that no search varies.

use super::Run;
use super::outcome::Unsearched;
use crate::footprint::{Access, ENTROPY};
use crate::symbols::Statement;
use crate::trace::Event;

impl Run {
    /// Notes that chance of this `kind` has a say in the run. Only a search that claims to be
    /// exhaustive must hear of every kind; any other samples, and hears only of what no run of it
    /// tries.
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
        self.note_access(Access::write(ENTROPY));
        self.read_random = true;
        self.entropy.get().fill(bytes);
    }

    /// [`Self::record`] for an access to one of the program's own atomics. Those inside `std`'s
    /// locks, channels and reference counts are trusted to be right whichever stores they read.
    #[inline]
    pub fn record_atomic(&mut self, event: Event) {
        if let Some(robustness) = &mut self.robustness
            && self.engine.is_concurrent()
            && !self.engine.actor(event.actor).is_in_executor
            && robustness.may_be_stale(event)
        {
            self.note_unsearched(Unsearched::StaleRead, event.op.statement);
        }
        self.record(event);
    }
}
