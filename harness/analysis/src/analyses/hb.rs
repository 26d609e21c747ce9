//! Happens-before: Lamport, "Time, Clocks, and the Ordering of Events in a Distributed System"
//! (CACM 1978). Each release of a lock comes before the later acquisitions that it excludes.

use super::stream::{Carried, Clock, Open, Order};
use crate::recording::Thread;

#[derive(Default)]
pub(super) struct Hb(pub Carried);

impl Order for Hb {
    #[inline]
    fn clock(&mut self, thread: Thread) -> &Clock {
        self.0.threads.at(thread)
    }

    fn pass(&mut self, from: Thread, to: Thread, event: u32) {
        self.0.threads.pass(from, to, event);
    }

    fn acquire(&mut self, thread: Thread, section: Open) {
        self.0.acquire(thread, section.hold);
    }

    fn release(&mut self, thread: Thread, section: Open, event: u32) {
        self.0.threads.at(thread).learn(thread, event);
        self.0.release(thread, section.hold);
    }
}
