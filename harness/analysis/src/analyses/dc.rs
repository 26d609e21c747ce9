//! Doesn't-commute: Roemer, Genç and Bond, "High-Coverage, Unbounded Sound Predictive Race
//! Detection" (PLDI 2018). It has rules (a) and (b) of [WCP](super::wcp), and program order in
//! place of composition with happens-before. Its races may be false, so they are
//! [vindicated](super::vindicate).

use racefuzz_core::vector_clock::VectorClock;

use super::stream::{Access, Marks, Order, Section, Sections};
use crate::dense::Dense;
use crate::locksets::OpenSection;
use crate::trace::Thread;

/// Program order, forks and joins, and rule (b).
#[derive(Default)]
pub(super) struct Releases {
    pub threads: Dense<VectorClock>,
    pub sections: Sections,
}

impl Releases {
    pub fn release(&mut self, thread: Thread, open: OpenSection, event: u32) -> Section {
        let clock = self.threads.at(thread);
        clock.learn(thread, event);
        self.sections.follow_begun(open.hold, clock, &VectorClock::default());
        self.sections.add(thread, open, event, clock)
    }
}

#[derive(Default)]
pub(super) struct Dc {
    order: Releases,
    marks: Marks,
}

impl Order for Dc {
    const FILTERS: bool = true;

    fn clocks(&mut self) -> &mut Dense<VectorClock> {
        &mut self.order.threads
    }

    fn acquire(&mut self, thread: Thread, _: OpenSection) {
        self.marks.acquire(thread);
    }

    fn release(&mut self, thread: Thread, open: OpenSection, event: u32) {
        let section = self.order.release(thread, open, event);
        self.marks.release(open, section, self.order.threads.at(thread));
    }

    fn forget(&mut self, all: &VectorClock) {
        self.order.sections.forget(all);
        self.marks.forget(all);
    }

    fn before(&mut self, access: Access, held: &[OpenSection]) {
        let Releases { threads, sections } = &mut self.order;
        let clock = threads.at(access.thread);
        self.marks.access(access, held, |_, section, _| _ = sections.follow(section, clock));
    }
}
