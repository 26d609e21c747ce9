//! What was predicted in a test, and what came of it.

use racefuzz_core::candidate::CandidateKind;
use serde::Serialize;

use crate::location::Location;

/// The candidates of one test.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "deserialize", derive(serde::Deserialize))]
pub struct Candidates {
    /// How many distinct candidates were predicted or given.
    pub predicted: u64,
    /// How many of them were made to happen.
    pub confirmed: u64,
    /// The statistics of the given candidates, or of the most promising predicted ones.
    #[serde(rename = "fates")]
    pub statistics: Vec<CandidateStatistics>,
}

/// What became of one candidate.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "deserialize", derive(serde::Deserialize))]
pub struct CandidateStatistics {
    /// What its statements mean.
    #[serde(rename = "shape")]
    pub kind: CandidateKind,
    /// The name that the user gave it.
    pub name: Option<String>,
    /// Its statements.
    pub sites: Vec<Location>,
    /// The verdict.
    pub verdict: CandidateStatus,
    /// The runs that were directed at it.
    pub runs: u64,
    /// How many of those runs hit the candidate.
    pub hits: u64,
    /// How many of the runs that hit it then failed.
    pub failures: u64,
}

/// The verdict on one candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "deserialize", derive(serde::Deserialize))]
#[serde(rename_all = "kebab-case")]
pub enum CandidateStatus {
    /// The candidate was hit, and the run then failed.
    Harmful,
    /// The candidate was hit, and no run has failed because of that so far.
    Harmless,
    /// Its statements were reached, but never in a way that is a hit.
    Unconfirmed,
    /// No run reached all of its statements.
    Unreached,
    /// The search ended before a run was directed at it.
    Untried,
}
