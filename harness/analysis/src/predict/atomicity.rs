//! Atomicity violations: another thread's operations between two that a thread does in a row.
//!
//! The patterns are the seven of Table I in Li, Yi and Huang, "VeriFix: Verifying Your Fix Towards
//! An Atomicity Violation", with the local operations outside and the remote ones in brackets:
//!
//! | One variable | Two variables |
//! |---|---|
//! | R \[W\] R, W \[R\] W, W \[W\] R, R \[W\] W | W \[W W\] W, W \[R R\] W, R \[W W\] R |
//!
//! They are those in which each local operation conflicts with a remote one, and that is the rule
//! used here. It adds mixed patterns, and covers read-modify-writes and critical sections, which
//! count as writes. A lost wake-up is R \[W W\] R: check, set, notify, wait.

use racefuzz_core::candidate::{Candidate, CandidateKind, CandidateStep, Link};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::conflicts::EventId;
use super::hybrid::{self, Windows};
use super::{Observed, Prediction};

/// How many conflicting events are tried for each local one, the most promising first.
const PARTNERS: usize = 6;

/// The remote events that conflict with each event, with the promise of each pair.
type Partners = FxHashMap<EventId, SmallVec<[(EventId, f32); PARTNERS]>>;

pub(super) fn predict(observed: &Observed<'_>, windows: &Windows) -> Vec<Prediction> {
    let partners = partners(observed);
    let mut closings: Vec<EventId> = partners.keys().copied().collect();
    closings.sort_unstable();
    let mut places: FxHashMap<u64, usize> = FxHashMap::default();
    let mut predictions: Vec<Prediction> = Vec::new();
    for second in closings {
        let Some(first) = windows.opening(second) else { continue };
        for &(against_first, a) in &partners[&first] {
            for &(against_second, b) in &partners[&second] {
                let Some(pattern) =
                    Pattern::new(observed, [first, second], [against_first, against_second])
                else {
                    continue;
                };
                let identity = observed.identity(CandidateKind::Atomicity, &pattern.events());
                match places.get(&identity) {
                    Some(&place) => predictions[place].seen |= pattern.is_seen(),
                    None => {
                        places.insert(identity, predictions.len());
                        predictions.push(pattern.prediction(observed, identity, a.min(b).min(1.0)));
                    }
                }
            }
        }
    }
    predictions
}

fn partners(observed: &Observed<'_>) -> Partners {
    let mut partners = Partners::default();
    for pair in observed.conflicts.pairs.iter().filter(|pair| hybrid::matters(observed, pair)) {
        let promise = hybrid::promise(observed, pair);
        for (local, remote) in [(pair.earlier, pair.later), (pair.later, pair.earlier)] {
            let kept = partners.entry(local).or_default();
            if kept.len() < PARTNERS {
                kept.push((remote, promise));
            } else if let Some(worst) = kept.iter_mut().find(|(_, other)| *other < promise) {
                *worst = (remote, promise);
            }
        }
    }
    partners
}

/// Two local events, and the remote event that conflicts with each.
struct Pattern {
    local: [EventId; 2],
    /// The same twice, for one variable.
    remote: [EventId; 2],
}

impl Pattern {
    fn new(observed: &Observed<'_>, local: [EventId; 2], remote: [EventId; 2]) -> Option<Self> {
        let one_variable = observed.event(local[0]).op.overlaps(&observed.event(local[1]).op);
        let one_thread = observed.event(remote[0]).actor == observed.event(remote[1]).actor;
        (one_thread && one_variable == (remote[0] == remote[1])).then_some(Self { local, remote })
    }

    /// The events in the order of the violation. The remote ones keep their thread's order.
    fn events(&self) -> SmallVec<[EventId; 4]> {
        let [a, b] = self.remote;
        let mut events = SmallVec::from([self.local[0], a.min(b), a.max(b), self.local[1]]);
        events.dedup();
        events
    }

    fn is_seen(&self) -> bool {
        self.events().is_sorted()
    }

    fn prediction(&self, observed: &Observed<'_>, identity: u64, promise: f32) -> Prediction {
        let events = self.events();
        let index_of = |id| events.iter().position(|&other| other == id).unwrap_or(0) as u8;
        let step = |&id: &EventId| {
            let link = match id {
                _ if id == self.remote[0] => Link::Conflicts(0),
                _ if id == self.local[1] => Link::Conflicts(index_of(self.remote[1])),
                _ => Link::None,
            };
            CandidateStep { link, ..observed.step(id, self.remote.contains(&id).into()) }
        };
        Prediction {
            shape: CandidateKind::Atomicity,
            candidate: Candidate::new(events.iter().map(step).collect()),
            statements: events.iter().map(|&id| observed.statement(id)).collect(),
            identity,
            hold: observed.point(self.local[1]),
            promise,
            seen: self.is_seen(),
        }
    }
}
