//! Candidates for the [lock cycles](crate::lock_cycles) of a run.
//!
//! Each cycle gives two. The *direct* one postpones each actor before its closing acquisition. That
//! can thrash: an actor postponed there keeps its first lock, which another may need on the way to
//! its own place. So the *gathered* one first brings all the actors to just before their first
//! locks.

use racefuzz_core::candidate::{Candidate, CandidateKind, CandidateStep, Link};
use rustc_hash::FxHashSet;

use super::conflicts::Nesting;
use super::{Observed, Prediction};
use crate::lock_cycles::{LockGraph, Request};
use crate::trace::EventId;
use crate::{Budget, Hold};

/// The priority of a cycle. Few are predicted, and each that closes is a bug.
const CYCLE: f32 = 50.0;

/// The steps that the search for cycles may take in one run.
const SEARCH_STEPS: u64 = 400_000;

/// The longest cycle that fits a candidate, at two steps an actor.
const MAX_LENGTH: usize = Candidate::MAX_STEPS / 2;

impl Request for Nesting {
    fn thread(&self) -> usize {
        self.actor.index()
    }

    fn wanted(&self) -> Hold {
        self.wanted
    }

    fn held(&self) -> impl Iterator<Item = Hold> {
        self.held.iter().map(|section| section.hold)
    }

    fn precedes(&self, other: &Self) -> bool {
        other.clock.knows(self.actor, self.request.0)
    }
}

pub(super) fn predict(observed: &Observed<'_>) -> Vec<Prediction> {
    let mut cycles = Vec::new();
    let graph = LockGraph::new(&observed.conflicts.nestings);
    graph.cycles(2..=MAX_LENGTH, &Budget::new(SEARCH_STEPS), |cycle| {
        let closings: Vec<_> = cycle.iter().map(|nesting| nesting.request).collect();
        cycles.push((openings(cycle), closings));
    });
    // Predictions come in the order of the run, also where one request is in several cycles.
    cycles.sort_by_key(|(openings, closings)| (closings[0], openings[0]));

    let both = |(openings, closings): (Vec<EventId>, Vec<EventId>)| {
        let direct = direct(observed, &closings);
        let steps = [adjacent(observed, &openings), adjacent(observed, &closings)].concat();
        let gathered = Prediction {
            candidate: ending_in_ring(steps, closings.len()),
            identity: observed.identity(CandidateKind::Deadlock, &[openings, closings].concat()),
            priority: CYCLE * 0.9,
            ..direct.clone()
        };
        [direct, gathered]
    };
    let mut identities = FxHashSet::default();
    cycles.into_iter().flat_map(both).filter(|it| identities.insert(it.identity)).collect()
}

/// For each nesting of `cycle`, the request that got the lock which the one before it waits for.
fn openings(cycle: &[&Nesting]) -> Vec<EventId> {
    let waiters = cycle.iter().cycle().skip(cycle.len() - 1);
    let opening = |(holder, waiter): (&&Nesting, &&Nesting)| {
        let awaited = holder.held.iter().find(|section| section.hold.excludes(waiter.wanted));
        EventId(awaited.expect("each request of a cycle waits for the next").acquire)
    };
    cycle.iter().zip(waiters).map(opening).collect()
}

/// The direct candidate for the cycle in which each actor waits at one of the requests `closings`.
pub(super) fn direct(observed: &Observed<'_>, closings: &[EventId]) -> Prediction {
    Prediction {
        kind: CandidateKind::Deadlock,
        candidate: ending_in_ring(adjacent(observed, closings), closings.len()),
        statements: observed.statements(closings),
        identity: observed.identity(CandidateKind::Deadlock, closings),
        postponed_at: observed.point(closings[0]),
        priority: CYCLE,
        seen: false,
    }
}

/// The steps that have an actor at each of `events` at the same time.
fn adjacent(observed: &Observed<'_>, events: &[EventId]) -> Vec<CandidateStep> {
    let step = |(party, &id): (u8, &EventId)| CandidateStep {
        adjacent: party > 0,
        ..observed.step(id, party)
    };
    (0..).zip(events).map(step).collect()
}

/// The candidate of `steps`, of which the last `length` must wait for each other.
fn ending_in_ring(mut steps: Vec<CandidateStep>, length: usize) -> Candidate {
    let count = steps.len();
    steps[count - 1].link = Link::ClosesRing((count - length) as u8);
    Candidate::new(steps)
}
