//! Hybrid race detection: O'Callahan and Choi, "Hybrid Dynamic Data Race Detection" (PPoPP 2003).
//! Only forks, joins and notifications order events, and a common lock excuses the rest.
//!
//! The campaign's [`crate::predict`] applies the same rule to a run's own events, and ranks the
//! pairs by what only a run's debug info tells.

use super::stream::{Clock, CommonLock, Dense, Order};
use crate::recording::Thread;

#[derive(Default)]
pub(super) struct Hybrid(Dense<Clock>);

impl Order for Hybrid {
    const COMMON_LOCK: CommonLock = CommonLock::ExcusesCompletely;

    fn clock(&mut self, thread: Thread) -> &Clock {
        self.0.at(thread)
    }

    fn pass(&mut self, from: Thread, to: Thread, event: u32) {
        self.0.pass(from, to, event);
    }
}
