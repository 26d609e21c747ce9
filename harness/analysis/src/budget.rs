//! The limit on a search's work. It is counted in steps and never in time, so results repeat.

use std::cell::Cell;

/// The work that a search may still do, in steps of about one look at an event.
#[derive(Debug)]
pub struct Budget(Cell<u64>);

impl Budget {
    /// A budget of `steps`.
    pub fn new(steps: u64) -> Self {
        Self(Cell::new(steps))
    }

    /// Pays for `steps`, or for as many of them as are left.
    pub fn spend(&self, steps: usize) {
        self.0.set(self.0.get().saturating_sub(steps as u64));
    }

    /// Gives up what is left, which ends the search.
    pub fn exhaust(&self) {
        self.0.set(0);
    }

    /// Whether the search must end.
    pub fn is_spent(&self) -> bool {
        self.0.get() == 0
    }
}
