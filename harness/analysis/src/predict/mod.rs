//! Predictors: a trace goes in, and candidates come out.
//!
//! They are pure functions, and they may be generous. A wrong candidate costs a run; only what
//! then really happens becomes a finding.

mod analysed;
mod atomicity;
mod conflicts;
mod deadlock;
mod hybrid;
mod order;
mod predictor;
mod scene;
#[cfg(test)]
mod tests;
mod unordered;

use std::hash::BuildHasher;

use racefuzz_core::candidate::{Candidate, CandidateKind, CandidateStep};
use racefuzz_core::run::ActorInfo;
use racefuzz_core::symbols::{Origin, Role, Statement, Symbols};
use racefuzz_core::trace::{Event, Trace};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

pub use self::analysed::Witnessed;
use self::conflicts::{Conflicts, EventId};
pub use self::predictor::Predictor;
pub use self::unordered::{Unordered, Weakness};

/// A statement, and whether its thread is there for the first, the second or a later time. That is
/// how finely two runs are compared.
pub type Point = (Statement, u8);

/// A candidate, with what is known of its chances.
#[derive(Clone, Debug)]
pub struct Prediction {
    /// What kind it is.
    pub shape: CandidateKind,
    /// Its steps, by the threads and at the occurrences that the trace had.
    pub candidate: Candidate,
    /// The statements by which it is shown.
    pub statements: SmallVec<[Statement; 4]>,
    /// The same for the same points in the same order, in any run.
    pub identity: u64,
    /// Where it keeps a thread waiting while others run on.
    pub hold: Point,
    /// How much it is worth trying: 1 for an ordinary pair that could be swapped as it stands.
    pub promise: f32,
    /// Whether the trace has it already.
    pub seen: bool,
}

/// All that one trace suggests.
#[derive(Debug, Default)]
pub struct Analysis {
    /// The candidates. Several may have one identity.
    pub predictions: Vec<Prediction>,
    /// The races and deadlocks to which a schedule is known.
    pub witnessed: Vec<Witnessed>,
    /// Data races that the trace itself has.
    pub unordered: Vec<Unordered>,
    /// The statements that conflict with another thread's.
    pub contended: Vec<Statement>,
}

/// Predicts by hybrid detection alone.
pub fn analyse(trace: &Trace, threads: &[ActorInfo], symbols: &dyn Symbols) -> Analysis {
    analyse_with(Predictor::Hybrid, trace, threads, symbols)
}

/// Predicts data races with `predictor`, and all else by hybrid detection. That also stands in for
/// a predictor that cannot read the trace.
pub fn analyse_with(
    predictor: Predictor,
    trace: &Trace,
    threads: &[ActorInfo],
    symbols: &dyn Symbols,
) -> Analysis {
    let conflicts = Conflicts::find(&trace.events, threads.len());
    let Trace { events, load_address } = trace;
    let observed =
        Observed { events, load_address: *load_address, threads, conflicts: &conflicts, symbols };
    let windows = hybrid::Windows::new(&observed);
    let analysed = analysed::predict(&observed, predictor);
    let with_data_races = analysed.is_none() || predictor.replacement().is_none();
    let (mut predictions, witnessed) = analysed.unwrap_or_default();
    predictions.extend(hybrid::predict(&observed, &windows, with_data_races));
    predictions.extend(atomicity::predict(&observed, &windows));
    predictions.extend(deadlock::predict(&observed));
    // With no code but `std`'s on the stack, it is a thread's start or end.
    let is_std = |statement: &Statement| symbols.info(statement.via).origin == Origin::Std;
    predictions
        .retain(|prediction| prediction.promise > 1.0 || !prediction.statements.iter().any(is_std));
    let both = |pair: &conflicts::Pair| [pair.earlier, pair.later];
    let mut contended: Vec<_> =
        conflicts.pairs.iter().flat_map(both).map(|id| observed.statement(id)).collect();
    contended.sort_unstable();
    contended.dedup();
    Analysis { predictions, witnessed, unordered: unordered::find(&observed), contended }
}

/// A trace, with what all predictors need to know of it.
struct Observed<'a> {
    events: &'a [Event],
    load_address: u64,
    threads: &'a [ActorInfo],
    conflicts: &'a Conflicts,
    symbols: &'a dyn Symbols,
}

impl Observed<'_> {
    fn event(&self, id: EventId) -> &Event {
        &self.events[id as usize]
    }

    fn statement(&self, id: EventId) -> Statement {
        self.event(id).op.statement
    }

    fn point(&self, id: EventId) -> Point {
        conflicts::point(self.event(id), self.conflicts.occurrences[id as usize])
    }

    fn can_hold(&self, id: EventId) -> bool {
        conflicts::is_access(self.event(id))
    }

    /// Whether the pair is a data race if it can be made to meet.
    fn is_data_race(&self, pair: &conflicts::Pair) -> bool {
        self.event(pair.earlier).as_done().races_with(&self.event(pair.later).as_done())
    }

    fn role(&self, id: EventId) -> Role {
        self.symbols.info(self.statement(id).site).role
    }

    /// The step that is this very event in a run like the observed one.
    fn step(&self, id: EventId, party: u8) -> CandidateStep {
        CandidateStep {
            actor: Some(self.threads[self.event(id).actor.index()].lineage.key),
            occurrence: Some(self.conflicts.occurrences[id as usize]),
            ..CandidateStep::at(self.statement(id).key(), party)
        }
    }

    /// How likely a bug is in the code of this event: likeliest in the user's, and hardly in `std`.
    fn suspicion(&self, id: EventId) -> f32 {
        let Statement { via, caller, .. } = self.statement(id);
        match self.symbols.info(via).origin {
            Origin::User => 1.0,
            Origin::Dependency if self.symbols.info(caller).origin == Origin::User => 0.8,
            Origin::Dependency => 0.4,
            Origin::Std => 0.05,
        }
    }

    fn identity(&self, shape: CandidateKind, events: &[EventId]) -> u64 {
        let points: SmallVec<[Point; 4]> = events.iter().map(|&id| self.point(id)).collect();
        FxBuildHasher.hash_one((shape, points))
    }
}
