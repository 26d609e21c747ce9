//! Deadlocks among any number of threads: each [lock cycle](crate::lock_cycles) is checked, the
//! shortest first.
//!
//! Acquisitions by one thread at one location, of one lock and under the same locks, are one edge.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::index::Index;
use super::search::Reach;
use super::{Feasibility, SeqCheck};
use crate::analyses::witness::Claim;
use crate::analyses::{Finding, Findings};
use crate::lock_cycles::{LockGraph, Request};
use crate::trace::{Location, Thread};
use crate::{Budget, Hold};

/// How many choices of an acquisition for each edge are tried for a cycle.
const CHOICES: usize = 64;

const MAX_DEADLOCKS: usize = 1000;

struct Edge {
    thread: Thread,
    wanted: Hold,
    held: SmallVec<[Hold; 4]>,
    /// The acquisitions that it stands for.
    instances: Vec<u32>,
}

impl Request for Edge {
    fn thread(&self) -> usize {
        self.thread.into()
    }

    fn wanted(&self) -> Hold {
        self.wanted
    }

    fn held(&self) -> impl Iterator<Item = Hold> {
        self.held.iter().copied()
    }
}

/// What is known of the cycles so far.
struct Cycles<'a, 'b> {
    seqcheck: &'a mut SeqCheck<'b>,
    budget: &'a Budget,
    /// For each cycle's locks and locations, whether a witness was found. Refuted cycles are absent.
    outcomes: FxHashMap<Vec<(u32, Location)>, bool>,
    /// The choices of acquisitions that deserve a wider search.
    undecided: Vec<Vec<u32>>,
    found: Vec<Finding>,
}

pub(super) fn find(seqcheck: &mut SeqCheck<'_>, budget: &Budget, findings: &mut Findings) {
    let edges = edges(&seqcheck.index);
    let graph = LockGraph::new(&edges);
    let (outcomes, undecided, found) = Default::default();
    let mut cycles = Cycles { seqcheck, budget, outcomes, undecided, found };
    let mut length = 2;
    while graph.cycles(length..=length, budget, |cycle| cycles.try_cycle(cycle)) {
        length += 1;
    }
    for stuck in std::mem::take(&mut cycles.undecided) {
        if !cycles.decide(&stuck, Reach::Whole) {
            cycles.outcomes.entry(cycles.key(&stuck)).or_insert(false);
        }
    }
    let open = cycles.outcomes.values().filter(|&&is_found| !is_found).count();
    if budget.is_spent() {
        findings.limits.push("the search for deadlocks stopped at its limit".to_owned());
    } else if open > 0 {
        findings.limits.push(format!("lock cycles that were left undecided: {open}"));
    }
    findings.deadlocks = cycles.found;
}

/// The edges that may be on a cycle.
fn edges(index: &Index<'_>) -> Vec<Edge> {
    let nested = (0..).zip(index.events).filter(|(_, event)| event.blocks());
    let nested = nested.filter(|&(id, _)| index.held_at(id).next().is_some());
    let held = |id| index.held_at(id).map(|acquire| index.event(acquire).hold());

    // Peel off the locks that nothing leads to. What is left is on a cycle, or after one.
    let mut successors: FxHashMap<u32, FxHashSet<u32>> = FxHashMap::default();
    let mut predecessors: FxHashMap<u32, usize> = FxHashMap::default();
    for (id, event) in nested.clone() {
        for held in held(id) {
            let is_new = successors.entry(held.lock()).or_default().insert(event.object);
            *predecessors.entry(event.object).or_default() += usize::from(is_new);
        }
    }
    let mut free: Vec<u32> = successors.keys().copied().collect();
    free.retain(|lock| !predecessors.contains_key(lock));
    while let Some(lock) = free.pop() {
        for next in successors.remove(&lock).into_iter().flatten() {
            let left = predecessors.entry(next).and_modify(|left| *left -= 1).or_default();
            free.extend((*left == 0).then_some(next));
        }
    }

    let (mut edges, mut places) = (Vec::new(), FxHashMap::default());
    for (id, event) in nested.filter(|(_, event)| successors.contains_key(&event.object)) {
        let mut held: SmallVec<[Hold; 4]> = held(id).collect();
        held.sort_unstable();
        let (thread, wanted) = (event.thread, event.hold());
        let key = (thread, event.location, wanted, held);
        let place = *places.entry(key).or_insert_with_key(|(.., held)| {
            edges.push(Edge { thread, wanted, held: held.clone(), instances: Vec::new() });
            edges.len() - 1
        });
        edges[place].instances.push(id);
    }
    edges
}

impl Cycles<'_, '_> {
    fn try_cycle(&mut self, cycle: &[&Edge]) {
        let lists: Vec<_> = cycle.iter().map(|edge| &edge.instances[..]).collect();
        let (choices, is_all) = choices(&lists);
        self.budget.spend(8 * choices.len() * lists.len());
        if !is_all {
            self.outcomes.entry(self.key(&choices[0])).or_insert(false);
        }
        for stuck in choices {
            if !self.decide(&stuck, Reach::Near) {
                self.undecided.push(stuck);
            }
        }
    }

    fn key(&self, stuck: &[u32]) -> Vec<(u32, Location)> {
        let events = stuck.iter().map(|&id| self.seqcheck.index.event(id));
        let mut key: Vec<_> = events.map(|event| (event.object, event.location)).collect();
        key.sort_unstable();
        key
    }

    /// Asks whether threads can all get to the acquisitions `stuck`. Returns whether there is
    /// nothing more to learn of them.
    fn decide(&mut self, stuck: &[u32], reach: Reach) -> bool {
        let key = self.key(stuck);
        if self.budget.is_spent() || self.outcomes.get(&key) == Some(&true) {
            return true;
        }
        let claim = Claim { stuck: stuck.to_vec(), ..Claim::default() };
        match self.seqcheck.decide(&claim, reach, self.budget) {
            Feasibility::Feasible(witness) => {
                self.outcomes.insert(key, true);
                self.found.push(self.seqcheck.witnessed(stuck, witness));
                if self.found.len() == MAX_DEADLOCKS {
                    self.budget.exhaust();
                }
                true
            }
            answer => answer == Feasibility::Infeasible,
        }
    }
}

/// Choices of one event from each list, and whether they are all there are. If those are too many,
/// these are the ones that lie around events spread over the shortest list.
fn choices(lists: &[&[u32]]) -> (Vec<Vec<u32>>, bool) {
    let count = lists.iter().fold(1usize, |count, list| count.saturating_mul(list.len()));
    if count <= CHOICES {
        let nth = |mut number: usize| {
            let digit = |list: &&[u32]| {
                let event = list[number % list.len()];
                number /= list.len();
                event
            };
            lists.iter().map(digit).collect()
        };
        return ((0..count).map(nth).collect(), true);
    }
    let shortest = lists.iter().copied().min_by_key(|list| list.len()).unwrap_or_default();
    let mut choices = vec![lists.iter().map(|list| list[0]).collect()];
    for &anchor in shortest.iter().step_by(shortest.len().div_ceil(CHOICES / 2)) {
        let before = |list: &&[u32]| list[list.partition_point(|&id| id <= anchor).max(1) - 1];
        let after =
            |list: &&[u32]| list[list.partition_point(|&id| id < anchor).min(list.len() - 1)];
        choices.extend([lists.iter().map(before).collect(), lists.iter().map(after).collect()]);
    }
    choices.dedup();
    (choices, false)
}
