//! Vector clocks, whose times are the indices of events.

use smallvec::SmallVec;

use super::Hold;
use crate::recording::Thread;

/// For each thread, the index below which all its events are known.
///
/// Times need no ticking: a thread writes its own entry when it shows its clock to others.
#[derive(Clone, Debug, Default)]
pub struct Clock(SmallVec<[u32; 8]>);

impl Clock {
    #[inline]
    pub fn knows(&self, thread: Thread, event: u32) -> bool {
        event < self.time(thread)
    }

    #[inline]
    pub fn time(&self, thread: Thread) -> u32 {
        self.0.get(usize::from(thread)).copied().unwrap_or(0)
    }

    /// Learns of `thread`'s events up to and including `event`.
    #[inline]
    pub fn learn(&mut self, thread: Thread, event: u32) {
        self.grow(usize::from(thread) + 1);
        let known = &mut self.0[usize::from(thread)];
        *known = (event + 1).max(*known);
    }

    #[inline]
    pub fn join(&mut self, other: &[u32]) {
        self.grow(other.len());
        self.0.iter_mut().zip(other).for_each(|(own, &other)| *own = other.max(*own));
    }

    /// Forgets what `other` does not know.
    pub fn meet(&mut self, other: &[u32]) {
        self.0.truncate(other.len());
        self.0.iter_mut().zip(other).for_each(|(own, &other)| *own = other.min(*own));
    }

    /// Whether it knows all that `other` does.
    pub fn includes(&self, other: &[u32]) -> bool {
        other.iter().zip(0..).all(|(&time, thread)| time == 0 || self.knows(thread, time - 1))
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    fn grow(&mut self, length: usize) {
        if self.0.len() < length {
            self.0.resize(length, 0);
        }
    }
}

impl std::ops::Deref for Clock {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        &self.0
    }
}

/// A table by dense number, in which everything exists from the start.
#[derive(Clone, Debug, Default)]
pub struct Dense<T>(Vec<T>);

impl<T: Default> Dense<T> {
    #[inline]
    pub fn at(&mut self, index: impl Into<u32>) -> &mut T {
        let index = index.into() as usize;
        if index >= self.0.len() {
            self.grow(index);
        }
        &mut self.0[index]
    }

    #[inline]
    pub fn get(&self, index: impl Into<u32>) -> Option<&T> {
        self.0.get(index.into() as usize)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, T> {
        self.0.iter()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut()
    }

    #[cold]
    fn grow(&mut self, index: usize) {
        self.0.resize_with(index + 1, T::default);
    }
}

impl Dense<Clock> {
    /// Orders all that `from` has done up to `event` before what `to` does next.
    pub fn pass(&mut self, from: Thread, to: Thread, event: u32) {
        self.at(from).learn(from, event);
        let known = self.at(from).clone();
        self.at(to).join(&known);
    }
}

/// Clocks that travel from each release of a lock to the acquisitions that had to wait for it.
#[derive(Default)]
pub struct Carried {
    pub threads: Dense<Clock>,
    /// By [`Hold`].
    pub locks: Dense<Clock>,
}

impl Carried {
    pub fn acquire(&mut self, thread: Thread, hold: Hold) {
        let own = self.threads.at(thread);
        hold.excluded().filter_map(|other| self.locks.get(other)).for_each(|known| own.join(known));
    }

    pub fn release(&mut self, thread: Thread, hold: Hold) {
        self.locks.at(hold).join(self.threads.at(thread));
    }
}

/// Tells when a table has grown enough to pay for a sweep.
#[derive(Default)]
pub struct Sweeper {
    survivors: usize,
}

impl Sweeper {
    /// Calls `sweep`, which returns the size that is left, if `size` has doubled since it last did.
    pub fn sweep(&mut self, size: usize, sweep: impl FnOnce() -> usize) {
        if size > 2 * self.survivors {
            self.survivors = sweep();
        }
    }
}
