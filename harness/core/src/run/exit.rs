//! What other threads still do after the program has asked to exit.

use super::Run;
use crate::engine::{ActorId, Nanos, Reason};
use crate::footprint::{Access, STATUS};

/// How far other actors may run on after the program has asked to exit. A real process lives on
/// for a moment too, and what they do then may race with what came before.
pub(super) const STEPS_AFTER_EXIT: u64 = 256;

/// For how long the process of a test is taken to outlive it. A watchdog waits for longer.
const TIME_AFTER_TEST: Nanos = 1_000_000_000;

/// The time after a test has passed.
#[derive(Default)]
pub(super) struct Aftermath {
    /// The moment up to which sleeps and timeouts still end.
    until: Nanos,
    has_begun: bool,
}

impl Run {
    /// Stops `actor` for good, because it has asked the process to exit.
    pub fn exit(&mut self, actor: ActorId) {
        self.note_access(Access::write(STATUS));
        self.engine.block(actor, Reason::Time, None);
        self.panics.end_test();
        self.exit_at.get_or_insert(self.engine.steps() + STEPS_AFTER_EXIT);
    }

    /// Lets the threads that a test has left asleep wake up, as they would while other tests run. They may
    /// then use memory that the test has freed.
    pub fn outlive_test(&mut self) {
        if !self.is_exhaustive() && self.config.max_delay > 0 {
            self.aftermath.until = self.engine.now().saturating_add(TIME_AFTER_TEST);
        }
    }

    /// Whether such a thread has been woken. Only what is a bug after any delay counts from then on.
    pub fn has_outlived_test(&self) -> bool {
        self.aftermath.has_begun
    }

    /// Lets time jump to the next such thread's deadline. False if there is none.
    pub(super) fn linger(&mut self) -> bool {
        let deadline = self.engine.next_timeout().map(|(_, left)| self.engine.now() + left);
        let Some(deadline) = deadline.filter(|&at| at < self.aftermath.until) else { return false };
        self.aftermath.has_begun = true;
        self.engine.advance_to(deadline);
        true
    }
}
