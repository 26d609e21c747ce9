//! Which critical sections have read and written each variable.

use racefuzz_core::vector_clock::VectorClock;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Access, Section, Sweeper};
use crate::dense::Dense;
use crate::hold::Hold;
use crate::locksets::OpenSection;
use crate::trace::Thread;

/// A section, and whether it wrote the variable.
type Mark = (Section, bool);

#[derive(Default)]
pub struct Marks {
    /// The marks of each hold and variable. A section that is ordered before a later one with the
    /// same kind of access is dropped.
    marks: FxHashMap<(Hold, u32), SmallVec<[Mark; 2]>>,
    sweeper: Sweeper,
    has_readers: bool,
    /// For each thread, its accesses since it last held no lock, and how many it holds.
    touched: Dense<(Vec<Access>, usize)>,
}

impl Marks {
    /// Notes `access`, and shows `visit` each section of another thread that conflicts with it
    /// under one of `held`: with that hold, and whether the section wrote.
    #[inline]
    pub fn access(
        &mut self,
        access: Access,
        held: &[OpenSection],
        mut visit: impl FnMut(Hold, Section, bool),
    ) {
        if !held.is_empty() {
            self.touched.at(access.thread).0.push(access);
        }
        for open in held {
            let rivals = open.hold.excluded().filter(|hold| self.has_readers || !hold.is_shared());
            let marks = rivals.filter_map(|hold| self.marks.get(&(hold, access.variable)));
            for &(section, wrote) in marks.flatten() {
                if section.thread != access.thread && (wrote || access.writes) {
                    visit(open.hold, section, wrote);
                }
            }
        }
    }

    pub fn acquire(&mut self, thread: Thread) {
        self.touched.at(thread).1 += 1;
    }

    /// Marks what `section` has accessed. `clock` is what the order puts before its release.
    pub fn release(&mut self, open: OpenSection, section: Section, clock: &VectorClock) {
        let (touched, depth) = self.touched.at(section.thread);
        self.has_readers |= open.hold.is_shared();
        for access in touched.iter().rev().take_while(|access| access.event >= open.acquire) {
            let mark = (section, access.writes);
            let update = |marks: &mut SmallVec<_>| {
                marks.retain(|&mut (old, wrote): &mut Mark| {
                    let is_before =
                        old.thread == section.thread || clock.knows(old.thread, old.release);
                    !(is_before && wrote == access.writes)
                });
                marks.push(mark);
            };
            let new = || SmallVec::from_buf_and_len([mark; 2], 1);
            self.marks.entry((open.hold, access.variable)).and_modify(update).or_insert_with(new);
        }
        *depth -= 1;
        if *depth == 0 {
            touched.clear();
        }
    }

    /// Drops the sections that `all` threads know.
    pub fn forget(&mut self, all: &VectorClock) {
        self.sweeper.sweep(self.marks.len(), || {
            let size = self.marks.len();
            self.marks
                .retain(|_, marks| marks.iter().any(|(s, _)| !all.knows(s.thread, s.release)));
            self.marks.shrink_to(4 * size);
            self.marks.len()
        });
    }
}
