//! An observed run, with what all predictors need to know of it.

use std::hash::BuildHasher;

use racefuzz_core::candidate::{CandidateKind, CandidateStep};
use racefuzz_core::run::ActorInfo;
use racefuzz_core::symbols::{Origin, Role, Statement, Symbols};
use racefuzz_core::trace::{Event, Trace};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::Point;
use super::conflicts::{self, Conflicts, Pair};
use crate::trace::EventId;

pub(super) struct Observed<'a> {
    pub trace: &'a Trace,
    pub actors: &'a [ActorInfo],
    pub symbols: &'a dyn Symbols,
    pub conflicts: Conflicts,
}

impl<'a> Observed<'a> {
    pub fn new(trace: &'a Trace, actors: &'a [ActorInfo], symbols: &'a dyn Symbols) -> Self {
        Self {
            trace,
            actors,
            symbols,
            conflicts: Conflicts::find(&trace.events, actors.len(), symbols),
        }
    }

    pub fn event(&self, id: EventId) -> &Event {
        &self.trace.events[id.index()]
    }

    pub fn statement(&self, id: EventId) -> Statement {
        self.event(id).op.statement
    }

    /// The statements of `events`, sorted, so that their order in a run makes no difference.
    pub fn statements(&self, events: &[EventId]) -> SmallVec<[Statement; 4]> {
        let mut statements: SmallVec<_> = events.iter().map(|&id| self.statement(id)).collect();
        statements.sort_unstable();
        statements
    }

    pub fn point(&self, id: EventId) -> Point {
        conflicts::point(self.event(id), self.conflicts.occurrences[id.index()])
    }

    /// Whether a candidate can postpone an actor at the event.
    pub fn can_postpone(&self, id: EventId) -> bool {
        conflicts::can_postpone(self.event(id))
    }

    /// Whether the pair is a data race if its events can be made adjacent.
    pub fn is_data_race(&self, pair: &Pair) -> bool {
        self.event(pair.earlier).as_done().races_with(&self.event(pair.later).as_done())
    }

    pub fn is_reference_count(&self, id: EventId) -> bool {
        self.symbols.info(self.statement(id).site).role == Role::RefCount
    }

    /// The step that is this very event in a run like the observed one.
    pub fn step(&self, id: EventId, party: u8) -> CandidateStep {
        CandidateStep {
            actor: Some(self.actors[self.event(id).actor.index()].lineage.key),
            occurrence: Some(self.conflicts.occurrences[id.index()]),
            ..CandidateStep::at(self.statement(id).key(), party)
        }
    }

    /// How likely a bug is in the code of this event: likeliest in the user's, and hardly in `std`.
    pub fn suspicion(&self, id: EventId) -> f32 {
        self.suspicion_of(self.statement(id))
    }

    /// The same for a statement.
    pub fn suspicion_of(&self, Statement { via, caller, .. }: Statement) -> f32 {
        match self.symbols.info(via).origin {
            Origin::User => 1.0,
            Origin::Dependency if self.symbols.info(caller).origin == Origin::User => 0.8,
            Origin::Dependency => 0.4,
            Origin::Std => 0.05,
        }
    }

    /// The [identity](super::Prediction::identity) of the candidate whose steps are `events`.
    pub fn identity(&self, kind: CandidateKind, events: &[EventId]) -> u64 {
        let points: SmallVec<[Point; 4]> = events.iter().map(|&id| self.point(id)).collect();
        FxBuildHasher.hash_one((kind, points))
    }
}
