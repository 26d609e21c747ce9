//! loom's `AtomicWaker`.

use std::panic::Location;
use std::task::Waker;

use super::signal::Signal;
use super::watched::Watched;
use crate::debug::opaque_debug;
use crate::rt;

/// A place for the waker of one task, which other threads may wake. Each use is one step.
#[derive(Default)]
pub struct AtomicWaker(Watched<Option<Waker>>);

impl AtomicWaker {
    /// An empty place.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps `waker`, in place of any other.
    #[track_caller]
    pub fn register(&self, waker: Waker) {
        if let Some(run) = rt::current()
            && let Some(signal) = Signal::of(run, &waker)
        {
            signal.note_await(run, Location::caller());
        }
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

opaque_debug!(AtomicWaker);
