//! The stale reads and spurious events that a run could have had, and that are worth forcing.
//!
//! Most stale reads are not. To miss a store is mostly the same as to come before it, and racing
//! pairs cover that. It is something new only if every equivalent interleaving puts the store
//! before the load, while happens-before does not. A program in which no run has such a load
//! behaves as under sequential consistency: see Lahav and Margalit, "Robustness Against
//! Release/Acquire Semantics", PLDI 2019.

use std::hash::BuildHasher;

use racefuzz_core::choice::{Answer, ChoiceKind};
use racefuzz_core::engine::{ActorId, OpKind};
use racefuzz_core::trace::{Alternative, Effect, Event};
use racefuzz_core::vector_clock::VectorClock;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Observed;

/// The factor on the priority of a write that goes earlier in modification order. Few algorithms
/// can tell.
const IF_WRITE: f32 = 0.3;

/// The same for a spurious event. Most are simply retried.
const IF_SPURIOUS: f32 = 0.5;

/// An answer that would take a run another way.
#[derive(Clone, Copy, Debug)]
pub struct PredictedAnswer {
    /// The answer, for a run that is the observed one up to its choice.
    pub answer: Answer,
    /// A hash that is equal for the same option at the same point, in any run.
    pub identity: u64,
    /// Its priority, which is 1 for a stale read in the user's code.
    pub priority: f32,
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

pub(super) fn predict(observed: &Observed<'_>) -> Vec<PredictedAnswer> {
    let events = &observed.trace.events;
    let (mut dependence, mut fed) = (Dependence::default(), 0);
    let (mut visits, mut identities) = (FxHashMap::default(), FxHashSet::default());
    let mut predicted = Vec::new();
    for Alternative { choice, step: (actor, op), position, missed } in &observed.trace.alternatives
    {
        let mut options = Vec::new();
        if choice.kind == ChoiceKind::ForcedSpurious {
            options.push((1, None, IF_SPURIOUS));
        } else {
            (fed..*position).for_each(|id| dependence.feed(id, &events[id as usize]));
            fed = *position;
            let before = dependence.actors.entry(*actor).or_default();
            let factor = if matches!(op.kind, OpKind::Store(_)) { IF_WRITE } else { 1.0 };
            for (option, &id) in (1..).zip(missed) {
                let store = &events[id as usize];
                if before.knows(store.actor, id) {
                    options.push((option, Some(store.op.statement), factor / option as f32));
                }
            }
        }
        if options.is_empty() {
            continue;
        }
        let visit: &mut u8 = visits.entry((*actor, op.statement)).or_default();
        let point = (choice.actor, op.statement, std::mem::replace(visit, (*visit + 1).min(2)));
        for (option, store, factor) in options {
            let identity = FxBuildHasher.hash_one((point, store));
            if identities.insert(identity) {
                let priority = factor * observed.suspicion_of(op.statement);
                let answer = Answer { choice: *choice, option };
                predicted.push(PredictedAnswer { answer, identity, priority });
            }
        }
    }
    predicted
}
