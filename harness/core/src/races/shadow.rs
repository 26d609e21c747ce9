//! The accesses that later ones may race with, by address.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::engine::{ActorId, Op, Step};

/// Accesses are kept by word. One that is wider than [`WIDE`] is kept by page, as a large copy or a free
/// would otherwise fill the shadow by itself.
const WORD: u64 = 16;
const PAGE: u64 = 4096;
const WIDE: u32 = 256;

/// How many accesses a word or a page keeps.
const HISTORY: usize = 8;

/// The shadow is full at this many words and pages, which take about 100 MiB.
const MAX_HISTORIES: usize = 1 << 19;

#[derive(Clone, Copy)]
pub struct Access {
    pub step: Step,
    /// Its actor's number and its time, in the detector's order.
    pub number: ActorId,
    pub time: u32,
}

#[derive(Default)]
struct History(SmallVec<[Access; 2]>);

#[derive(Default)]
struct Page {
    wide: History,
    words: FxHashMap<u64, History>,
}

#[derive(Default)]
pub struct Shadow {
    pages: FxHashMap<u64, Page>,
    histories: usize,
}

/// The indices of the blocks of `size` bytes that `op` touches.
fn blocks(op: &Op, size: u64) -> RangeInclusive<u64> {
    op.address / size..=op.address.saturating_add(u64::from(op.size.max(1)) - 1) / size
}

/// Whether everything that would race with `old` would race with `new` too.
fn subsumes(new: &Op, old: &Op) -> bool {
    let end = |op: &Op| op.address.saturating_add(op.size.into());
    new.address <= old.address
        && end(old) <= end(new)
        && new.kind.is_plain() >= old.kind.is_plain()
        && new.kind.only_reads() <= old.kind.only_reads()
}

impl History {
    fn check(
        &self,
        op: &Op,
        is_ordered: &impl Fn(&Access) -> bool,
        race: &mut impl FnMut(&Access),
    ) {
        self.0.iter().filter(|old| old.step.1.races_with(op) && !is_ordered(old)).for_each(race);
    }

    fn add(&mut self, new: Access, is_ordered: &impl Fn(&Access) -> bool) {
        self.0.retain(|old| !(is_ordered(old) && subsumes(&new.step.1, &old.step.1)));
        if self.0.len() == HISTORY {
            self.0.remove(0);
        }
        self.0.push(new);
    }
}

impl Shadow {
    /// Shows `race` each access that races with `new`, and then keeps `new`.
    pub fn add(
        &mut self,
        new: Access,
        is_ordered: &impl Fn(&Access) -> bool,
        race: &mut impl FnMut(&Access),
    ) {
        let op = &new.step.1;
        for index in blocks(op, PAGE) {
            let page = self.pages.entry(index).or_insert_with(|| {
                self.histories += 1;
                Page::default()
            });
            page.wide.check(op, is_ordered, race);
            if op.size > WIDE {
                page.words.values().for_each(|word| word.check(op, is_ordered, race));
                page.wide.add(new, is_ordered);
                continue;
            }
            for word in blocks(op, WORD).filter(|word| word * WORD / PAGE == index) {
                let history = page.words.entry(word).or_default();
                self.histories += usize::from(history.0.is_empty());
                history.check(op, is_ordered, race);
                history.add(new, is_ordered);
            }
        }
    }

    /// Forgets the accesses to `memory`, which has a new owner.
    pub fn forget(&mut self, memory: &Op) {
        let forget = |page: &mut Page| {
            let histories = page.words.values_mut().chain([&mut page.wide]);
            histories.for_each(|history| history.0.retain(|old| !old.step.1.overlaps(memory)));
        };
        let indices = blocks(memory, PAGE);
        if indices.end() - indices.start() < self.pages.len() as u64 {
            indices.for_each(|index| self.pages.get_mut(&index).into_iter().for_each(forget));
        } else {
            self.pages
                .iter_mut()
                .filter(|(index, _)| indices.contains(index))
                .for_each(|(_, page)| forget(page));
        }
    }

    pub fn is_full(&self) -> bool {
        self.histories >= MAX_HISTORIES
    }
}
