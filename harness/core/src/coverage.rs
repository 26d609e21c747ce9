//! Reads-from coverage: which statements of a run have read what which others wrote.
//!
//! This is the feedback of Wolff, Shi, Duck, Mathur and Roychoudhury, "Greybox Fuzzing for Concurrency
//! Testing", ASPLOS 2024. It is taken from the steps alone, so that a run needs no trace for it. Unlike in
//! the paper, a pair also counts in its context, and again each time that it recurs, up to a few times.
//! A run that has hit two windows of three thus stands out from one that has hit one.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use crate::engine::{Actor, ActorId, Engine, Op, OpKind};
use crate::symbols::Site;

/// Only this many of a run's steps count, which bounds the memory that they take.
const MAX_STEPS: u64 = 1 << 16;

/// How many recurrences of one thing in a run are told apart.
const MAX_COUNT: u8 = 4;

/// How many of an actor's pairs in a row count together.
const CONTEXT: usize = 4;

/// A hash of one thing that a run has done. It means the same in every run of one build.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Feature(u32);

impl Feature {
    fn of(what: impl Hash) -> Self {
        Self(FxBuildHasher.hash_one(what) as u32)
    }
}

/// The latest write to an atomic, or acquisition of a lock.
#[derive(Clone, Copy)]
struct Write {
    actor: ActorId,
    /// Its site, after that of the actor's access before. Without a walk of the stack, only that tells
    /// two calls of one function apart.
    edge: [Site; 2],
    step: u64,
}

/// What is kept of an actor's earlier steps.
#[derive(Clone, Copy, Default)]
struct History {
    /// The site of its latest access.
    latest: Site,
    /// Its latest reads-from pairs with other actors, the last one first.
    pairs: [Feature; CONTEXT],
    /// The object of the updates that it has just made in a row, and the site of the first.
    streak: Option<(u64, Site)>,
}

impl History {
    /// The streak that the pending operation of `actor` would begin or continue. The compiler may
    /// have unrolled a loop, whose every two copies would otherwise be a pair of their own.
    fn streak_with(&self, actor: &Actor) -> Option<(u64, Site)> {
        let Op { kind, address, statement, .. } = actor.pending;
        let is_update = matches!(kind, OpKind::Update(_)) && actor.comparison.is_none();
        let continued = self.streak.filter(|&(object, _)| object == address);
        is_update.then(|| continued.unwrap_or((address, statement.site)))
    }

    /// The site that stands for the pending operation of `actor`.
    fn site(&self, actor: &Actor) -> Site {
        self.streak_with(actor).map_or(actor.pending.statement.site, |(_, first)| first)
    }
}

/// Gathers the features of one run.
#[derive(Default)]
pub(crate) struct Coverage {
    /// Each object that has been accessed, with its latest write if it has had one.
    objects: FxHashMap<u64, Option<Write>>,
    /// By actor.
    histories: Vec<History>,
    counts: FxHashMap<Feature, u8>,
    pub features: Vec<Feature>,
}

impl Coverage {
    /// Takes in the step that `id` is about to take.
    #[inline(never)]
    pub fn step(&mut self, engine: &Engine, id: ActorId) {
        let (actor, step) = (engine.actor(id), engine.steps());
        let Op { kind, address, .. } = actor.pending;
        if !(kind.is_atomic() || kind.is_request()) || step >= MAX_STEPS {
            return;
        }
        self.histories.resize(engine.actors().len(), History::default());
        let history = &mut self.histories[id.index()];
        let site = history.site(actor);
        let edge = [std::mem::replace(&mut history.latest, site), site];
        history.streak = history.streak_with(actor);

        // To foresee a compare-and-swap is to read its object, which is safe once the program has.
        let known = self.objects.get(&address).copied();
        let writes = !known.map_or(kind, |_| actor.imminent().kind).only_reads();
        if writes || known.is_none() {
            self.objects.insert(address, writes.then_some(Write { actor: id, edge, step }));
        }
        let Some(write) = known.flatten().filter(|write| write.actor != id) else {
            return self.count(Feature::of((site, writes)));
        };
        // A write since the actor's step before has fallen into a window of its own.
        let pair = Feature::of((write.edge, site, writes, write.step >= actor.last_ran));
        // Updates without a comparison mostly commute, so their context would be noise.
        if history.streak.is_some() {
            return self.count(pair);
        }
        history.pairs.rotate_right(1);
        history.pairs[0] = pair;
        let pairs = history.pairs;
        (1..=CONTEXT).for_each(|length| self.count(Feature::of(&pairs[..length])));
        // Where the writer stands says which of its later writes the actor has come before.
        let writer = engine.actor(write.actor);
        if !writer.finished && !matches!(kind, OpKind::Store(_)) {
            let stands_at = self.histories[write.actor.index()].site(writer);
            self.count(Feature::of((pair, stands_at, ())));
        }
    }

    fn count(&mut self, what: Feature) {
        let count = self.counts.entry(what).or_default();
        if *count < MAX_COUNT {
            *count += 1;
            self.features.push(Feature::of((what, *count)));
        }
    }
}
