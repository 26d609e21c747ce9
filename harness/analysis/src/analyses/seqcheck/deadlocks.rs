//! Deadlocks among any number of threads: cycles of the lock graph, each then checked.
//!
//! Acquisitions by one thread at one location, of one lock and under the same locks, are one edge.
//! A cycle's threads are distinct and hold no lock in common. Short cycles are tried first.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::index::Index;
use super::search::Reach;
use super::{Feasibility, SeqCheck};
use crate::analyses::stream::Hold;
use crate::analyses::witness::Claim;
use crate::analyses::{Finding, Findings};
use crate::recording::{Event, Location};

/// How many choices of an acquisition for each edge are tried for a cycle.
const CHOICES: usize = 64;

const MAX_DEADLOCKS: usize = 1000;

struct Edge {
    wanted: Event,
    held: SmallVec<[Event; 4]>,
    instances: Vec<u32>,
}

impl Edge {
    fn waits_for(&self, other: &Self) -> bool {
        other.held.iter().any(|held| held.excludes(&self.wanted))
    }

    fn can_coincide(&self, other: &Self) -> bool {
        self.wanted.thread != other.wanted.thread
            && !self.held.iter().any(|a| other.held.iter().any(|b| a.excludes(b)))
    }
}

struct Cycles<'a, 'b> {
    seqcheck: &'a mut SeqCheck<'b>,
    edges: &'a [Edge],
    /// For each lock, the edges that hold it.
    holding: &'a FxHashMap<u32, Vec<usize>>,
    path: Vec<usize>,
    /// Whether some path has had the length that is being looked for.
    may_be_longer: bool,
    /// By locks and locations, whether a witness was found. Refuted cycles are absent.
    outcomes: FxHashMap<Vec<(u32, Location)>, bool>,
    /// Those that deserve a wider search.
    undecided: Vec<Vec<u32>>,
    found: Vec<Finding>,
}

pub(super) fn find(seqcheck: &mut SeqCheck<'_>, findings: &mut Findings) {
    let edges = edges(&seqcheck.index);
    let mut holding: FxHashMap<u32, Vec<usize>> = FxHashMap::default();
    for (place, edge) in edges.iter().enumerate() {
        edge.held.iter().for_each(|held| holding.entry(held.object).or_default().push(place));
    }
    let (path, outcomes, undecided, found) = Default::default();
    let (edges, holding, may_be_longer) = (&edges, &holding, true);
    let mut cycles =
        Cycles { seqcheck, edges, holding, path, may_be_longer, outcomes, undecided, found };
    let mut length = 1;
    while std::mem::take(&mut cycles.may_be_longer) {
        length += 1;
        (0..edges.len()).for_each(|edge| cycles.extend(edge, length));
    }
    let mut undecided = std::mem::take(&mut cycles.undecided);
    undecided.retain(|stuck| !cycles.decide(stuck, Reach::Whole));
    for stuck in undecided {
        cycles.outcomes.entry(cycles.key(&stuck)).or_insert(false);
    }
    let open = cycles.outcomes.values().filter(|&&is_found| !is_found).count();
    if cycles.must_stop() {
        findings.limits.push("the search for deadlocks stopped at its limit".to_owned());
    } else if open > 0 {
        findings.limits.push(format!("lock cycles that were left undecided: {open}"));
    }
    findings.deadlocks = cycles.found;
}

/// The edges that may be on a cycle.
fn edges(index: &Index<'_>) -> Vec<Edge> {
    let nested = (0..).zip(index.events).filter(|(_, event)| event.op.blocks());
    let nested = nested.filter(|&(id, _)| index.held_at(id).next().is_some());
    let held = |id| index.held_at(id).map(|acquire| *index.event(acquire));

    // Peel off the locks that nothing leads to. What is left is on a cycle, or after one.
    let mut successors: FxHashMap<u32, FxHashSet<u32>> = FxHashMap::default();
    let mut predecessors: FxHashMap<u32, usize> = FxHashMap::default();
    for (id, event) in nested.clone() {
        for held in held(id) {
            let is_new = successors.entry(held.object).or_default().insert(event.object);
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
        let mut holds: SmallVec<[Hold; 4]> = held(id).map(|held| Hold::of(&held)).collect();
        holds.sort_unstable();
        let key = (event.thread, event.location, Hold::of(event), holds);
        let place = *places.entry(key).or_insert_with(|| {
            edges.push(Edge { wanted: *event, held: held(id).collect(), instances: Vec::new() });
            edges.len() - 1
        });
        edges[place].instances.push(id);
    }
    edges
}

impl Cycles<'_, '_> {
    fn must_stop(&self) -> bool {
        self.seqcheck.is_spent() || self.found.len() >= MAX_DEADLOCKS
    }

    /// Tries the cycles of `length` edges that continue the path by `place`.
    fn extend(&mut self, place: usize, length: usize) {
        let (edges, holding) = (self.edges, self.holding);
        self.path.push(place);
        if self.path.len() == length {
            self.may_be_longer = true;
            if edges[place].waits_for(&edges[self.path[0]]) {
                self.try_cycle();
            }
        } else {
            // Each cycle is found from its first edge only.
            let holders = holding.get(&edges[place].wanted.object).map_or(&[][..], |list| list);
            for &next in &holders[holders.partition_point(|&next| next <= self.path[0])..] {
                self.seqcheck.budget.spend(2 * self.path.len());
                if self.must_stop() {
                    break;
                } else if edges[place].waits_for(&edges[next])
                    && self.path.iter().all(|&other| edges[other].can_coincide(&edges[next]))
                {
                    self.extend(next, length);
                }
            }
        }
        self.path.pop();
    }

    fn try_cycle(&mut self) {
        let lists: Vec<_> = self.path.iter().map(|&edge| &self.edges[edge].instances[..]).collect();
        let (choices, is_all) = choices(&lists);
        self.seqcheck.budget.spend(8 * choices.len() * lists.len());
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

    /// Returns whether there is nothing more to learn of `stuck`.
    fn decide(&mut self, stuck: &[u32], reach: Reach) -> bool {
        let key = self.key(stuck);
        if self.must_stop() || self.outcomes.get(&key) == Some(&true) {
            return true;
        }
        match self.seqcheck.decide(&Claim { stuck: stuck.to_vec(), ..Claim::default() }, reach) {
            Feasibility::Feasible(witness) => {
                self.outcomes.insert(key, true);
                self.found.push(self.seqcheck.witnessed(stuck, witness));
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
