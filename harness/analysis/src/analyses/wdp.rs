//! Weak-dependently-precedes: Genç, Roemer, Xu and Bond, "Dependence-Aware, Unbounded Sound
//! Predictive Race Detection" (OOPSLA 2019).
//!
//! It is [DC](super::dc) with a weaker rule (a): if a read and its last write are in sections of
//! one lock, the writer's release comes before the reader's next branch. It misses no predictable
//! race, and its races are [vindicated](super::vindicate).
//!
//! The paper's algorithm keeps one common lock for a read and one access for a thread, and can miss
//! races by the latter. This keeps all of both.

use super::dc::Releases;
use super::stream::{Access, Clock, CommonLock, Dense, Open, Order};
use crate::recording::Thread;

pub(super) struct Wdp {
    order: Releases,
    /// If not, one follows every read.
    has_branches: bool,
    last_writes: Dense<Option<(Thread, u32)>>,
    /// The edges that wait for each thread's next branch.
    deferred: Dense<Clock>,
}

impl Wdp {
    pub fn new(has_branches: bool) -> Self {
        let (order, last_writes, deferred) = Default::default();
        Self { order, has_branches, last_writes, deferred }
    }
}

impl Order for Wdp {
    const COMMON_LOCK: CommonLock = CommonLock::ExcusesCompletely;
    const FILTERS: bool = true;

    fn clock(&mut self, thread: Thread) -> &Clock {
        self.order.threads.at(thread)
    }

    fn pass(&mut self, from: Thread, to: Thread, event: u32) {
        self.order.threads.pass(from, to, event);
    }

    fn release(&mut self, thread: Thread, open: Open, event: u32) {
        self.order.release(thread, open, event);
    }

    fn forget(&mut self, all: &Clock) {
        self.order.sections.forget(all);
    }

    fn warm(&self, variable: u32) -> u32 {
        self.last_writes.get(variable).map_or(0, |write| write.is_some().into())
    }

    fn before(&mut self, access: Access, held: &[Open]) {
        if !access.writes
            && let Some((writer, write)) = *self.last_writes.at(access.variable)
            && writer != access.thread
        {
            let Releases { threads, sections } = &mut self.order;
            for section in held.iter().flat_map(|open| sections.around(open.hold, writer, write)) {
                if !threads.at(access.thread).knows(writer, section.release) {
                    sections.follow(section, self.deferred.at(access.thread));
                }
            }
        }
    }

    fn after(&mut self, access: Access) {
        if access.writes {
            *self.last_writes.at(access.variable) = Some((access.thread, access.event));
        } else if !self.has_branches {
            self.branch(access.thread);
        }
    }

    /// A branch with no read since the one before finds nothing deferred.
    fn branch(&mut self, thread: Thread) {
        let deferred = self.deferred.at(thread);
        self.order.threads.at(thread).join(deferred);
        deferred.clear();
    }
}
