//! loom's `Notify`.

use std::panic::Location;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::debug::opaque_debug;
use crate::thread::Parker;

/// [`park`](crate::thread::park) and `unpark` with a token of their own, for one waiter at a time.
#[derive(Default)]
pub struct Notify {
    parker: Parker,
    has_waiter: AtomicBool,
}

impl Notify {
    /// A `Notify` that has not been notified.
    pub fn new() -> Self {
        Self::default()
    }

    /// Ends the current [`wait`](Self::wait), or else the next one.
    #[track_caller]
    pub fn notify(&self) {
        self.parker.unpark(Location::caller());
    }

    /// Waits for a notification. In a run it sometimes returns without one.
    ///
    /// # Panics
    /// If another thread is waiting.
    #[track_caller]
    pub fn wait(&self) {
        assert!(!self.has_waiter.swap(true, Relaxed), "only one thread may wait on a `Notify`");
        let _waiting = scopeguard::guard((), |()| self.has_waiter.store(false, Relaxed));
        self.parker.park_or_return(Location::caller());
    }
}

opaque_debug!(Notify);
