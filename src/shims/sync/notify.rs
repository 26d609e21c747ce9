//! loom's `Notify`.

use std::fmt;
use std::panic::Location;

use crate::shims::thread::Parker;

/// [`park`](crate::thread::park) and `unpark` with a token of their own, for one waiter at a time.
#[derive(Default)]
pub struct Notify(Parker);

impl Notify {
    /// One that has not been notified.
    pub fn new() -> Self {
        Self::default()
    }

    /// Ends the current [`wait`](Self::wait), or else the next one.
    #[track_caller]
    pub fn notify(&self) {
        self.0.unpark(Location::caller());
    }

    /// Waits for a notification. In a run it sometimes returns without one.
    #[track_caller]
    pub fn wait(&self) {
        self.0.park_or_return(Location::caller());
    }
}

impl fmt::Debug for Notify {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Notify").finish_non_exhaustive()
    }
}
