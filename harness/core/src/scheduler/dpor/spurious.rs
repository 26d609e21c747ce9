//! The waits and weak exchanges of a run that could end spuriously, and the one that does.

use super::backtrack::BacktrackSet;
use crate::choice::ChoiceId;
use crate::engine::{ActorId, Step};

/// How often in a row the operation ends spuriously. A loop that gives up sooner is no retry.
const RETRIES: u32 = 16;

/// For how many steps its actor runs alone, so that what it waits for stays as it is.
const STEPS_ALONE: u32 = 4096;

pub struct Spurious {
    /// The operation that ends spuriously, if any does.
    planned: Option<ChoiceId>,
    retrying: Option<Retrying>,
}

/// An actor whose operations on one object end spuriously.
struct Retrying {
    actor: ActorId,
    object: u64,
    retries: u32,
    steps: u32,
}

impl Spurious {
    pub fn new(planned: Option<ChoiceId>) -> Self {
        Self { planned, retrying: None }
    }

    /// Hears of an operation that could end spuriously, and says whether it does.
    pub fn occurs(
        &mut self,
        id: ChoiceId,
        (actor, op): Step,
        backtrack: &mut BacktrackSet,
    ) -> bool {
        if self.planned == Some(id) {
            self.retrying = Some(Retrying { actor, object: op.address, retries: 0, steps: 0 });
            return true;
        }
        let is_retry = |it: &&mut Retrying| (it.actor, it.object) == (actor, op.address);
        if let Some(retrying) = self.retrying.as_mut().filter(is_retry) {
            retrying.retries += 1;
            backtrack.has_retried = retrying.retries == RETRIES;
            return self.retrying.take_if(|_| backtrack.has_retried).is_none();
        }
        let is_same =
            |(_, known): &(ChoiceId, Step)| known.0 == actor && known.1.statement == op.statement;
        if !backtrack.may_be_spurious.iter().any(is_same) {
            backtrack.may_be_spurious.push((id, (actor, op)));
        }
        false
    }

    /// Whether `actor` takes the next step too, since it has yet to show that it retries.
    pub fn runs_alone(&mut self, actor: ActorId) -> bool {
        self.retrying.as_mut().filter(|it| it.actor == actor).is_some_and(|retrying| {
            retrying.steps += 1;
            retrying.steps < STEPS_ALONE
        })
    }
}
