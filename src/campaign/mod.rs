//! The search of one test: which run comes next, and what the runs have shown.
//!
//! A campaign is written against an [`Executor`] that takes plans in batches. The batches follow
//! from the campaign's seed and from earlier outcomes alone, and outcomes are merged in order, so
//! results never depend on how the executor goes about it.

mod agenda;
mod conditions;
mod describe;
mod fates;
mod findings;
mod given;
mod parties;
mod planner;
mod search;
mod settings;

use std::time::Instant;

pub use self::given::check_locations;
pub use self::search::{Progress, fuzz, replay};
pub use self::settings::{Budget, Search, Settings, Target};
use crate::run::Outcome;
use crate::wire::Job;

/// Why an executor could not do its work.
#[derive(Debug, thiserror::Error)]
pub enum ExecutorError {
    /// The user has asked to stop.
    #[error("interrupted")]
    Interrupted,
    /// Anything else, in words for the user.
    #[error("{0}")]
    Failed(String),
}

/// Something that runs plans.
pub trait Executor {
    /// The outcomes of `jobs`, in order. There may be fewer, but at least one, if `deadline` has
    /// passed or the last is [`crate::run::End::Uncontrolled`].
    fn execute(
        &mut self,
        jobs: &[Job],
        deadline: Option<Instant>,
    ) -> Result<Vec<Outcome>, ExecutorError>;

    /// The outcome of `job` where no earlier run can have left a trace.
    fn execute_afresh(&mut self, job: &Job) -> Result<Outcome, ExecutorError>;
}
