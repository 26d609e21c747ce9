//! Sets of held locks, each with a number.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Hold;

/// A tree of stacks. 0 is the empty one, and any other is a hold on top of an earlier one.
#[derive(Default)]
pub(super) struct Locksets {
    nodes: Vec<(u32, Hold)>,
    numbers: FxHashMap<(u32, Hold), u32>,
}

impl Locksets {
    pub fn with(&mut self, set: u32, hold: Hold) -> u32 {
        *self.numbers.entry((set, hold)).or_insert_with(|| {
            self.nodes.push((set, hold));
            self.nodes.len() as u32
        })
    }

    pub fn without(&mut self, set: u32, hold: Hold) -> u32 {
        match self.nodes[set as usize - 1] {
            (below, top) if top == hold => below,
            _ => self.collect(self.holds(set).filter(|&other| other != hold).collect()),
        }
    }

    pub fn intersection(&mut self, a: u32, b: u32) -> u32 {
        self.collect(self.holds(a).filter(|&a| self.holds(b).any(|b| a == b)).collect())
    }

    /// Whether two threads cannot hold these at the same time.
    pub fn exclude(&self, a: u32, b: u32) -> bool {
        self.holds(a).any(|a| self.holds(b).any(|b| a.excludes(b)))
    }

    pub fn is_subset(&self, a: u32, b: u32) -> bool {
        a == b || self.holds(a).all(|a| self.holds(b).any(|b| a == b))
    }

    fn collect(&mut self, from_top: SmallVec<[Hold; 8]>) -> u32 {
        from_top.into_iter().rev().fold(0, |set, hold| self.with(set, hold))
    }

    fn holds(&self, mut set: u32) -> impl Iterator<Item = Hold> {
        std::iter::from_fn(move || {
            let (below, top) = self.nodes[set.checked_sub(1)? as usize];
            set = below;
            Some(top)
        })
    }
}
