//! What an exhaustive search has shown.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::TestReport;

/// The answer to whether a fix holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// Nothing goes wrong under any schedule and input within the bounds that the report states.
    Verified,
    /// A finding has a schedule and inputs that still break it.
    Insufficient,
    /// A finding has a schedule and inputs under which it deadlocks or livelocks.
    Deadlock,
    /// Nothing went wrong, but the search left something out.
    Inconclusive,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// How far an exhaustive search has got.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exploration {
    /// Whether it has left out nothing within its bounds.
    pub complete: bool,
    /// Why no budget would make it complete.
    pub gap: Option<String>,
    /// The runs of its last pass.
    pub schedules: u64,
    /// It has covered the schedules with up to so many pre-emptions. None stands for all of them if
    /// it is complete, and otherwise for no such claim.
    pub preemptions: Option<u32>,
    /// How many laps of a loop that changes nothing it has interleaved with other threads.
    pub loop_bound: u16,
    /// What it covers and what it assumes, in words that follow "the search".
    pub terms: Vec<String>,
}

impl TestReport {
    /// What its search covers and leaves out, in words that follow "the search". A term that is
    /// the [reason](Self::reason) for its status is not repeated.
    pub fn terms(&self) -> impl Iterator<Item = &String> {
        let is_reason = |term: &String| self.reason.as_ref().is_some_and(|it| it.ends_with(term));
        let covered = self.exploration.iter().flat_map(|exploration| &exploration.terms);
        covered.chain(self.unsearched.iter().filter(move |term| !is_reason(term)))
    }
}
