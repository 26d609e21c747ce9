//! Atomicity violations: another thread's accesses between two that a thread makes close together.
//!
//! The paper checks one pattern. Here all [seven](crate::atomicity) are.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::index::Index;
use super::search::Reach;
use super::{Feasibility, SeqCheck};
use crate::analyses::Findings;
use crate::analyses::witness::Claim;
use crate::atomicity::pattern;
use crate::budget::Budget;
use crate::dense::Dense;
use crate::trace::{Names, Space};

/// How many of a thread's events may separate its two accesses, as in the paper's experiments.
const DISTANCE: u32 = 100;

/// How many accesses to a variable, on each side, are looked at for one that could intrude.
const NEIGHBOURS: usize = 32;

/// How often the same variables and locations are tried.
const TRIES: u8 = 4;

const MAX_VIOLATIONS: usize = 1000;

/// The accesses of a violation, in its order.
type Sequence = SmallVec<[u32; 4]>;

pub(super) fn find(
    seqcheck: &mut SeqCheck<'_>,
    budget: &Budget,
    names: &Names,
    findings: &mut Findings,
) {
    let mut accesses = Accesses::default();
    let count = seqcheck.index.events.len() as u32;
    for id in (0..count).filter(|&id| seqcheck.index.is_contended(id)) {
        let variable = seqcheck.index.event(id).object;
        if !names.name(Space::Variable, variable).starts_with(Names::INTERNAL) {
            accesses.0.at(variable).push(id);
        }
    }
    let found = &mut findings.atomicity_violations;
    let mut tries: FxHashMap<SmallVec<[_; 4]>, u8> = FxHashMap::default();
    for last in 0..count {
        if !accesses.has(&seqcheck.index, last) {
            continue;
        }
        budget.spend(NEIGHBOURS * DISTANCE as usize / 4);
        for sequence in accesses.ending_at(&seqcheck.index, last) {
            if budget.is_spent() || found.len() == MAX_VIOLATIONS {
                break;
            }
            let events = sequence.iter().map(|&id| seqcheck.index.event(id));
            let key = events.map(|event| (event.writes(), event.object, event.location));
            let tries = tries.entry(key.collect()).or_default();
            if *tries < TRIES {
                *tries += 1;
                let claim = Claim { sequence: sequence.to_vec(), ..Claim::default() };
                if let Feasibility::Feasible(witness) = seqcheck.decide(&claim, Reach::Near, budget)
                {
                    *tries = TRIES;
                    found.push(seqcheck.witnessed(&sequence, witness));
                }
            }
        }
        if budget.is_spent() || found.len() == MAX_VIOLATIONS {
            let limit = format!("atomicity was checked only up to event {} of {count}", last + 1);
            return findings.limits.push(limit);
        }
    }
}

/// For each of the program's variables on which threads conflict, its accesses.
#[derive(Default)]
struct Accesses(Dense<Vec<u32>>);

impl Accesses {
    /// Whether the event `id` is one of these accesses.
    fn has(&self, index: &Index<'_>, id: u32) -> bool {
        index.is_contended(id)
            && self.0.get(index.event(id).object).is_some_and(|all| !all.is_empty())
    }

    /// The sequences that fit a pattern, end with `last`, and are not plainly kept out by a lock.
    fn ending_at(&self, index: &Index<'_>, last: u32) -> Vec<Sequence> {
        let variable = |id| index.event(id).object;
        let mut sequences: Vec<Sequence> = Vec::new();
        let mut earlier = self.nearby(index, last, false);
        if let Some(first) = earlier.clone().find(|&id| variable(id) == variable(last)) {
            sequences.extend(self.intruders(index, first).map(|id| smallvec![first, id, last]));
        }
        if let Some(first) = earlier.next().filter(|&id| variable(id) != variable(last)) {
            for remote in self.intruders(index, first) {
                for is_later in [true, false] {
                    let other = self
                        .nearby(index, remote, is_later)
                        .find(|&id| variable(id) == variable(last));
                    let both =
                        other.map(|id| smallvec![first, id.min(remote), id.max(remote), last]);
                    sequences.extend(both);
                }
            }
        }
        sequences.retain(|sequence| {
            let guards = index.held_at(last).filter(|&acquire| acquire < sequence[0]);
            let is_kept_out =
                |acquire| guards.clone().any(|g| index.event(g).excludes(index.event(acquire)));
            pattern(sequence.iter().map(|&id| index.event(id).writes())).is_some()
                && !sequence[1..sequence.len() - 1]
                    .iter()
                    .flat_map(|&id| index.held_at(id))
                    .any(is_kept_out)
        });
        sequences
    }

    /// Each other thread's nearest read and write of the variable of `access`, on each side of it.
    fn intruders(&self, index: &Index<'_>, access: u32) -> impl Iterator<Item = u32> {
        let all = self.0.get(index.event(access).object).map_or(&[][..], |all| all);
        let (before, after) = all.split_at(all.partition_point(|&id| id < access));
        let sides = after.iter().take(NEIGHBOURS).chain(before.iter().rev().take(NEIGHBOURS));
        let mut seen = SmallVec::<[_; 16]>::new();
        sides.copied().filter(move |&id| {
            let kind = (index.event(id).thread, index.event(id).writes(), id < access);
            let is_new = index.thread(id) != index.thread(access) && !seen.contains(&kind);
            seen.extend(is_new.then_some(kind));
            is_new
        })
    }

    /// The accesses of the thread of `id` that are close after or before it, nearest first. They end
    /// where the thread waits for another, since there it means the other to come between.
    fn nearby(
        &self,
        index: &Index<'_>,
        id: u32,
        is_later: bool,
    ) -> impl Iterator<Item = u32> + Clone {
        let (events, position) = (&index.threads[index.thread(id)], index.position(id));
        let at = move |step| {
            let near = if is_later { position + step } else { position.checked_sub(step)? };
            let later = *events.get((near + u32::from(!is_later)) as usize)?;
            (!self.waits(index, later)).then(|| events[near as usize])
        };
        (1..=DISTANCE).map_while(at).filter(|&id| self.has(index, id))
    }

    /// Whether the event comes after a join or a notification, or hears from another thread through
    /// a synchronisation primitive.
    fn waits(&self, index: &Index<'_>, id: u32) -> bool {
        let is_internal = index.is_contended(id) && !self.has(index, id);
        !index.awaited(id).is_empty()
            || is_internal
                && index.partner(id).is_some_and(|write| index.thread(write) != index.thread(id))
    }
}
