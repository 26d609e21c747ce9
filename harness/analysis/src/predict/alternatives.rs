//! The stale reads and spurious events that a run could have had, and that are worth forcing.
//!
//! Most stale reads are not. To miss a store is mostly the same as to come before it, and racing
//! pairs cover that. It is something new only if every equivalent interleaving puts the store
//! before the load, while happens-before does not. A program in which no run has such a load
//! behaves as under sequential consistency: see Lahav and Margalit, "Robustness Against
//! Release/Acquire Semantics", PLDI 2019.

use std::hash::BuildHasher;

use racefuzz_core::candidate::Candidate;
use racefuzz_core::choice::{Answer, ChoiceKind};
use racefuzz_core::engine::{ActorId, OpKind, Ordering};
use racefuzz_core::symbols::Origin;
use racefuzz_core::trace::{Alternative, Effect, Event, Trace};
use racefuzz_core::vector_clock::VectorClock;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Observed;
use super::conflicts::is_access;
use crate::trace::EventId;

/// The factor on the priority of a write that goes earlier in modification order. Few algorithms
/// can tell.
const IF_WRITE: f32 = 0.3;

/// The same for a spurious event. Most are simply retried.
const IF_SPURIOUS: f32 = 0.5;

/// The same for a load that is nothing new by itself. Coherence keeps a later load of the same atomic
/// from missing a store that this one has read, so that one can be stale only if this one is.
const IF_READ_AGAIN: f32 = 0.3;

/// The same for the last iteration of a loop. Those between the second and the last have ever less.
const IF_LAST_ITERATION: f32 = 0.5;

/// Only so many iterations of a loop are predicted, besides its last.
const MAX_ITERATIONS: usize = 64;

/// Only so many of the older stores are predicted for one access.
const MAX_OPTIONS: u64 = 8;

/// An answer that would take a run another way.
#[derive(Clone, Debug)]
pub struct PredictedAnswer {
    /// The answer, for a run that is the observed one up to its choice.
    pub answer: Answer,
    /// A candidate that postpones the access until no other actor can run, if the actor of the missed
    /// store has more to do. A stale value does most harm once that actor has acted on the new one.
    pub postponement: Option<Candidate>,
    /// A hash that is equal for the same option at the same point, in any run.
    pub identity: u64,
    /// Its priority, which is 1 for a stale read in the user's code.
    pub priority: f32,
    /// Whether it is a spurious event outside the user's code. Libraries retry those however often they come.
    pub is_likely_retried: bool,
}

/// The order that all interleavings which are equivalent to the trace have in common: program
/// order, and the order of conflicting steps.
#[derive(Default)]
struct Dependence {
    actors: FxHashMap<ActorId, VectorClock>,
    /// For each atomic or lock, what comes before its last write, and before any access.
    objects: FxHashMap<u64, [VectorClock; 2]>,
}

impl Dependence {
    fn feed(&mut self, id: u32, event: &Event) {
        let other = ActorId(event.op.address as u32);
        let own = self.actors.entry(event.actor).or_default();
        own.learn(event.actor, id);
        let writes = match event.op.kind {
            OpKind::Spawn | OpKind::Notify | OpKind::Handover => {
                return self.pass(event.actor, other);
            }
            OpKind::Join => return self.pass(other, event.actor),
            OpKind::Acquired(_) | OpKind::Unlock | OpKind::TryLock(_) => true,
            kind if kind.is_atomic() && !event.quiet => event.effect != Effect::None,
            _ => return,
        };
        let [written, accessed] = self.objects.entry(event.op.address).or_default();
        own.join(if writes { accessed } else { written });
        accessed.join(own);
        if writes {
            written.clone_from(own);
        }
    }

    fn pass(&mut self, from: ActorId, to: ActorId) {
        let clock = self.actors.get(&from).cloned().unwrap_or_default();
        self.actors.entry(to).or_default().join(&clock);
    }
}

/// The indices of the loads whose actor next accesses that atomic by a weak load elsewhere.
fn read_again(events: &[Event]) -> FxHashSet<u32> {
    let mut latest = FxHashMap::default();
    let accesses = (0..).zip(events).filter(|(_, event)| event.op.kind.is_atomic() && !event.quiet);
    let earlier_load = |(id, Event { actor, op, .. }): (u32, &Event)| {
        let (earlier, before) = latest.insert((*actor, op.address), (id, *op))?;
        let is_weak = matches!(op.kind, OpKind::Load(order) if order != Ordering::SeqCst);
        (is_weak && before.kind.only_reads() && before.statement != op.statement).then_some(earlier)
    };
    accesses.filter_map(earlier_load).collect()
}

/// One option of an [`Alternative`] that is worth forcing.
struct Worthwhile<'t> {
    alternative: &'t Alternative,
    option: u64,
    /// The first store that it misses, unless it is a spurious event.
    store: Option<&'t Event>,
    factor: f32,
}

fn worthwhile(Trace { events, alternatives, .. }: &Trace) -> Vec<Worthwhile<'_>> {
    let (mut dependence, mut fed) = (Dependence::default(), 0);
    let (read_again, mut found) = (read_again(events), Vec::new());
    for alternative @ Alternative { choice, step: (actor, op), position, missed } in alternatives {
        if choice.kind != ChoiceKind::Store {
            found.push(Worthwhile { alternative, option: 1, store: None, factor: IF_SPURIOUS });
            continue;
        }
        (fed..*position).for_each(|id| dependence.feed(id, &events[id as usize]));
        fed = *position;
        let before = dependence.actors.entry(*actor).or_default();
        for (option, &id) in (1..=MAX_OPTIONS).zip(missed) {
            let store = &events[id as usize];
            let factor = match before.knows(store.actor, id) {
                true if matches!(op.kind, OpKind::Store(_)) => IF_WRITE,
                true => 1.0,
                false if read_again.contains(position) => IF_READ_AGAIN,
                false => continue,
            };
            let factor = factor / option as f32;
            found.push(Worthwhile { alternative, option, store: Some(store), factor });
        }
    }
    found
}

pub(super) fn predict(observed: &Observed<'_>) -> Vec<PredictedAnswer> {
    if observed.trace.alternatives.is_empty() {
        return Vec::new();
    }
    let accesses = (0..).zip(&observed.trace.events).filter(|(_, event)| is_access(event));
    let last_accesses: FxHashMap<_, u32> = accesses.map(|(id, event)| (event.actor, id)).collect();

    // The options that differ only in the iteration of their loop, in order of their first.
    let (mut loops, mut indices) = (Vec::<Vec<Worthwhile<'_>>>::new(), FxHashMap::default());
    let key = |Worthwhile { alternative, option, store, .. }: &Worthwhile<'_>| {
        let statements = (alternative.step.1.statement, store.map(|it| it.op.statement));
        (alternative.choice.actor, statements, *option)
    };
    for option in worthwhile(observed.trace) {
        let index = *indices.entry(key(&option)).or_insert(loops.len());
        loops.resize_with(indices.len(), Vec::new);
        loops[index].push(option);
    }

    let predict = |it: &Worthwhile<'_>, iteration: Option<usize>, factor: f32| {
        let Alternative { choice, step: (_, op), position, .. } = *it.alternative;
        let goes_on = it.store.is_some_and(|it| last_accesses.get(&it.actor) > Some(&position));
        let is_analysed = (position as usize) < observed.conflicts.occurrences.len();
        let step = || observed.step(EventId(position), 0);
        PredictedAnswer {
            answer: Answer { choice, option: it.option },
            postponement: (goes_on && is_analysed).then(|| Candidate::new(vec![step()])),
            identity: FxBuildHasher.hash_one((key(it), iteration)),
            priority: factor * it.factor * observed.suspicion_of(op.statement),
            is_likely_retried: it.store.is_none()
                && observed.symbols.info(op.statement.via).origin != Origin::User,
        }
    };
    let mut predicted = Vec::new();
    for iterations in &loops {
        for (index, it) in iterations.iter().enumerate() {
            predicted.extend(match index {
                0 | 1 => Some(predict(it, Some(index), 1.0)),
                _ if index + 1 == iterations.len() => Some(predict(it, None, IF_LAST_ITERATION)),
                ..MAX_ITERATIONS => Some(predict(it, Some(index), 2.0 / (index + 1) as f32)),
                _ => None,
            });
        }
    }
    predicted
}
