//! Strong-dependently-precedes: Genç, Roemer, Xu and Bond, "Dependence-Aware, Unbounded Sound
//! Predictive Race Detection" (OOPSLA 2019), as corrected in arXiv 1904.13088.
//!
//! It is [WCP](super::wcp), except where two sections conflict only by their writes:
//!
//! - The first section's release comes before the second writer's next read of the variable.
//! - The correction: if such a conflict lies, in happens-before, between the start of a section and
//!   the end of a later one of the same lock, and is not that later one's own, their ends are
//!   ordered.
//!
//! Like the paper's algorithm, this can order a little more than the definition, when a conflict
//! returns to its own section through an inner lock. That can hide a race, but not invent one.
//! Unlike it, accesses keep their sets of locks, so an unlocked write is not forgotten when its
//! thread makes a locked one.

use racefuzz_core::vector_clock::VectorClock;
use rustc_hash::FxHashMap;

use super::stream::{Access, Carried, CommonLock, Order, Sweeper};
use super::wcp::Wcp;
use crate::dense::Dense;
use crate::hold::Hold;
use crate::locksets::OpenSection;
use crate::trace::Thread;

#[derive(Default)]
pub(super) struct Sdp {
    wcp: Wcp,
    /// Conflicts between writes, composed with happens-before.
    conflicts: Carried,
    /// For each open section of each thread, `conflicts` without those of the section itself.
    foreign: Dense<Vec<(Hold, VectorClock)>>,
    /// The edges that wait for a thread's next read of a variable.
    deferred: FxHashMap<(Thread, u32), VectorClock>,
    sweeper: Sweeper,
}

impl Order for Sdp {
    const COMMON_LOCK: CommonLock = CommonLock::ExcusesSoundly;
    const FILTERS: bool = true;

    fn clocks(&mut self) -> &mut Dense<VectorClock> {
        self.wcp.clocks()
    }

    fn pass(&mut self, from: Thread, to: Thread, event: u32) {
        self.wcp.pass(from, to, event);
    }

    fn acquire(&mut self, thread: Thread, section: OpenSection) {
        self.wcp.acquire(thread, section);
        self.conflicts.acquire(thread, section.hold);
        let open = self.foreign.at(thread);
        for carried in section.hold.excluded().filter_map(|hold| self.conflicts.locks.get(hold)) {
            open.iter_mut().for_each(|(_, foreign)| foreign.join(carried));
        }
        open.push((section.hold, self.conflicts.threads.at(thread).clone()));
    }

    fn release(&mut self, thread: Thread, section: OpenSection, event: u32) {
        let open = self.foreign.at(thread);
        let index = open.iter().rposition(|(hold, _)| *hold == section.hold);
        let (_, foreign) = open.remove(index.expect("the trace is well formed"));
        self.wcp.release_knowing(thread, section, event, &foreign);
        self.conflicts.release(thread, section.hold);
    }

    fn forget(&mut self, all: &VectorClock) {
        self.wcp.forget(all);
        self.sweeper.sweep(self.deferred.len(), || {
            let size = self.deferred.len();
            self.deferred.retain(|_, edges| !all.includes(edges));
            self.deferred.shrink_to(4 * size);
            self.deferred.len()
        });
    }

    fn before(&mut self, access: Access, held: &[OpenSection]) {
        let Wcp { before, sections, marks, .. } = &mut self.wcp;
        let (clock, key) = (before.threads.at(access.thread), (access.thread, access.variable));
        if !access.writes
            && let Some(deferred) = self.deferred.remove(&key)
        {
            clock.join(&deferred);
        }
        marks.access(access, held, |hold, section, wrote| {
            if !(wrote && access.writes) {
                sections.follow(section, clock);
            } else if !clock.knows(section.thread, section.release) {
                sections.follow(section, self.deferred.entry(key).or_default());
                sections.follow(section, self.conflicts.threads.at(access.thread));
                for (_, foreign) in
                    self.foreign.at(access.thread).iter_mut().filter(|o| o.0 != hold)
                {
                    sections.follow(section, foreign);
                }
            }
        });
    }
}
