//! Doesn't-commute: Roemer, Genç and Bond, "High-Coverage, Unbounded Sound Predictive Race
//! Detection" (PLDI 2018). It has rules (a) and (b) of [WCP](super::wcp), and program order in
//! place of composition with happens-before. Its races may be false, so they are
//! [vindicated](super::vindicate).

use super::stream::{Access, Clock, Dense, Marks, Open, Order, Section, Sections};
use crate::recording::Thread;

/// Program order, forks and joins, and rule (b).
#[derive(Default)]
pub(super) struct Releases {
    pub threads: Dense<Clock>,
    pub sections: Sections,
}

impl Releases {
    pub fn release(&mut self, thread: Thread, open: Open, event: u32) -> Section {
        let clock = self.threads.at(thread);
        clock.learn(thread, event);
        self.sections.follow_begun(open.hold, clock, &Clock::default());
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

    fn clock(&mut self, thread: Thread) -> &Clock {
        self.order.threads.at(thread)
    }

    fn pass(&mut self, from: Thread, to: Thread, event: u32) {
        self.order.threads.pass(from, to, event);
    }

    fn acquire(&mut self, thread: Thread, _: Open) {
        self.marks.acquire(thread);
    }

    fn release(&mut self, thread: Thread, open: Open, event: u32) {
        let section = self.order.release(thread, open, event);
        self.marks.release(open, section, self.order.threads.at(thread));
    }

    fn forget(&mut self, all: &Clock) {
        self.order.sections.forget(all);
        self.marks.forget(all);
    }

    fn before(&mut self, access: Access, held: &[Open]) {
        let Releases { threads, sections } = &mut self.order;
        let clock = threads.at(access.thread);
        self.marks.access(access, held, |_, section, _| _ = sections.follow(section, clock));
    }
}
