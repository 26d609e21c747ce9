//! Happens-before: Lamport, "Time, Clocks, and the Ordering of Events in a Distributed System"
//! (CACM 1978). Each release of a lock comes before the later acquisitions that it excludes.

use racefuzz_core::vector_clock::VectorClock;

use super::stream::{Carried, Order};
use crate::dense::Dense;
use crate::locksets::OpenSection;
use crate::trace::Thread;

#[derive(Default)]
pub(super) struct Hb(pub Carried);

impl Order for Hb {
    #[inline]
    fn clocks(&mut self) -> &mut Dense<VectorClock> {
        &mut self.0.threads
    }

    fn acquire(&mut self, thread: Thread, section: OpenSection) {
        self.0.acquire(thread, section.hold);
    }

    fn release(&mut self, thread: Thread, section: OpenSection, event: u32) {
        self.0.threads.at(thread).learn(thread, event);
        self.0.release(thread, section.hold);
    }
}
