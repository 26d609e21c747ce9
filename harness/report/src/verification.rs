//! What an exhaustive search has shown.

use std::fmt;

use serde::Serialize;

/// The answer to whether a fix holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(feature = "deserialize", derive(serde::Deserialize))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// Nothing goes wrong under any schedule and input within the bounds that the report states.
    Verified,
    /// A finding has a schedule and inputs that still break it.
    Insufficient,
    /// A finding has a schedule and inputs under which it deadlocks, livelocks or hangs.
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
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "deserialize", derive(serde::Deserialize))]
pub struct Exploration {
    /// Whether the search has left out nothing within its bounds.
    pub complete: bool,
    /// Why no budget would make the search complete.
    pub gap: Option<String>,
    /// The runs of its last pass.
    pub schedules: u64,
    /// The search has covered the schedules with up to this many pre-emptions. None means all
    /// schedules if the search is complete, and otherwise that no bound has been covered.
    pub preemptions: Option<u32>,
    /// How many iterations of a loop that changes nothing were interleaved with other threads.
    pub loop_bound: u16,
    /// What the search covers and assumes, in words that follow "the search".
    pub terms: Vec<String>,
}
