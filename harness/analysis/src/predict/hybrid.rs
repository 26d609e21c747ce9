//! Racing pairs: phase 1 of RaceFuzzer, with each pair ranked and given in both orders.

use racefuzz_core::candidate::{Candidate, CandidateKind};
use racefuzz_core::engine::{ActorId, OpKind};
use racefuzz_core::symbols::{Role, Statement};
use racefuzz_core::trace::Effect;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::conflicts::{EventId, Pair};
use super::order::Edges;
use super::{Observed, Prediction};

/// The promise of a data race that the trace already has. Nothing is more worth forcing.
const DATA_RACE: f32 = 1000.0;

/// Marks a [`Prediction::hold`] of every thread that comes to a point. It is still untried when
/// single threads have been held there.
const ALL_ALIKE: u8 = 0x80;

/// The stretches in which a thread does nothing that matters to others.
pub(super) struct Windows {
    /// For each event that matters, the one before it in its thread.
    previous: FxHashMap<EventId, EventId>,
}

impl Windows {
    pub fn new(observed: &Observed<'_>) -> Self {
        let pairs = observed.conflicts.pairs.iter().filter(|pair| matters(observed, pair));
        let mut events: Vec<_> = pairs.flat_map(|pair| [pair.earlier, pair.later]).collect();
        events.sort_unstable();
        events.dedup();
        let mut latest = vec![None; observed.threads.len()];
        let link = |id| Some((id, latest[observed.event(id).actor.index()].replace(id)?));
        Self { previous: events.into_iter().filter_map(link).collect() }
    }

    /// The event that opens the window which `id` closes.
    pub fn opening(&self, id: EventId) -> Option<EventId> {
        self.previous.get(&id).copied()
    }
}

/// Whether the order of the pair decides what threads see. Reference counts commute, and plain
/// accesses that are ordered only follow from the synchronisation that orders them.
pub(super) fn matters(observed: &Observed<'_>, pair: &Pair) -> bool {
    let ids = [pair.earlier, pair.later];
    let is_plain = ids.iter().any(|&id| observed.event(id).op.kind.is_plain());
    !(is_plain && pair.ordered_by.is_some())
        && ids.iter().all(|&id| observed.role(id) != Role::RefCount)
}

/// How much it is worth to make the two events meet.
pub(super) fn promise(observed: &Observed<'_>, pair: &Pair) -> f32 {
    let ids = [pair.earlier, pair.later];
    let [a, b] = ids.map(|id| observed.event(id));
    let code = ids.map(|id| observed.suspicion(id)).into_iter().fold(1.0, f32::min);
    if a.as_done().races_with(&b.as_done()) {
        return match pair.ordered_by {
            None if a.op.kind.is_volatile() || b.op.kind.is_volatile() => code,
            None => DATA_RACE,
            // A lock may have ordered them by chance. Release and acquire rarely do.
            Some(Edges::Locks) => code * 0.3,
            Some(_) => code * 0.02,
        };
    }
    let discounts = [
        (pair.ordered_by.is_some(), 0.4),
        (ids.iter().all(|&id| observed.role(id) == Role::RefCount), 0.05),
        (a.effect != Effect::Changed && b.effect != Effect::Changed, 0.2),
    ];
    discounts.iter().filter(|(applies, _)| *applies).fold(code, |promise, (_, by)| promise * by)
}

/// A data race that another analysis has proposed, with its winner first.
pub(super) fn data_race(observed: &Observed<'_>, order: [EventId; 2]) -> Prediction {
    let [winner, loser] = order;
    let mut statements = order.map(|id| observed.statement(id));
    statements.sort_unstable();
    // One that locks order may not meet as it stands, and must not crowd out the lead that reorders
    // their sections. So it ranks as it would here.
    let (earlier, later) = (winner.min(loser), winner.max(loser));
    let pairs = &observed.conflicts.pairs;
    let from_later = &pairs[pairs.partition_point(|pair| pair.later < later)..];
    let mut known = from_later.iter().take_while(|pair| pair.later == later);
    let unknown = Pair { earlier, later, ordered_by: Some(Edges::Locks) };
    let pair = known.find(|pair| pair.earlier == earlier).unwrap_or(&unknown);
    Prediction {
        shape: CandidateKind::Race,
        candidate: Candidate::pair(observed.step(winner, 0), observed.step(loser, 1)),
        statements: smallvec![statements[0], statements[1]],
        identity: observed.identity(CandidateKind::Race, &order),
        hold: observed.point(loser),
        promise: promise(observed, pair),
        seen: false,
    }
}

/// The pairs, with or without those that would be data races.
pub(super) fn predict(
    observed: &Observed<'_>,
    windows: &Windows,
    with_data_races: bool,
) -> Vec<Prediction> {
    // The most promising instance of each order of each pair of points.
    let mut best: Vec<(u64, [EventId; 2], f32, bool)> = Vec::new();
    let mut places = FxHashMap::default();
    let mut peers: FxHashMap<(Statement, u64), FxHashSet<ActorId>> = FxHashMap::default();
    let is_wanted = |pair: &&Pair| with_data_races || !observed.is_data_race(pair);
    for pair in observed.conflicts.pairs.iter().filter(is_wanted) {
        let promise = promise(observed, pair);
        // The trace has the pair if the earlier event fell in the window that the later one closes.
        let seen = promise < DATA_RACE
            && windows.opening(pair.later).is_none_or(|opening| opening < pair.earlier);
        for (order, seen) in
            [([pair.later, pair.earlier], false), ([pair.earlier, pair.later], seen)]
        {
            // A race with a free shows its harm only if the free goes first.
            let loser = observed.event(order[1]);
            let promise = if loser.op.kind == OpKind::Free { promise / 4.0 } else { promise };
            peers.entry((loser.op.statement, loser.op.address)).or_default().insert(loser.actor);
            let identity = observed.identity(CandidateKind::Race, &order);
            let place = *places.entry(identity).or_insert(best.len());
            match best.get_mut(place) {
                Some(old) if old.2 >= promise => old.3 |= seen,
                Some(old) => *old = (identity, order, promise, old.3 || seen),
                None => best.push((identity, order, promise, seen)),
            }
        }
    }
    let prediction =
        |(identity, [winner, loser], promise, seen): (u64, [EventId; 2], f32, bool)| {
            let mut second = observed.step(loser, 1);
            // Where many threads do the same thing, holding one of them achieves nothing.
            let held = observed.event(loser);
            let alike = &peers[&(held.op.statement, held.op.address)];
            let mut hold = observed.point(loser);
            if alike.len() > 1 && !alike.contains(&observed.event(winner).actor) {
                second.actor = None;
                hold.1 |= ALL_ALIKE;
            }
            let mut statements = [winner, loser].map(|id| observed.statement(id));
            statements.sort_unstable();
            Prediction {
                shape: CandidateKind::Race,
                candidate: Candidate::pair(observed.step(winner, 0), second),
                statements: smallvec![statements[0], statements[1]],
                identity,
                hold,
                promise,
                seen,
            }
        };
    best.into_iter().map(prediction).collect()
}
