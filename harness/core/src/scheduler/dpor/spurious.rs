//! The waits and weak exchanges of a run that could end spuriously, and those that do.
//!
//! An operation that its actor simply tries again gains nothing from a spurious ending. A *probe* is
//! a run that finds out whether it does. The operations that are not retried are choices of the
//! search, up to a bound.

use super::path::Path;
use crate::choice::ChoiceId;
use crate::engine::{ActorId, Step};
use crate::symbols::StatementKey;

/// How many spurious events a run of the search may have. Without a bound, a search could have no end.
pub const MAX_SPURIOUS_EVENTS: u64 = 2;

/// How often in a row a probe's operation ends spuriously. A loop that gives up sooner is no retry.
const RETRIES: u32 = 16;

/// For how many steps its actor runs alone, so that what it waits for stays as it is.
const STEPS_ALONE: u32 = 4096;

pub struct Spurious {
    /// See [`super::SchedulePrefix::not_retried`].
    not_retried: Vec<StatementKey>,
    /// How many of those have ended spuriously.
    events: u64,
    /// The operation that the run probes, if it is a probe.
    probed: Option<ChoiceId>,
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
    pub fn new(not_retried: &[StatementKey], probed: Option<ChoiceId>) -> Self {
        Self { not_retried: not_retried.to_vec(), events: 0, probed, retrying: None }
    }

    /// Hears of an operation that could end spuriously, and says whether it does.
    pub fn occurs(&mut self, id: ChoiceId, step: Step, path: &mut Path, schedule: u64) -> bool {
        let (actor, op) = step;
        if self.probed == Some(id) {
            path.drop_deviations();
            self.retrying = Some(Retrying { actor, object: op.address, retries: 0, steps: 0 });
            return true;
        }
        let is_retry = |it: &&mut Retrying| (it.actor, it.object) == (actor, op.address);
        if let Some(retrying) = self.retrying.as_mut().filter(is_retry) {
            retrying.retries += 1;
            path.backtrack.has_retried = retrying.retries == RETRIES;
            return self.retrying.take_if(|_| path.backtrack.has_retried).is_none();
        }
        if self.not_retried.contains(&op.statement.key()) {
            let occurs = self.events < MAX_SPURIOUS_EVENTS && path.value(2, schedule) == 1;
            self.events += u64::from(occurs);
            return occurs;
        }
        let is_same =
            |(_, known): &(ChoiceId, Step)| known.0 == actor && known.1.statement == op.statement;
        if !path.backtrack.may_be_spurious.iter().any(is_same) {
            path.backtrack.may_be_spurious.push((id, step));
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
