//! The accesses with which a later one may conflict.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::engine::ActorId;
use crate::footprint::Access;
use crate::symbols::Site;

/// Memory is tracked in lines of this many bytes, with a bit for each.
const LINE: u64 = u64::BITS as u64;

/// An access to more than this many bytes is kept whole.
const WIDE: u64 = 4096;

/// What an access is to the search.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// A plain access in the middle of a step. It orders nothing, and must race with nothing.
    Plain,
    /// An atomic access in the middle of a step.
    Incidental,
    /// An atomic load that is a step, with which the program could see an incidental write.
    Load,
    /// Any other.
    Synchronising,
}

/// Who made an access, and when.
#[derive(Clone, Copy)]
pub struct PastAccess {
    pub actor: ActorId,
    /// The index of its step.
    pub step: u32,
    /// A clock that has got this far with its actor comes after it.
    pub time: u32,
    pub site: Site,
    pub class: Class,
    pub writes: bool,
}

impl PastAccess {
    /// Whether whatever conflicts with `earlier` on the same bytes conflicts with this, too, and
    /// learns as much from it.
    fn supersedes(&self, earlier: &Self) -> bool {
        let is_as_telling = self.class != Class::Plain || earlier.class == Class::Plain;
        is_as_telling && (self.writes || !earlier.writes && self.actor == earlier.actor)
    }
}

#[derive(Default)]
pub struct History {
    lines: FxHashMap<u64, SmallVec<[(u64, PastAccess); 2]>>,
    wide: Vec<(Access, PastAccess)>,
}

/// The bytes of `line` that `range` has.
fn mask(line: u64, range: Access) -> u64 {
    let below = |address: u64| {
        let bytes = address.saturating_sub(line * LINE).min(LINE) as u32;
        1u64.checked_shl(bytes).unwrap_or(0).wrapping_sub(1)
    };
    below(range.end()) & !below(range.start)
}

impl History {
    /// Adds `access`, and passes the other actors' accesses that conflict with it to `conflict`.
    pub fn add(
        &mut self,
        range: Access,
        access: PastAccess,
        mut conflict: impl FnMut(&PastAccess),
    ) {
        let mut meet = |earlier: &PastAccess| {
            if earlier.actor != access.actor && (earlier.writes || access.writes) {
                conflict(earlier);
            }
        };
        self.wide.iter().filter(|(wide, _)| wide.overlaps(range)).for_each(|(_, it)| meet(it));
        let mut cover = |entries: &mut SmallVec<[(u64, PastAccess); 2]>, bytes: u64| {
            entries.retain(|(left, earlier)| {
                if *left & bytes != 0 {
                    meet(earlier);
                    *left &= if access.supersedes(earlier) { !bytes } else { !0 };
                }
                *left != 0
            });
        };
        if range.length > WIDE {
            self.lines.iter_mut().for_each(|(&line, entries)| cover(entries, mask(line, range)));
            self.wide
                .retain(|(wide, earlier)| !(covers(range, *wide) && access.supersedes(earlier)));
            return self.wide.push((range, access));
        }
        for line in range.start / LINE..range.end().div_ceil(LINE) {
            let (entries, bytes) = (self.lines.entry(line).or_default(), mask(line, range));
            cover(entries, bytes);
            entries.push((bytes, access));
        }
    }

    /// The latest accesses that conflict with one to `range`, which must lie in one line.
    pub fn conflicts(&self, range: Access) -> impl Iterator<Item = &PastAccess> {
        let (line, bytes) = (range.start / LINE, mask(range.start / LINE, range));
        let entries = self.lines.get(&line).into_iter().flatten();
        let overlapping = entries.filter(move |(left, _)| left & bytes != 0).map(|(_, it)| it);
        overlapping.filter(move |earlier| earlier.writes || range.writes)
    }

    /// Drops the accesses to `memory`, which has a new owner.
    pub fn forget(&mut self, memory: Access) {
        self.wide.retain(|(wide, _)| !covers(memory, *wide));
        self.lines.retain(|&line, entries| {
            entries.retain(|(bytes, _)| *bytes & mask(line, memory) == 0);
            !entries.is_empty()
        });
    }

    pub fn clear(&mut self) {
        // Clearing takes time in proportion to the room, and may come at every step.
        self.lines.clear();
        self.lines.shrink_to(16);
        self.wide.clear();
    }
}

fn covers(outer: Access, inner: Access) -> bool {
    outer.start <= inner.start && inner.end() <= outer.end()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For each access, the steps of those that it conflicts with.
    fn conflicts(accesses: &[(u32, u64, u64, bool)]) -> Vec<Vec<u32>> {
        let mut history = History::default();
        let add = |(step, &(actor, start, length, writes))| {
            let (actor, site, class) = (ActorId(actor), Site::NONE, Class::Synchronising);
            let (access, mut met) =
                (PastAccess { actor, step, time: 0, site, class, writes }, vec![]);
            history.add(Access { start, length, writes }, access, |it| met.push(it.step));
            met.sort_unstable();
            met.dedup();
            met
        };
        (0..).zip(accesses).map(add).collect()
    }

    #[test]
    fn accesses_conflict_by_the_byte_across_lines() {
        let met = conflicts(&[(0, 60, 8, true), (1, 68, 4, true), (1, 67, 1, false)]);
        assert_eq!(met, [vec![], vec![], vec![0]]);
    }

    #[test]
    fn a_write_hides_only_what_it_covers() {
        let met =
            conflicts(&[(0, 0, 8, true), (1, 0, 4, true), (2, 0, 4, false), (2, 4, 4, false)]);
        assert_eq!(met[2..], [[1], [0]]);
    }

    #[test]
    fn wide_accesses_meet_narrow_ones_in_either_order() {
        let met = conflicts(&[(0, 9000, 1, false), (1, 0, 1 << 30, true), (0, 1 << 29, 1, false)]);
        assert_eq!(met[1..], [[0], [1]]);
    }
}
