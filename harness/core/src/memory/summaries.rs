//! What locations and their stores keep of past accesses, for [the `SeqCst` order](super::seq_cst).

use super::happens_before::Time;
use crate::vector_clock::VectorClock;

/// Something for each of certain events, by actor and in order of time.
pub struct Timeline<T>(pub Vec<Vec<(u32, T)>>);

impl<T> Default for Timeline<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Timeline<T> {
    pub fn push(&mut self, Time { actor, time }: Time, item: T) {
        self.0.resize_with(self.0.len().max(actor.index() + 1), Vec::new);
        self.0[actor.index()].push((time, item));
    }

    /// The last entry of `actor` up to `time`.
    pub fn latest(&self, actor: usize, time: u32) -> Option<&(u32, T)> {
        let entries = self.0.get(actor)?;
        entries[..entries.partition_point(|entry| entry.0 <= time)].last()
    }

    /// The last entry of each actor that is in `clock`, with that actor.
    pub fn within<'t>(&'t self, clock: &[u32]) -> impl Iterator<Item = (usize, &'t (u32, T))> {
        let times = clock.iter().enumerate().take(self.0.len());
        times.filter_map(|(actor, &time)| Some((actor, self.latest(actor, time)?)))
    }
}

/// What a store keeps of the accesses up to it in coherence order, for rules 2 and 3 of that order.
#[derive(Clone, Default)]
pub struct Coherence {
    /// The sources of the store, of its reads, and of all that comes before.
    pub sources: VectorClock,
    /// The fences among those.
    pub fences: VectorClock,
    /// The same without the store's own reads, which are not ordered among themselves.
    pub fences_before_reads: VectorClock,
}

impl Coherence {
    /// Takes in an access that reads the store, or else comes before the store's reads.
    pub fn add(&mut self, sources: &VectorClock, fences: &VectorClock, is_its_read: bool) {
        self.sources.join(sources);
        self.fences.join(fences);
        if !is_its_read {
            self.fences_before_reads.clone_from(&self.fences);
        }
    }
}
