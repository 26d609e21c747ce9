//! Which spurious wake-ups and failed weak exchanges the search must try.
//!
//! An actor that answers a spurious event by trying the same operation again is back where it was,
//! so the event adds no behaviour. A *probe* checks that, for each actor and statement: it repeats
//! the run that first came there, and has the operation end spuriously many times in a row. The
//! statements that are not retried become choices of the search.

use std::collections::{BTreeSet, VecDeque};

use racefuzz_core::choice::Answer;
use racefuzz_core::engine::ActorId;
use racefuzz_core::plan::Plan;
use racefuzz_core::run::{End, Outcome};
use racefuzz_core::scheduler::BacktrackSet;
use racefuzz_core::symbols::StatementKey;

use crate::search::pending::Pending;

/// What is known of the operations that may end spuriously.
#[derive(Default)]
pub struct SpuriousEvents {
    /// Those that have got a probe.
    seen: BTreeSet<(StatementKey, ActorId)>,
    /// The probes that are yet to be handed out, and those that are out.
    due: VecDeque<(StatementKey, Plan)>,
    pending: Pending<StatementKey>,
    pub not_retried: BTreeSet<StatementKey>,
}

impl SpuriousEvents {
    /// Takes in the operations of a run of `plan`.
    pub fn learn(&mut self, plan: &Plan, backtrack: &BacktrackSet) {
        for &(choice, (actor, op)) in &backtrack.may_be_spurious {
            if self.seen.insert((op.statement.key(), actor)) {
                let answers = Some(vec![Answer { choice, option: 1 }]);
                self.due.push_back((op.statement.key(), Plan { answers, ..plan.clone() }));
            }
        }
    }

    /// The probe that is to be the run of this number, if one is due.
    pub fn next_probe(&mut self, run: u64) -> Option<Plan> {
        self.due.retain(|(statement, _)| !self.not_retried.contains(statement));
        let (statement, plan) = self.due.pop_front()?;
        self.pending.push(run, statement);
        Some(plan)
    }

    /// Hears what came of a run, if it has an outcome. None unless it is a probe. Otherwise, whether
    /// it has added to [`Self::not_retried`].
    pub fn conclude_probe(&mut self, run: u64, outcome: Option<&Outcome>) -> Option<bool> {
        let statement = self.pending.take(run)?;
        let is_harmless = outcome.is_some_and(|outcome| {
            outcome.end == End::Passed
                && outcome.backtrack.as_ref().is_some_and(|it| it.has_retried)
        });
        Some(!is_harmless && self.not_retried.insert(statement))
    }

    /// Whether every probe has been made.
    pub fn is_settled(&self) -> bool {
        self.pending.is_empty() && self.due.iter().all(|(at, _)| self.not_retried.contains(at))
    }

    /// Whether some operation is left out of the search because it is retried.
    pub fn has_retried(&self) -> bool {
        self.seen.iter().any(|(statement, _)| !self.not_retried.contains(statement))
    }
}
