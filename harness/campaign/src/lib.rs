//! The search of one test: which run comes next, and what the runs have shown.
//!
//! A campaign is written against an [`Executor`] that takes plans in batches. The plans follow
//! from the campaign's seed and from earlier outcomes alone, and outcomes are merged in order, so
//! results never depend on how many executors there are, or on how they go about it.

#![forbid(unsafe_code)]

mod agenda;
mod batch;
mod conditions;
mod coverage;
mod describe;
mod exhaustive;
mod explain;
mod fates;
mod findings;
mod given;
mod parties;
mod planner;
mod record;
pub mod regressions;
mod repetition;
mod search;
mod settings;
mod tally;
mod unsearched;
mod witnesses;

use std::time::Instant;

use racefuzz_core::run::Outcome;
use racefuzz_core::wire::Job;

pub use self::batch::{Batch, Executed};
pub use self::exhaustive::Bounds;
pub use self::given::check_locations;
pub use self::record::record;
pub use self::search::{Campaign, Progress, fuzz, replay};
pub use self::settings::{Budget, Settings, Target};

/// Why an executor could not do its work.
#[derive(Debug, thiserror::Error)]
pub enum ExecutorError {
    /// The user has asked to stop.
    #[error("interrupted")]
    Interrupted,
    /// The first run that was asked for has no outcome, for this reason. Others can still be made.
    #[error("{0}")]
    Lost(String),
    /// The time ran out while runs were unanswered. These outcomes came before.
    #[error("the time ran out in the middle of a run; give it more")]
    Late(Vec<Outcome>),
    /// The test must not be run, for this reason.
    #[error("{0}")]
    Barred(String),
    /// Anything else, in words for the user.
    #[error("{0}")]
    Failed(String),
}

/// Something that runs plans.
pub trait Executor {
    /// The outcomes of `jobs`, in order. There may be fewer, but at least one, and should be if
    /// `deadline` has passed or the last is [`racefuzz_core::run::End::Uncontrolled`].
    fn execute(
        &mut self,
        jobs: &[Job],
        deadline: Option<Instant>,
    ) -> Result<Vec<Outcome>, ExecutorError>;

    /// The outcome of `job` where no earlier run can have left a trace.
    fn execute_afresh(&mut self, job: &Job) -> Result<Outcome, ExecutorError>;

    /// Whether runs can depend on things outside their process without the executor's noticing.
    /// The campaign then checks that they repeat.
    fn lets_the_world_in(&self) -> bool {
        false
    }

    /// The outcome of a run that the campaign can do without, unless that run is lost.
    fn try_once(&mut self, job: &Job) -> Result<Option<Outcome>, ExecutorError> {
        match self.execute(std::slice::from_ref(job), None) {
            Err(ExecutorError::Lost(_)) => Ok(None),
            outcomes => Ok(outcomes?.pop()),
        }
    }
}
