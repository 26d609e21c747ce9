//! Candidates for [atomicity violations](crate::atomicity). The two local events are those that open
//! and close a [window](Windows).

use racefuzz_core::candidate::{Candidate, CandidateKind, CandidateStep, Link};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::races::{self, Windows};
use super::{Observed, Prediction};
use crate::atomicity::Interleaving;
use crate::trace::EventId;

/// How many conflicting events are tried for each local one. Those of highest priority are kept.
const PARTNERS: usize = 6;

/// The remote events that conflict with each event, with the priority of each pair.
type Partners = FxHashMap<EventId, SmallVec<[(EventId, f32); PARTNERS]>>;

pub(super) fn predict(observed: &Observed<'_>, windows: &Windows) -> Vec<Prediction> {
    let partners = partners(observed);
    let mut closings: Vec<EventId> = partners.keys().copied().collect();
    closings.sort_unstable();
    let mut places: FxHashMap<u64, usize> = FxHashMap::default();
    let mut predictions: Vec<Prediction> = Vec::new();
    for second in closings {
        let Some(first) = windows.opening(second) else { continue };
        let [of_first, of_second] = [first, second].map(|local| &partners[&local]);
        for &(against_first, a) in of_first {
            for &(against_second, b) in of_second {
                let remote = [against_first, against_second];
                let Some(violation) = violation(observed, [first, second], remote) else {
                    continue;
                };
                let events = violation.events();
                let identity = observed.identity(CandidateKind::Atomicity, &events);
                let place = *places.entry(identity).or_insert_with(|| {
                    predictions.push(Prediction {
                        kind: CandidateKind::Atomicity,
                        candidate: candidate(observed, violation),
                        statements: events.iter().map(|&id| observed.statement(id)).collect(),
                        identity,
                        postponed_at: observed.point(second),
                        priority: a.min(b).min(1.0),
                        seen: false,
                    });
                    predictions.len() - 1
                });
                predictions[place].seen |= events.is_sorted();
            }
        }
    }
    predictions
}

fn partners(observed: &Observed<'_>) -> Partners {
    let mut partners = Partners::default();
    for pair in observed.conflicts.pairs.iter().filter(|pair| races::matters(observed, pair)) {
        let priority = races::priority(observed, pair);
        for (local, remote) in [(pair.earlier, pair.later), (pair.later, pair.earlier)] {
            let kept = partners.entry(local).or_default();
            if kept.len() < PARTNERS {
                kept.push((remote, priority));
            } else if let Some(worst) = kept.iter_mut().find(|(_, other)| *other < priority) {
                *worst = (remote, priority);
            }
        }
    }
    partners
}

/// The violation by these events. As in the paper's patterns, it takes one remote event on one
/// variable, and two on two.
fn violation(
    observed: &Observed<'_>,
    local: [EventId; 2],
    remote: [EventId; 2],
) -> Option<Interleaving<EventId>> {
    let op = |id| &observed.event(id).op;
    if op(local[0]).overlaps(op(local[1])) != (remote[0] == remote[1]) {
        return None;
    }
    Interleaving::new(
        local,
        remote,
        |id| observed.event(id).actor,
        |a, b| op(a).conflicts_with(op(b)),
    )
}

fn candidate(observed: &Observed<'_>, violation: Interleaving<EventId>) -> Candidate {
    let (events, Interleaving { local, remote }) = (violation.events(), violation);
    let index_of = |id| events.iter().position(|&other| other == id).unwrap_or(0) as u8;
    let step = |&id: &EventId| {
        let link = match id {
            _ if id == remote[0] => Link::Conflicts(0),
            _ if id == local[1] => Link::Conflicts(index_of(remote[1])),
            _ => Link::None,
        };
        CandidateStep { link, ..observed.step(id, remote.contains(&id).into()) }
    };
    Candidate::new(events.iter().map(step).collect())
}
