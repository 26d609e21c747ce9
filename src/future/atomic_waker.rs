//! loom's `AtomicWaker`.

use std::fmt;
use std::panic::Location;
use std::task::Waker;

use super::watched::Watched;

/// A place for the waker of one task, which other threads may wake. Each use is one step.
pub struct AtomicWaker(Watched<Option<Waker>>);

impl AtomicWaker {
    /// One without a waker.
    pub fn new() -> Self {
        Self(Watched::new(None))
    }

    /// Keeps `waker`, in place of any other.
    #[track_caller]
    pub fn register(&self, waker: Waker) {
        self.0.update(Location::caller(), |kept| kept.replace(waker));
    }

    /// Keeps a clone of `waker`, in place of any other.
    #[track_caller]
    pub fn register_by_ref(&self, waker: &Waker) {
        self.register(waker.clone());
    }

    /// Takes the waker, if there is one, and wakes it.
    #[track_caller]
    pub fn wake(&self) {
        if let Some(waker) = self.take_waker() {
            waker.wake();
        }
    }

    /// Takes the waker.
    #[track_caller]
    pub fn take_waker(&self) -> Option<Waker> {
        self.0.update(Location::caller(), Option::take)
    }
}

impl Default for AtomicWaker {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for AtomicWaker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AtomicWaker").finish_non_exhaustive()
    }
}
