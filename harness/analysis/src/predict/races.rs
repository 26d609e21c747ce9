//! Racing pairs: phase 1 of RaceFuzzer, with each pair ranked and given in both orders.

use racefuzz_core::candidate::{Candidate, CandidateKind, Link};
use racefuzz_core::engine::{ActorId, OpKind, Ordering};
use racefuzz_core::races::Synchronisation;
use racefuzz_core::symbols::Statement;
use racefuzz_core::trace::Effect;
use rustc_hash::{FxHashMap, FxHashSet};

use super::conflicts::Pair;
use super::{Observed, Prediction};
use crate::trace::EventId;

/// The priority of a data race that the trace already has. Nothing is more worth forcing.
const DATA_RACE: f32 = 1000.0;

/// The factor on the priority of a pair that [`misses_a_release`]. The failure of an exchange is the
/// path on which an ordering is most often forgotten.
const MISSES_A_RELEASE: f32 = 4.0;

/// Marks a point at which every actor that comes is postponed. That still counts as untried when
/// single actors have been postponed there.
const ANY_ACTOR: u8 = 0x80;

/// The stretches between two events of an actor that [matter](matters) to others.
pub(super) struct Windows {
    /// For each event that matters, the one before it in its actor.
    previous: FxHashMap<EventId, EventId>,
}

impl Windows {
    pub fn new(observed: &Observed<'_>) -> Self {
        let pairs = observed.conflicts.pairs.iter().filter(|pair| matters(observed, pair));
        let mut events: Vec<_> = pairs.flat_map(Pair::events).collect();
        events.sort_unstable();
        events.dedup();
        let mut latest = vec![None; observed.actors.len()];
        let link = |id| Some((id, latest[observed.event(id).actor.index()].replace(id)?));
        Self { previous: events.into_iter().filter_map(link).collect() }
    }

    /// The event that opens the window which `id` closes.
    pub fn opening(&self, id: EventId) -> Option<EventId> {
        self.previous.get(&id).copied()
    }
}

/// Whether the order of the pair decides what actors see. Reference counts commute, and plain
/// accesses that are ordered only follow from the synchronisation that orders them.
pub(super) fn matters(observed: &Observed<'_>, pair: &Pair) -> bool {
    let ids = pair.events();
    let is_plain = ids.iter().any(|&id| observed.event(id).op.kind.is_plain());
    !(is_plain && pair.ordered_by.is_some())
        && ids.iter().all(|&id| !observed.is_reference_count(id))
}

/// The priority of making the two events adjacent.
pub(super) fn priority(observed: &Observed<'_>, pair: &Pair) -> f32 {
    let ids = pair.events();
    let [a, b] = ids.map(|id| observed.event(id));
    let code = ids.map(|id| observed.suspicion(id)).into_iter().fold(1.0, f32::min);
    if observed.is_data_race(pair) {
        return match pair.ordered_by {
            None if a.op.kind.is_volatile() || b.op.kind.is_volatile() => code,
            None => DATA_RACE,
            // A lock may have ordered them by chance. Release and acquire rarely do.
            Some(Synchronisation::Locks) => code * 0.3,
            Some(Synchronisation::Atomics) => code * 0.02,
        };
    }
    let discounts = [
        (pair.ordered_by.is_some(), 0.4),
        (ids.iter().all(|&id| observed.is_reference_count(id)), 0.05),
        (a.effect != Effect::Changed && b.effect != Effect::Changed, 0.2),
    ];
    discounts.iter().filter(|(applies, _)| *applies).fold(code, |priority, (_, by)| priority * by)
}

/// Whether the loser is an update that would read what the winner releases, and not acquire it.
fn misses_a_release(observed: &Observed<'_>, order: [EventId; 2]) -> bool {
    let [winner, loser] = order.map(|id| observed.event(id).op.kind);
    matches!(winner, OpKind::Store(order) | OpKind::Update(order) if order.releases())
        && matches!(loser, OpKind::Update(Ordering::Relaxed))
        && !observed.is_reference_count(order[1])
}

/// A data race that an analysis has found, with its winner first.
pub(super) fn data_race(
    observed: &Observed<'_>,
    order @ [winner, loser]: [EventId; 2],
) -> Prediction {
    // A race that locks order may not be forcible as it stands, and must not crowd out the candidate
    // that reorders their sections. So it gets the priority that hybrid detection would give it.
    let (earlier, later) = (winner.min(loser), winner.max(loser));
    let pairs = &observed.conflicts.pairs;
    let from_later = &pairs[pairs.partition_point(|pair| pair.later < later)..];
    let mut known = from_later.iter().take_while(|pair| pair.later == later);
    let unknown = Pair { earlier, later, ordered_by: Some(Synchronisation::Locks) };
    let pair = known.find(|pair| pair.earlier == earlier).unwrap_or(&unknown);
    let (identity, priority) =
        (observed.identity(CandidateKind::Race, &order), priority(observed, pair));
    Race { order, identity, priority, seen: false }.prediction(observed, false)
}

/// One order of a pair.
struct Race {
    /// The winner and the loser.
    order: [EventId; 2],
    identity: u64,
    priority: f32,
    seen: bool,
}

impl Race {
    /// If `any_loser`, every actor that comes to the loser's point is postponed.
    fn prediction(&self, observed: &Observed<'_>, any_loser: bool) -> Prediction {
        let [winner, loser] = self.order;
        let (mut second, mut hold) = (observed.step(loser, 1), observed.point(loser));
        if any_loser {
            second.actor = None;
            hold.1 |= ANY_ACTOR;
        }
        let mut candidate = Candidate::pair(observed.step(winner, 0), second);
        // Two awaits stand for the conflict that follows them.
        let [a, b] = self.order.map(|id| observed.event(id));
        if a.is_await && !a.op.conflicts_with(&b.op) {
            candidate.steps[1].link = Link::None;
        }
        Prediction {
            kind: CandidateKind::Race,
            candidate,
            statements: observed.statements(&self.order),
            identity: self.identity,
            postponed_at: hold,
            priority: self.priority,
            seen: self.seen,
        }
    }
}

/// The pairs, with or without those that would be data races.
pub(super) fn predict(
    observed: &Observed<'_>,
    windows: &Windows,
    with_data_races: bool,
) -> Vec<Prediction> {
    // For each order of each pair of points, the instance of highest priority.
    let mut best: Vec<Race> = Vec::new();
    let mut places = FxHashMap::default();
    let mut peers: FxHashMap<(Statement, u64), FxHashSet<ActorId>> = FxHashMap::default();
    let is_wanted = |pair: &&Pair| with_data_races || !observed.is_data_race(pair);
    for pair in observed.conflicts.pairs.iter().filter(is_wanted) {
        let priority = priority(observed, pair);
        // The trace has the pair if the earlier event fell in the window that the later one closes.
        let seen = priority < DATA_RACE
            && windows.opening(pair.later).is_none_or(|opening| opening < pair.earlier);
        for (order, seen) in
            [([pair.later, pair.earlier], false), ([pair.earlier, pair.later], seen)]
        {
            // A race with a free shows its harm only if the free goes first.
            let loser = observed.event(order[1]);
            let priority = if loser.op.kind == OpKind::Free { priority / 4.0 } else { priority };
            let factor = if misses_a_release(observed, order) { MISSES_A_RELEASE } else { 1.0 };
            let priority = priority * factor;
            peers.entry((loser.op.statement, loser.op.address)).or_default().insert(loser.actor);
            let identity = observed.identity(CandidateKind::Race, &order);
            let place = *places.entry(identity).or_insert(best.len());
            match best.get_mut(place) {
                Some(old) if old.priority >= priority => old.seen |= seen,
                Some(old) => *old = Race { order, identity, priority, seen: old.seen || seen },
                None => best.push(Race { order, identity, priority, seen }),
            }
        }
    }
    let prediction = |race: &Race| {
        // Where many actors do the same thing, postponing one of them achieves nothing.
        let [winner, loser] = race.order.map(|id| observed.event(id));
        let alike = &peers[&(loser.op.statement, loser.op.address)];
        race.prediction(observed, alike.len() > 1 && !alike.contains(&winner.actor))
    };
    best.iter().map(prediction).collect()
}
