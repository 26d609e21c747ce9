//! Lock cycles: Algorithm 1 of Li, Yi and Huang, "VeriFix: Verifying Your Fix Towards An Atomicity
//! Violation".
//!
//! An edge of the lock-event graph is a thread that holds one lock and asks for another. A cycle is
//! unsafe if its threads are distinct and hold no common gate lock. Beyond the paper, locks may be
//! shared, and edges that a spawn or a join orders are never in one cycle.
//!
//! Each cycle gives two candidates. One holds each thread before its closing acquisition. That can
//! thrash: a thread held there keeps its first lock, which another may need on the way to its own
//! place. So the other first gathers all the threads before their first locks.

use racefuzz_core::candidate::{Candidate, CandidateKind, CandidateStep, Link};
use racefuzz_core::engine::OpKind;
use racefuzz_core::symbols::LockMode;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::conflicts::{EventId, Held, Nesting, exclude};
use super::{Observed, Prediction};

/// The promise of a cycle. Few are predicted, and each that closes is a bug.
const CYCLE: f32 = 50.0;

/// Cycles can be exponentially many, so the search visits at most this many edges.
const SEARCH_BUDGET: u32 = 100_000;

/// The longest cycle that fits a candidate, at two steps a thread.
const MAX_LENGTH: usize = Candidate::MAX_STEPS / 2;

/// An edge of a cycle, with the hold that the edge before it waits for.
type Edge<'a> = (&'a Nesting, Held);

struct Strategy<'a> {
    observed: &'a Observed<'a>,
    /// The edges that leave each lock.
    holding: FxHashMap<u64, Vec<Edge<'a>>>,
    path: Vec<Edge<'a>>,
    budget: u32,
    reported: FxHashSet<u64>,
    predictions: Vec<Prediction>,
}

pub(super) fn predict(observed: &Observed<'_>) -> Vec<Prediction> {
    // A loop repeats its edges. The first two and one later of each are enough.
    let mut distinct = FxHashSet::default();
    let is_new = |nesting: &&Nesting| {
        let request = observed.event(nesting.request);
        let locks: SmallVec<[u64; 2]> = nesting.held.iter().map(|held| held.lock).collect();
        distinct.insert((request.actor, observed.point(nesting.request), request.op.address, locks))
    };
    let nestings = observed.conflicts.nestings.iter().filter(is_new);
    let edges: Vec<Edge<'_>> = nestings
        .flat_map(|nesting| nesting.held.iter().map(move |held| (nesting, *held)))
        .collect();
    let mut search = Strategy {
        observed,
        holding: FxHashMap::default(),
        path: Vec::new(),
        budget: SEARCH_BUDGET,
        reported: FxHashSet::default(),
        predictions: Vec::new(),
    };
    edges.iter().for_each(|edge| search.holding.entry(edge.1.lock).or_default().push(*edge));
    edges.into_iter().for_each(|edge| search.extend(edge));
    search.predictions
}

impl<'a> Strategy<'a> {
    /// Finds the cycles that continue the path by `edge`.
    fn extend(&mut self, edge: Edge<'a>) {
        self.path.push(edge);
        let wanted = self.observed.event(edge.0.request).op.address;
        if self.path.len() > 1 && self.waits_for(edge.0, self.path[0].1) {
            self.report();
        } else if self.path.len() < MAX_LENGTH {
            for index in 0..self.holding.get(&wanted).map_or(0, Vec::len) {
                let Some(left) = self.budget.checked_sub(1) else { break };
                self.budget = left;
                let next = self.holding[&wanted][index];
                // Each cycle is found from its earliest request only.
                if next.0.request > self.path[0].0.request
                    && self.waits_for(edge.0, next.1)
                    && self.path.iter().all(|(other, _)| self.can_coincide(other, next.0))
                {
                    self.extend(next);
                }
            }
        }
        self.path.pop();
    }

    fn waits_for(&self, nesting: &Nesting, held: Held) -> bool {
        let request = &self.observed.event(nesting.request).op;
        let shares =
            request.kind == OpKind::Lock(LockMode::Shared) && held.mode == LockMode::Shared;
        request.address == held.lock && !shares
    }

    fn can_coincide(&self, a: &Nesting, b: &Nesting) -> bool {
        let thread = |nesting: &Nesting| self.observed.event(nesting.request).actor;
        let precedes = |a: &Nesting, b: &Nesting| b.clock.knows(thread(a), a.request);
        thread(a) != thread(b) && !exclude(&a.held, &b.held) && !precedes(a, b) && !precedes(b, a)
    }

    fn report(&mut self) {
        let observed = self.observed;
        let openings: Vec<EventId> = self.path.iter().map(|(_, held)| held.request).collect();
        let closings: Vec<EventId> = self.path.iter().map(|(nesting, _)| nesting.request).collect();
        let direct = ring(observed, &closings);
        let steps = [meeting(observed, &openings), meeting(observed, &closings)].concat();
        let gathered = Prediction {
            candidate: ending_in_ring(steps, closings.len()),
            identity: observed.identity(CandidateKind::Deadlock, &[openings, closings].concat()),
            promise: CYCLE * 0.9,
            ..direct.clone()
        };
        let is_new = |prediction: &Prediction| self.reported.insert(prediction.identity);
        self.predictions.extend([direct, gathered].into_iter().filter(is_new));
    }
}

/// The cycle in which each thread waits at one of the requests `closings`.
pub(super) fn ring(observed: &Observed<'_>, closings: &[EventId]) -> Prediction {
    let mut statements: SmallVec<_> = closings.iter().map(|&id| observed.statement(id)).collect();
    statements.sort_unstable();
    Prediction {
        shape: CandidateKind::Deadlock,
        candidate: ending_in_ring(meeting(observed, closings), closings.len()),
        statements,
        identity: observed.identity(CandidateKind::Deadlock, closings),
        hold: observed.point(closings[0]),
        promise: CYCLE,
        seen: false,
    }
}

fn meeting(observed: &Observed<'_>, events: &[EventId]) -> Vec<CandidateStep> {
    let step = |(party, &id): (u8, &EventId)| CandidateStep {
        adjacent: party > 0,
        ..observed.step(id, party)
    };
    (0..).zip(events).map(step).collect()
}

/// `steps`, of which the last `threads` must be a ring.
fn ending_in_ring(mut steps: Vec<CandidateStep>, threads: usize) -> Candidate {
    let count = steps.len();
    steps[count - 1].link = Link::ClosesRing((count - threads) as u8);
    Candidate::new(steps)
}
