//! Weak causal precedence: Kini, Mathur and Viswanathan, "Dynamic Race Prediction in Linear Time"
//! (PLDI 2017).
//!
//! - (a) A section's release comes before a conflicting access in a later section of its lock.
//! - (b) If a section's start comes before the end of a later one, so does its end.
//! - (c) The relation composes with happens-before on both sides.
//!
//! This follows the definition where the paper's algorithm orders more: a thread's own sections do
//! not conflict. A search of each thread's sections takes the place of the queues for rule (b).

use racefuzz_core::vector_clock::VectorClock;

use super::hb::Hb;
use super::stream::{Access, Carried, Marks, Order, Sections};
use crate::dense::Dense;
use crate::locksets::OpenSection;
use crate::trace::Thread;

#[derive(Default)]
pub(super) struct Wcp {
    hb: Hb,
    /// The relation itself, which does not include program order.
    pub before: Carried,
    /// The ended sections. Their clocks are those of happens-before, for rule (c).
    pub sections: Sections,
    pub marks: Marks,
}

impl Wcp {
    /// A release at which rule (b) also applies to the starts that `also` knows.
    pub fn release_knowing(
        &mut self,
        thread: Thread,
        open: OpenSection,
        event: u32,
        also: &VectorClock,
    ) {
        let clock = self.before.threads.at(thread);
        self.sections.follow_begun(open.hold, clock, also);
        self.hb.release(thread, open, event);
        let section = self.sections.add(thread, open, event, self.hb.clock(thread));
        self.marks.release(open, section, clock);
        self.before.release(thread, open.hold);
    }
}

impl Order for Wcp {
    const FILTERS: bool = true;

    fn clocks(&mut self) -> &mut Dense<VectorClock> {
        &mut self.before.threads
    }

    fn pass(&mut self, from: Thread, to: Thread, event: u32) {
        self.hb.pass(from, to, event);
        self.before.threads.at(to).join(self.hb.clock(from));
    }

    fn acquire(&mut self, thread: Thread, section: OpenSection) {
        self.hb.acquire(thread, section);
        self.before.acquire(thread, section.hold);
        self.marks.acquire(thread);
    }

    fn release(&mut self, thread: Thread, section: OpenSection, event: u32) {
        self.release_knowing(thread, section, event, &VectorClock::default());
    }

    fn forget(&mut self, all: &VectorClock) {
        self.sections.forget(all);
        self.marks.forget(all);
    }

    fn before(&mut self, access: Access, held: &[OpenSection]) {
        let clock = self.before.threads.at(access.thread);
        self.marks.access(access, held, |_, section, _| _ = self.sections.follow(section, clock));
    }
}
