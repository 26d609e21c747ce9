//! Whether a verdict may leave out spurious wake-ups and failed weak exchanges.
//!
//! An actor that answers a spurious event by trying the same operation again is back where it was,
//! so the event adds no behaviour. One more run checks that for each actor and statement. That run
//! is no part of the search, and gives no finding: the event is only imitated, and no seed holds it.

use std::collections::BTreeMap;

use racefuzz_core::choice::Answer;
use racefuzz_core::engine::ActorId;
use racefuzz_core::plan::Plan;
use racefuzz_core::run::{End, Outcome};
use racefuzz_core::scheduler::BacktrackSet;
use racefuzz_core::symbols::Statement;
use racefuzz_core::wire::Job;

use crate::{Executor, ExecutorError};

/// The operations that may end spuriously, each with a plan in which it does.
#[derive(Default)]
pub struct SpuriousEvents(BTreeMap<(Statement, ActorId), Plan>);

impl SpuriousEvents {
    /// Takes in the operations of a run of `plan`.
    pub fn learn(&mut self, plan: &Plan, backtrack: &BacktrackSet) {
        for &(choice, (actor, op)) in &backtrack.may_be_spurious {
            let with_event =
                || Plan { answers: Some(vec![Answer { choice, option: 1 }]), ..plan.clone() };
            self.0.entry((op.statement, actor)).or_insert_with(with_event);
        }
    }

    /// The first statement that is not tried again after a spurious event, or fails the test.
    pub fn first_not_retried(
        &self,
        executor: &mut dyn Executor,
    ) -> Result<Option<Statement>, ExecutorError> {
        let is_harmless =
            |run: Outcome| run.end == End::Passed && run.backtrack.is_some_and(|it| it.has_retried);
        for (&(statement, _), plan) in &self.0 {
            let job = Job { plan: plan.clone(), observe: false };
            if !executor.try_once(&job)?.is_some_and(is_harmless) {
                return Ok(Some(statement));
            }
        }
        Ok(None)
    }
}
