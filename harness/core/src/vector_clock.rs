//! Vector clocks (Fidge 1988, Mattern 1989).

use std::ops::Deref;

use smallvec::SmallVec;

/// For each actor, how much of its history comes before some point. A missing entry is 0.
///
/// Its user says what a time is. The analyses of a trace use one more than the index of an event,
/// which needs no ticking: see [`Self::learn`] and [`Self::knows`].
#[derive(Clone, Debug, Default)]
pub struct VectorClock(SmallVec<[u32; 8]>);

impl VectorClock {
    /// The time of `actor`.
    #[inline]
    pub fn time(&self, actor: impl Into<usize>) -> u32 {
        self.0.get(actor.into()).copied().unwrap_or(0)
    }

    /// Sets the time of `actor`, even to an earlier one.
    #[inline]
    pub fn set(&mut self, actor: impl Into<usize>, time: u32) {
        *self.entry(actor.into()) = time;
    }

    /// Sets the time of `actor`, unless it is later already.
    #[inline]
    pub fn raise(&mut self, actor: impl Into<usize>, time: u32) {
        let known = self.entry(actor.into());
        *known = time.max(*known);
    }

    /// Takes in the events of `actor` up to and including the one with index `event`.
    #[inline]
    pub fn learn(&mut self, actor: impl Into<usize>, event: u32) {
        self.raise(actor, event + 1);
    }

    /// Whether the event with index `event`, which is one of `actor`, comes before.
    #[inline]
    pub fn knows(&self, actor: impl Into<usize>, event: u32) -> bool {
        event < self.time(actor)
    }

    /// Takes the later time of each actor.
    #[inline]
    pub fn join(&mut self, other: &[u32]) {
        self.grow(other.len());
        self.0.iter_mut().zip(other).for_each(|(own, &other)| *own = other.max(*own));
    }

    /// Takes the earlier time of each actor.
    pub fn meet(&mut self, other: &[u32]) {
        self.0.truncate(other.len());
        self.0.iter_mut().zip(other).for_each(|(own, &other)| *own = other.min(*own));
    }

    /// Whether no time of `other` is later than this clock's.
    pub fn includes(&self, other: &[u32]) -> bool {
        other.iter().enumerate().all(|(actor, &time)| time <= self.time(actor))
    }

    /// Sets every time to 0.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    fn entry(&mut self, actor: usize) -> &mut u32 {
        self.grow(actor + 1);
        &mut self.0[actor]
    }

    #[inline]
    fn grow(&mut self, length: usize) {
        if self.0.len() < length {
            self.0.resize(length, 0);
        }
    }
}

/// The times, by actor. Trailing zeros may be left out.
impl Deref for VectorClock {
    type Target = [u32];

    #[inline]
    fn deref(&self) -> &[u32] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clocks_of_different_lengths_form_a_lattice() {
        let (mut joined, mut met) = (VectorClock::default(), VectorClock::default());
        joined.join(&[3, 1]);
        joined.join(&[2, 4, 1]);
        assert_eq!(*joined, [3, 4, 1]);
        met.join(&joined);
        met.meet(&[5, 2]);
        assert_eq!(*met, [3, 2]);
        assert!(joined.includes(&met) && !met.includes(&joined) && met.includes(&[3, 2, 0]));
    }
}
