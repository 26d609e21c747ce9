//! When to drop from a table what all threads know.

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
